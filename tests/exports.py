"""Reads exported characters as docs/web.md describes them, with no code of Sakuga's."""

import base64
import json
import re
import tempfile
import zlib
from pathlib import Path

import bpy
import measure
import numpy as np
import scenes


def named(*names):
    return [{"name": name} for name in names]


def data(**arguments):
    """The active character's document, with arrays in place of their descriptions."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "character.json")
        bpy.ops.sakuga.export_web(filepath=str(path), **arguments)
        text = path.read_text()
        binary = path.with_name(json.loads(text)["binary"]).read_bytes()
    return _read(text, binary)


def in_page(path):
    """The same, from an exported page."""
    held = dict(re.findall(r'<script id="(\w+)"[^>]*>([^<]*)', path.read_text("utf-8")))
    return _read(held["document"], zlib.decompress(base64.b64decode(held["binary"])))


def _read(text, binary):
    def array(value):
        if "shape" not in value:
            return value
        flat = np.frombuffer(binary, value["type"], np.prod(value["shape"]), value["offset"])
        return flat.reshape(value["shape"])

    return json.loads(text, object_hook=array)


def find(items, name):
    return next(each for each in items if each["name"] == name)


def names(items):
    return [each["name"] for each in items]


def skinned(document, clip, frame):
    """All vertices on one of Blender's frames."""
    vertices, clip = document["vertices"], find(document["clips"], clip)
    matrices = clip["matrices"][frame - clip["start"]][vertices["joints"]].astype(float)
    blend = (matrices * vertices["weights"][..., None, None]).sum(1)
    rest, values = vertices["position"].astype(float), clip["shapeKeys"][frame - clip["start"]]
    for key, value in zip(document["shapeKeys"], values, strict=True):
        first = document["meshes"][key["mesh"]]["vertices"][0]
        rest[first + key["vertices"]] += value * key["position"]
    posed = (blend[..., :3] @ rest[..., None])[..., 0] + blend[..., 3]
    for cloth in clip["cloth"]:
        first, count = document["meshes"][cloth["mesh"]]["vertices"]
        posed[first : first + count] = cloth["position"][frame - clip["start"]]
    return posed


def error(document, clip, frames):
    """The furthest that a vertex is from where Blender now plays it, in heights."""
    worst = 0
    for frame in frames:
        measure.at(frame)
        points = skinned(document, clip, frame)
        for mesh in document["meshes"]:
            own = slice(mesh["vertices"][0], sum(mesh["vertices"]))
            wanted = measure.vertices(bpy.data.objects[mesh["name"]])
            gaps = measure.norm(points[own] - wanted[document["vertices"]["source"][own]])
            worst = max(worst, gaps.max() / np.ptp(points[:, 2]))
    return worst


def tube(rig, name="Tube", rings=9, x=0):
    """A square tube up the Z axis from 0 to 2, whose rings blend from bone to bone."""
    heights = np.linspace(0, 2, rings)
    square = ((0.1, -0.2), (0.4, -0.2), (0.4, 0.2), (0.1, 0.2))
    points = [(x + across, y, z) for z in heights for across, y in square]
    faces = [
        (start + side, start + (side + 1) % 4, start + 4 + (side + 1) % 4, start + 4 + side)
        for start in range(0, 4 * rings - 4, 4)
        for side in range(4)
    ]
    obj = scenes.mesh(name, points, faces, parent=rig)
    for bone in rig.data.bones:
        group, middle = obj.vertex_groups.new(name=bone.name), bone.head_local.z + bone.length / 2
        weights = 1 - np.abs(heights - middle) / (1.5 * bone.length)
        for ring in np.flatnonzero(weights > 0).tolist():
            group.add(range(4 * ring, 4 * ring + 4), weights[ring], "REPLACE")
    obj.modifiers.new("Armature", "ARMATURE").object = rig
    scenes.select(rig)
    return obj


def worm(bones=3, **transform):
    """A rig and its tube. Its one clip, Bend, curls it over frames 1 to 9."""
    joints = [(0, 0, z) for z in np.linspace(0, 2, bones + 1)]
    rig = scenes.rig(scenes.chain("bone", joints), **transform)
    for bone in rig.pose.bones[:][:: max(bones // 10, 1)]:
        bent = (1, 0.6 / min(bones, 10), 0.1, 0.3 / min(bones, 10))
        scenes.key(bone, "rotation_quaternion", {1: (1, 0, 0, 0), 9: bent})
    rig.animation_data.action.name = "Bend"
    skin = tube(rig, rings=2 * bones + 3)
    measure.at(4)
    return rig, skin


def add_clip(rig, name, bone="bone0", path="location", keys=None):
    """Another action, which the rig then plays."""
    if playing := rig.animation_data.action:
        playing.use_fake_user = True
    rig.animation_data.action = None
    scenes.key(rig.pose.bones[bone], path, keys or {1: (0, 0, 0), 13: (0.3, 0, 0)})
    return scenes.change(rig.animation_data.action, name=name, use_fake_user=True)


def cape(rig):
    """A sheet that hangs from the top bone, as cloth that is baked over frames 1 to 9."""
    points = [(x, 0.4, z) for z in np.linspace(2, 0.5, 6) for x in np.linspace(-1, 0, 5)]
    faces = [(i, i + 5, i + 6, i + 1) for i in range(24) if i % 5 < 4]
    obj = scenes.mesh("Cape", points, faces, parent=rig)
    obj.vertex_groups.new(name="bone2").add(range(30), 1, "REPLACE")
    obj.vertex_groups.new(name="Pin").add(range(5), 1, "REPLACE")
    obj.modifiers.new("Armature", "ARMATURE").object = rig
    bpy.ops.sakuga.cloth_setup()
    bpy.ops.sakuga.cloth_bake(frame_end=9)
    scenes.select(rig)
    return obj


def prop(rig, bone, name="Prop", **values):
    points = [(0, 0, 0), (0.3, 0, 0), (0, 0.3, 0), (0, 0, 0.3)]
    obj = scenes.mesh(name, points, [(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)])
    if bone:
        scenes.change(obj, parent=rig, parent_type="BONE", parent_bone=bone)
    scenes.select(rig)
    return scenes.change(obj, **values)
