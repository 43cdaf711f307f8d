"""Builds what the tests need, in plain Blender calls."""

import os
import tempfile
from itertools import pairwise
from math import radians
from pathlib import Path

import bpy
import pytest
from mathutils import Vector

ROOT = Path(__file__).resolve().parents[1]
ASSETS = Path(os.environ.get("SAKUGA_ASSETS", ROOT.parent / "shared" / "assets"))

TRANSFORMS = {
    "plain": {},
    "tiny": {"scale": (0.01,) * 3, "rotation_euler": (0, 0, 1)},
    "huge": {"scale": (100,) * 3, "location": (30, -20, 5)},
    "mirrored": {"scale": (-1, 1, 1)},
    "stretched": {"scale": (1, 1.5, 0.8), "rotation_euler": (radians(90), 0, 0)},
}
_SAVED, _SHOWN = tempfile.TemporaryDirectory(), {}


def select(*objects):
    bpy.context.view_layer.update()
    for obj in bpy.context.selected_objects:
        obj.select_set(False)
    for obj in objects:
        obj.select_set(True)
    bpy.context.view_layer.objects.active = objects[0]
    return objects[0]


def change(block, **values):
    for name, value in values.items():
        setattr(block, name, value)
    bpy.context.view_layer.update()
    return block


def add(name, data=None, **values):
    obj = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(obj)
    return change(obj, **values)


def mesh(name, points, faces, **values):
    data = bpy.data.meshes.new(name)
    data.from_pydata([tuple(point) for point in points], [], faces)
    return select(add(name, data, **values))


def chain(prefix, joints, parent=None):
    """Rows for `rig`: bones `prefix0`, `prefix1`... from joint to joint."""
    return [
        (f"{prefix}{number}", head, tail, f"{prefix}{number - 1}" if number else parent)
        for number, (head, tail) in enumerate(pairwise(joints))
    ]


def add_bones(obj, rows):
    """Rows are (name, head, tail, parent's name)."""
    select(obj)
    bpy.ops.object.mode_set(mode="EDIT")
    for name, head, tail, parent in rows:
        bone = obj.data.edit_bones.new(name)
        bone.head, bone.tail = head, tail
        bone.parent = obj.data.edit_bones.get(parent or "")
    bpy.ops.object.mode_set(mode="OBJECT")
    return obj


def rig(rows, name="Rig", **values):
    return change(add_bones(add(name, bpy.data.armatures.new(name)), rows), **values)


def key(owner, path, values, interpolation="LINEAR"):
    """Key a property to `values`, a dict by frame."""
    bpy.context.preferences.edit.keyframe_new_interpolation_type = interpolation
    for frame, value in values.items():
        setattr(owner, path, value)
        owner.keyframe_insert(path, frame=frame)
    for curve in curves(owner.id_data.animation_data.action):
        if curve.data_path == owner.path_from_id(path):
            for point in curve.keyframe_points:
                point.interpolation = interpolation


def curves(action):
    bags = (bag for layer in action.layers for bag in layer.strips[0].channelbags)
    return [curve for bag in bags for curve in bag.fcurves]


def play(obj, name):
    action = bpy.data.actions[name]
    obj.animation_data.action, obj.animation_data.action_slot = action, action.slots[0]
    bpy.context.scene.frame_set(bpy.context.scene.frame_current)


def camera(location=(0, -6, 0), at=(0, 0, 0), size=(200, 200), **lens):
    scene = bpy.context.scene
    aim = (Vector(at) - Vector(location)).to_track_quat("-Z", "Y").to_euler()
    data = bpy.data.cameras.new("Camera")
    scene.camera = add("Camera", change(data, **lens), location=location, rotation_euler=aim)
    scene.render.resolution_x, scene.render.resolution_y = size
    return scene.camera


def saved(name, make):
    """The object that `make` returns, with all that it adds. After the first time, from a file."""
    path = Path(_SAVED.name, f"{name}.blend")
    if not path.exists():
        before = set(bpy.data.objects), set(bpy.data.actions)
        # The saved actions get their own names, whatever the first test's file holds.
        names = {each: each.name for each in before[1] if each.is_editable}
        for action in names:
            action.name = "Earlier"
        made = make()
        blocks = (set(bpy.data.objects) - before[0]) | (set(bpy.data.actions) - before[1])
        bpy.data.libraries.write(str(path), blocks)
        for action, old in names.items():
            action.rename(old, mode="ALWAYS")
        _SHOWN[name] = [made.name, *(each.name for each in made.children_recursive)]
        return made
    with bpy.data.libraries.load(str(path)) as (source, target):
        target.objects, target.actions = list(_SHOWN[name]), source.actions
    for obj in target.objects:
        bpy.context.scene.collection.objects.link(obj)
    return select(target.objects[0])


def opened(name, make):
    """Open, in place of the present file, the one that `make` built the first time."""
    path = Path(_SAVED.name, f"whole {Path(name).name}.blend")
    if not path.exists():
        make()
        bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, compress=False)
    bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False)


def mannequin():
    def make():
        bpy.ops.sakuga.mannequin_add()
        return bpy.context.object

    return saved("mannequin", make)


BASIC_CLIPS = ("Bow", "Idle", "Jump", "Kick", "Run", "Walk", "Wave")


def without_crowd_clips(rig):
    """The mannequin with only her basic clips, for tests that process every clip."""
    tracks = rig.animation_data.nla_tracks
    crowd = [each for each in tracks if each.name.split(".")[0] not in BASIC_CLIPS]
    clips = [track.strips[0].action for track in crowd]
    for track in crowd:
        tracks.remove(track)
    bpy.data.batch_remove(clips)
    return rig


def skip_without(reason):
    """For a test that lacks a real character or its importer. In CI that is a failure."""
    (pytest.fail if os.environ.get("SAKUGA_REQUIRE_ASSETS") else pytest.skip)(reason)


def asset(name):
    if not ASSETS.is_dir():
        skip_without(f"No real characters in {ASSETS}: set SAKUGA_ASSETS")
    return str(ASSETS / name)


def load(name):
    """Import a real character, and return its armature."""
    return load_file(asset(name))


def load_file(path):
    if path.endswith(".blend"):
        bpy.ops.wm.open_mainfile(filepath=path)
    else:
        importers = {"fbx": bpy.ops.import_scene.fbx, "bvh": bpy.ops.import_anim.bvh}
        importers.get(path[-3:], bpy.ops.import_scene.gltf)(filepath=path)
    found = select(next(obj for obj in bpy.context.scene.objects if obj.type == "ARMATURE"))
    bpy.ops.object.mode_set(mode="OBJECT")
    return found
