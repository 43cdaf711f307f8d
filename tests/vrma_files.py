"""Writes .vrma files. Vectors are in glTF's axes: Y is up, and she faces +Z."""

import json
import struct

import numpy as np
from mathutils import Matrix, Quaternion, Vector

_TRUNK = [
    ("hips", "root", (0, 0.9, 0)),
    ("spine", "hips", (0, 1.0, 0)),
    ("head", "spine", (0, 1.45, 0)),
]
_LIMBS = [
    ("UpperLeg", "hips", (0.08, 0.85, 0)),
    ("LowerLeg", "UpperLeg", (0.08, 0.47, 0.01)),
    ("Foot", "LowerLeg", (0.08, 0.09, 0)),
    ("UpperArm", "spine", (0.15, 1.35, 0)),
    ("LowerArm", "UpperArm", (0.4, 1.35, 0)),
    ("Hand", "LowerArm", (0.62, 1.35, 0)),
]
BONES = _TRUNK + [
    (side + name, parent if parent.islower() else side + parent, (sign * x, y, z))
    for side, sign in (("left", 1), ("right", -1))
    for name, parent, (x, y, z) in _LIMBS
]
"""Only those that VRM requires."""
LIMBS = [
    [side + name for name, *_ in limb]
    for limb in (_LIMBS[:3], _LIMBS[3:])
    for side in ("left", "right")
]


def xyzw(quaternion):
    return [*quaternion[1:], quaternion[0]]


class Vrma:
    """A T-pose under a root node. With `random`, its nodes are turned and in centimetres."""

    def __init__(self, random=None):
        self.buffer, self.number, worlds = b"", {}, {}
        self.extension = {"specVersion": "1.0", "humanoid": {"humanBones": {}}}
        self.document = {
            "asset": {"version": "2.0"},
            "scenes": [{"nodes": [0]}],
            "animations": [{"channels": [], "samplers": []}],
            "extensionsUsed": ["VRMC_vrm_animation"],
            "extensions": {"VRMC_vrm_animation": self.extension},
            **{name: [] for name in ("nodes", "accessors", "bufferViews")},
        }
        for name, parent, head in [("root", None, (0, 0, 0)), *BONES]:
            turn = Quaternion(random.normal(size=4)).normalized() if random else Quaternion()
            worlds[name] = Matrix.LocRotScale(head, turn, [0.01 if random else 1] * 3)
            local = worlds[parent].inverted() @ worlds[name] if parent else worlds[name]
            place, rotation, scale = local.decompose()
            node = self.add(name, translation=place[:], rotation=xyzw(rotation), scale=scale[:])
            if parent:
                self.node(parent).setdefault("children", []).append(node)
                self.extension["humanoid"]["humanBones"][name] = {"node": node}
        self._worlds = worlds

    def add(self, name, **values):
        """Its name in the file says nothing."""
        self.number[name] = len(self.document["nodes"])
        self.document["nodes"].append({"name": f"n{self.number[name]}", **values})
        return self.number[name]

    def node(self, name):
        return self.document["nodes"][self.number[name]]

    def turned(self, name, axis, degrees):
        """The node's rotation when it is turned about an axis of the resting body."""
        x, y, z, w = self.node(name)["rotation"]
        own_axis = self._worlds[name].to_quaternion().inverted() @ Vector(axis)
        return xyzw(Quaternion((w, x, y, z)) @ Quaternion(own_axis, np.radians(degrees)))

    def moved(self, offset):
        """The translation of the hips when they are so far from their rest."""
        return (self._worlds["root"].inverted() @ (Vector(BONES[0][2]) + Vector(offset)))[:]

    def _accessor(self, values, layout="<f4", padding=0):
        values = np.reshape(values, (len(values), -1))
        is_float = layout == "<f4"
        stored = (values if is_float else (values * np.iinfo(layout).max).round()).astype(layout)
        rows = [row.tobytes() + bytes(padding) for row in stored]
        view = {"buffer": 0, "byteOffset": len(self.buffer), "byteLength": len(rows) * len(rows[0])}
        self.document["bufferViews"].append(
            view | {"byteStride": len(rows[0])} if padding else view
        )
        self.buffer += b"".join(rows)
        self.document["accessors"].append(
            {
                "bufferView": len(self.document["bufferViews"]) - 1,
                "componentType": 5126 if is_float else 5122,
                "normalized": not is_float,
                "count": len(values),
                "type": {1: "SCALAR", 3: "VEC3", 4: "VEC4"}[values.shape[1]],
            }
        )
        return len(self.document["accessors"]) - 1

    def key(self, name, path, seconds, values, interpolation="LINEAR", **storage):
        (animation,) = self.document["animations"]
        target = {"node": self.number[name], "path": path}
        animation["channels"].append({"sampler": len(animation["samplers"]), "target": target})
        keys = {"input": self._accessor(seconds), "output": self._accessor(values, **storage)}
        animation["samplers"].append(keys | {"interpolation": interpolation})
        return self

    def expression(self, name, seconds, weights, kind="preset", interpolation="LINEAR"):
        table = self.extension.setdefault("expressions", {}).setdefault(kind, {})
        table[name] = {"node": self.add(name)}
        return self.key(name, "translation", seconds, np.outer(weights, (1, 0, 0)), interpolation)

    def look(self, axis, degrees):
        """Over the first second."""
        self.extension["lookAt"] = {"node": self.add("look")}
        turns = Quaternion(), Quaternion(axis, np.radians(degrees))
        return self.key("look", "rotation", (0, 1), list(map(xyzw, turns)))

    def data(self):
        buffers = [{"byteLength": len(self.buffer)}]
        text = json.dumps(self.document | {"buffers": buffers}).encode()
        text += b" " * (-len(text) % 4)
        chunks = ((text, b"JSON"), (self.buffer, b"BIN\0"))
        body = b"".join(struct.pack("<I", len(each)) + kind + each for each, kind in chunks)
        return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body

    def saved(self, path):
        path.write_bytes(self.data())
        return str(path)


def kick(random=None):
    """Two seconds in which she walks forward, kicks, lifts an arm, looks aside and blinks."""
    file = Vrma(random)
    file.key("hips", "translation", (0, 2), [file.moved((0, 0, z)) for z in (0, 1)])
    for name, axis, degrees in (
        ("hips", (0, 1, 0), 40),
        ("leftUpperLeg", (1, 0, 0), -70),
        ("leftLowerLeg", (1, 0, 0), 50),
        ("rightUpperArm", (0, 0, 1), -60),
        ("rightLowerArm", (0, 1, 0), 80),
    ):
        turns = [file.turned(name, axis, degrees * share) for share in (0, 1, 0.5)]
        file.key(name, "rotation", (0, 1, 2), turns)
    return file.expression("blink", (0, 0.5, 1), (0, 1, 0)).look((0, 1, 0), 20)
