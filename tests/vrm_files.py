"""Writes .vrm files of a small skinned figure, for a test to edit as plain JSON."""

import json
import struct
from pathlib import Path

import bpy
import numpy as np
import rigs
import scenes

PARTS = {"hips": "Hips", "spine": "Spine", "chest": "Chest", "neck": "Neck", "head": "Head"}
for side, letter in (("left", "L"), ("right", "R")):
    for limb, names in (
        ("Arm", ("Shoulder", "UpperArm", "LowerArm", "Hand")),
        ("Leg", ("UpperLeg", "LowerLeg", "Foot")),
    ):
        PARTS |= {side + name: f"{letter}_{limb}{n}" for n, name in enumerate(names)}


def skinned(rows):
    """A rig with a small triangle on each bone."""
    rig = scenes.rig(rows)
    corners = np.array([(0.01, 0, 0), (0, 0.01, 0), (0, 0, 0.01)])
    points = np.concatenate([np.add(head, tail) / 2 + corners for _, head, tail, _ in rows])
    skin = scenes.mesh("Skin", points, np.arange(len(points)).reshape(-1, 3).tolist(), parent=rig)
    for number, (name, *_) in enumerate(rows):
        skin.vertex_groups.new(name=name).add(range(3 * number, 3 * number + 3), 1, "REPLACE")
    skin.modifiers.new("Armature", "ARMATURE").object = rig
    return scenes.select(rig), skin


class File:
    """The open scene as a binary glTF. The scene is emptied."""

    def __init__(self, path, **options):
        bpy.ops.export_scene.gltf(filepath=str(glb := path.with_suffix(".glb")), **options)
        self.path, data = path, Path(glb).read_bytes()
        end = 20 + struct.unpack_from("<I", data, 12)[0]
        self.json, self._binary = json.loads(data[20:end]), data[end:]
        self.node = {node["name"]: number for number, node in enumerate(self.json["nodes"])}
        bpy.ops.wm.read_homefile(use_empty=True)
        bpy.context.scene.frame_end = 24

    def add_node(self, parent, **node):
        nodes = self.json["nodes"]
        nodes[self.node[parent]].setdefault("children", []).append(len(nodes))
        nodes.append(node)
        return len(nodes) - 1

    def as_version_0(self, **data):
        parts = [{"bone": part, "node": self.node[name]} for part, name in PARTS.items()]
        return self._write({"VRM": {"humanoid": {"humanBones": parts}, **data}})

    def as_version_1(self, springs=None, **data):
        parts = {part: {"node": self.node[name]} for part, name in PARTS.items()}
        meta = {
            "name": "Figure",
            "authors": ["Test"],
            "licenseUrl": "https://vrm.dev/licenses/1.0/",
        }
        vrm = {"specVersion": "1.0", "meta": meta, "humanoid": {"humanBones": parts}, **data}
        more = {"VRMC_springBone": {"specVersion": "1.0", **springs}} if springs else {}
        return self._write({"VRMC_vrm": vrm, **more})

    def _write(self, extensions):
        self.json |= {"extensions": extensions, "extensionsUsed": list(extensions)}
        text = json.dumps(self.json).encode()
        text += b" " * (-len(text) % 4)
        size = 20 + len(text) + len(self._binary)
        header = struct.pack("<4sIII4s", b"glTF", 2, size, len(text), b"JSON")
        self.path.write_bytes(header + text + self._binary)
        return str(self.path)


def twin_tails(path):
    skinned(rigs.body() + rigs.ponytail("A", 4, x=0.1) + rigs.ponytail("B", 4, x=-0.1))
    return File(path)
