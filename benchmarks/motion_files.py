"""The shared dance from a .vmd and a .vrma, beside MMD Tools and the VRM add-on."""

import tempfile
from functools import partial

import addons
import bpy
import dances
import measure
import numpy as np
import scenes
from common import fresh, seconds
from sakuga.bridge.animation import pose
from sakuga.jobs.rig import humanoid

FRAMES = range(1, dances.LAST_FRAME + 1)
LIMBS = [
    [f"{part}.{side}" for part in limb]
    for limb in (("thigh", "shin", "foot"), ("upper_arm", "forearm", "hand"))
    for side in "LR"
]


def opened(path):
    fresh(dances.LAST_FRAME)
    bpy.context.scene.render.fps = 30
    if path.endswith((".pmd", ".pmx")):
        return addons.mmd_model(path)
    bpy.ops.sakuga.character_import(filepath=scenes.asset(path))
    return bpy.context.object


def played(rig):
    """The directions (frames, limbs, 2, 3) of her limbs, as Blender plays them."""
    skeleton = pose.skeleton(rig)
    roles = humanoid.roles(rig, skeleton)
    limbs = [[skeleton.names[roles[role]] for role in limb] for limb in LIMBS]
    bpy.data.batch_remove([each for each in bpy.data.objects if each.type == "MESH"])
    joints = measure.over(
        FRAMES, lambda: [[measure.head(rig, each) for each in limb] for limb in limbs]
    )
    return np.diff(joints, axis=2)


def largest_steps(directions):
    legs, arms = measure.degrees(directions[1:], directions[:-1]).max((0, 2)).reshape(2, 2).max(1)
    return f"legs {legs:.0f}°, arms {arms:.0f}° a frame"


def retargeted(path, contacts):
    """The seconds that it takes, and the directions of her limbs."""
    rig, dance = opened(path), scenes.asset(addons.DANCE)
    taken = seconds(lambda: bpy.ops.sakuga.retarget_files(filepath=dance, contacts=contacts), 1)
    return taken, played(rig)


def through_vrma(frames):
    """The seconds that Sakuga and the VRM add-on take to load the dance, exported by the latter."""
    fresh(frames)
    rig, bpy.context.scene.render.fps = addons.vrm_model("godette.vrm"), 30
    bpy.ops.sakuga.retarget_files(filepath=scenes.asset(addons.DANCE))
    with tempfile.TemporaryDirectory() as folder:
        path = addons.vrma_of(rig, folder)
        ours = seconds(lambda: bpy.ops.sakuga.retarget_files(filepath=path), 1)
        load = partial(bpy.ops.import_scene.vrma, filepath=path, armature_object_name=rig.name)
        return ours, seconds(load, 1)


def run():
    if not scenes.ASSETS.is_dir():
        yield "retarget_files", "skipped", f"no real characters in {scenes.ASSETS}"
        return
    rig = opened(addons.MIKU)
    loading = seconds(lambda: addons.mmd_dance(rig), 1)
    wanted = played(rig)
    for name, path in dances.CHARACTERS.items():
        (_, pure), (taken, kept) = (retargeted(path, contacts) for contacts in (False, True))
        errors = (measure.degrees(each, wanted).mean() for each in (kept, pure))
        text = "{:.1f}° ({:.1f}° without contacts)".format(*errors)
        yield f"{name}: limbs from MMD Tools' on Miku v2, on average", text, "5°"
        yield f"{name}: largest step", largest_steps(kept), f"MMD Tools: {largest_steps(wanted)}"
        peer = f"MMD Tools loads the keys, and solves none: {loading:.1f} s"
        yield (
            f"{name}: .vmd of {len(FRAMES):,} frames",
            f"{taken:.1f} s",
            peer * (path == addons.MIKU),
        )
    ours, theirs = through_vrma(600)
    yield "Godette: .vrma of 600 frames", f"{ours:.1f} s", f"VRM add-on: {theirs:.1f} s"
