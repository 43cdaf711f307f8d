"""Writes .vmd files as MMD does. Vectors are in its axes: Y is up, and she faces -Z."""

import struct

import numpy as np

LINEAR = 20, 20, 107, 107
X, Y, Z = np.eye(3)


def _name(text, size):
    """Cut to size, with MMD's rubbish after its end."""
    return (text.encode("cp932") + b"\0" + b"\xfd" * size)[:size]


def bone(name, frame=0, position=(0, 0, 0), axis=X, degrees=0, curves=(LINEAR,) * 4):
    """`curves` has x1, y1, x2, y2 for each of X, Y, Z and the rotation."""
    half = np.radians(degrees) / 2
    quaternion = *np.sin(half) * np.divide(axis, np.linalg.norm(axis)), np.cos(half)
    row = bytes(np.transpose(curves).ravel().tolist())
    rows = b"".join(row[shift:] + bytes(shift) for shift in range(4))
    # Since version 9, two bytes of the first row say whether physics is on.
    return (
        _name(name, 15)
        + struct.pack("<I7f", frame, *position, *quaternion)
        + rows[:2]
        + b"\x63\x0f"
        + rows[4:]
    )


def morph(name, frame, weight):
    return _name(name, 15) + struct.pack("<If", frame, weight)


def camera(frame):
    return struct.pack("<I7f24BIB", frame, -45, 0, 10, 0, 0, 0, 0, *[20, 107] * 12, 30, 0)


def switch(frame, is_on, names=("左足ＩＫ", "右足ＩＫ", "左つま先ＩＫ", "右つま先ＩＫ")):
    states = b"".join(_name(name, 20) + bytes([is_on]) for name in names)
    return struct.pack("<IBI", frame, 1, len(names)) + states


def parts(bones=(), morphs=(), cameras=(), switches=()):
    """The header, and then each section."""
    sections = (bones, morphs, cameras, (), (), switches)
    header = b"Vocaloid Motion Data 0002".ljust(30, b"\0") + _name("初音ミク", 20)
    return [header, *(struct.pack("<I", len(keys)) + b"".join(keys) for keys in sections)]


def data(*sections, **named):
    return b"".join(parts(*sections, **named))


def saved(path, *sections, **named):
    path.write_bytes(data(*sections, **named))
    return str(path)


def steps():
    """Two seconds in which she dips, steps, lifts an arm, looks aside and blinks."""
    bones = [
        *(bone("センター", 0, (0, -0.5, 0)), bone("センター", 60, (2, -2, -1), Y, 30)),
        *(bone("左足ＩＫ"), bone("左足ＩＫ", 30, (2, 2, -1)), bone("左足ＩＫ", 60, (4, 0, -2))),
        *(bone("左腕"), bone("左腕", 60, axis=Z, degrees=70)),
        *(bone("両目"), bone("両目", 30, axis=Y, degrees=10)),
    ]
    morphs = [morph("まばたき", frame, weight) for frame, weight in ((0, 0), (15, 1), (30, 0))]
    return {"bones": bones, "morphs": morphs, "switches": [switch(0, True)]}


def mutated(original, random):
    """With a few bytes or numbers overwritten, and sometimes cut or with a piece missing."""
    changed = bytearray(original)
    for place in random.integers(0, len(changed) - 4, random.integers(1, 6)):
        words = b"\xff" * 4, bytes(4), b"\0\0\x80\x7f", b"\xff\xff\xff\x7f", random.bytes(1)
        word = words[random.integers(len(words))]
        changed[place : place + len(word)] = word
    if random.random() < 0.3:
        start = random.integers(len(changed))
        del changed[start : start + random.choice([1, 111, len(changed)])]
    return bytes(changed)
