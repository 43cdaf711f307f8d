"""Reads the keys of a .vmd file, converted to Blender's axes. Lengths stay in MMD's units."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import SakugaError, check_size
from ...messages import quoted
from ..math import keyframes
from ..math.arrays import Bools, Floats
from ..math.keyframes import Segments
from ..retarget.role_motion import MAX_VALUE

FPS = 30
NAME_BYTES = 15
MAX_NAMES = 20_000
"""Of bones, of morphs, or of IK bones."""
MAX_SWITCH_KEYS = 100_000

_SIGNATURE_BYTES = 30
_MODEL_NAME_BYTES = {b"Vocaloid Motion Data 0002": 20, b"Vocaloid Motion Data file": 10}
_KEY = [("name", f"S{NAME_BYTES}"), ("frame", "<u4")]
_BONE = np.dtype(
    [*_KEY, ("position", "<f4", (3,)), ("rotation", "<f4", (4,)), ("curves", "u1", (4, 4, 4))]
)
_MORPH = np.dtype([*_KEY, ("weight", "<f4")])
_CAMERA, _LIGHT, _SHADOW = (np.dtype(f"V{size}") for size in (61, 28, 9))
_SWITCH = np.dtype([("name", "S20"), ("is_on", "u1")])

Records = NDArray[Any]


@dataclass(frozen=True)
class BoneKeys:
    """A bone's offsets from its rest pose, in the model's axes as its parent carries them."""

    frames: Floats
    positions: Floats
    quaternions: Floats
    handles: Floats
    """(keys, 4, 4): for X, Y, Z and rotation, the Bézier curve that leads into each key."""

    def position(self, frames: Floats) -> Floats:
        before, after, fraction = Segments.of(self.frames, frames)
        eased = keyframes.bezier(self.handles[after, :3], fraction[:, None])
        return keyframes.lerp(self.positions[before], self.positions[after], eased)

    def rotation(self, frames: Floats) -> Floats:
        before, after, fraction = Segments.of(self.frames, frames)
        eased = keyframes.bezier(self.handles[after, 3], fraction)
        return keyframes.slerp(self.quaternions[before], self.quaternions[after], eased)


@dataclass(frozen=True)
class MorphKeys:
    frames: Floats
    weights: Floats

    def weight(self, frames: Floats) -> Floats:
        return np.interp(frames, self.frames, self.weights)


@dataclass(frozen=True)
class SwitchKeys:
    """When an IK bone is switched on and off. It is on before the first key."""

    frames: Floats
    states: Bools

    def is_on(self, frames: Floats) -> Bools:
        return np.append(True, self.states)[np.searchsorted(self.frames, frames, "right")]


@dataclass(frozen=True)
class Vmd:
    """Keys by name, in the order of their frames."""

    bones: dict[str, BoneKeys]
    morphs: dict[str, MorphKeys]
    switches: dict[str, SwitchKeys]
    has_camera: bool
    """Whether it has keys for the camera or the light."""


def stored_name(name: str) -> str:
    """The name of a bone or morph as `read` gives it, after a file has cut it to 15 bytes."""
    return _decoded(name.encode("cp932", "replace")[:NAME_BYTES])


def _decoded(name: bytes) -> str:
    """Without the half character that a cut may leave."""
    return name.decode("cp932", "ignore")


def read(data: bytes, name: str) -> Vmd:
    """`name` is the file's, for errors."""
    file = _File(data, name)
    bones = file.records(_BONE, file.count())
    morphs, cameras, lights, _ = map(file.section, (_MORPH, _CAMERA, _LIGHT, _SHADOW))
    switches = file.switches()
    for values in (bones["position"], bones["rotation"], morphs["weight"]):
        if not (np.abs(values) <= MAX_VALUE).all():
            raise SakugaError("'{}' is damaged: download or export it again", name)
    return Vmd(
        {bone: _bone_keys(keys) for bone, keys in _by_name(bones, name)},
        {
            morph: MorphKeys(keys["frame"].astype(float), keys["weight"].astype(float))
            for morph, keys in _by_name(morphs, name)
        },
        {
            bone: SwitchKeys(keys["frame"].astype(float), keys["is_on"] != 0)
            for bone, keys in _by_name(switches, name)
        },
        has_camera=bool(len(cameras) or len(lights)),
    )


class _File:
    """Takes a file's parts in order, and never trusts a count to fit in it."""

    def __init__(self, data: bytes, name: str) -> None:
        signature = data[:_SIGNATURE_BYTES].partition(b"\0")[0]
        if signature not in _MODEL_NAME_BYTES:
            raise SakugaError("'{}' is not an MMD motion: choose another file", name)
        self._name, self._left = name, memoryview(data)
        self._take(_SIGNATURE_BYTES + _MODEL_NAME_BYTES[signature])

    def _take(self, size: int) -> memoryview:
        if size > len(self._left):
            raise SakugaError("'{}' is cut short: download or export it again", self._name)
        taken, self._left = self._left[:size], self._left[size:]
        return taken

    def count(self) -> int:
        return int.from_bytes(self._take(4), "little")

    def records(self, layout: np.dtype[Any], count: int) -> Records:
        return np.frombuffer(self._take(count * layout.itemsize), layout)

    def section(self, layout: np.dtype[Any]) -> Records:
        """Older files end before the later sections."""
        return self.records(layout, self.count() if self._left else 0)

    def switches(self) -> Records:
        """The last section, as a record for each IK bone of each key."""
        count = self.count() if self._left else 0
        check_size(quoted(self._name), count, MAX_SWITCH_KEYS, "IK keys", "export less of it")
        frames, rows = [], []
        for _ in range(count):
            frames.append(self.count())
            self._take(1)  # Whether the model is shown.
            rows.append(self._take(self.count() * _SWITCH.itemsize))
        switches = np.frombuffer(b"".join(rows), _SWITCH)
        keys = np.empty(len(switches), [*_SWITCH.descr, ("frame", "<u4")])
        keys["name"], keys["is_on"] = switches["name"], switches["is_on"]
        keys["frame"] = np.repeat(frames, [len(row) // _SWITCH.itemsize for row in rows])
        return keys


def _by_name(records: Records, file_name: str) -> Iterator[tuple[str, Records]]:
    """Yield each name's records in the order of their frames. Of two on a frame, the last stays."""
    layout = records.dtype["name"]
    letters = records["name"].copy().view("u1").reshape(-1, layout.itemsize)
    letters *= np.logical_and.accumulate(letters != 0, axis=1)  # Rubbish follows a name's end.
    names, owners = np.unique(letters.view(layout).ravel(), return_inverse=True)
    check_size(quoted(file_name), len(names), MAX_NAMES, "names", "export less of it")
    order = np.lexsort((records["frame"], owners))
    groups = np.split(order, np.bincount(owners).cumsum()[:-1])
    for name, rows in zip(names.tolist(), groups, strict=False):
        frames = records["frame"][rows]
        yield _decoded(name), records[rows[np.append(frames[1:] != frames[:-1], True)]]


def _bone_keys(records: Records) -> BoneKeys:
    """MMD's space is left-handed with Y up, so swapping Y and Z also reverses rotations."""
    return BoneKeys(
        records["frame"].astype(float),
        records["position"][:, [0, 2, 1]].astype(float),
        records["rotation"][:, [3, 0, 2, 1]] * np.array([1.0, -1, -1, -1]),
        np.minimum(records["curves"][..., 0][:, [0, 2, 1, 3]], 127) / np.float32(127),
    )
