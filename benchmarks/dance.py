"""Real characters in a real dance: sway at its defaults, beside the physics that each came with."""

import os

import bpy
import crossings
import dances
import numpy as np
from common import fresh, seconds
from sakuga.bridge.animation import pose
from sakuga.jobs.rig import humanoid

EVERY = 5
"""The meshes are compared on every fifth frame."""


def arm_bones(rig):
    skeleton = pose.skeleton(rig)
    arms = (bone for role, bone in humanoid.roles(rig, skeleton).items() if "upper_arm" in role)
    return {skeleton.names[each] for arm in arms for each in skeleton.subtree(arm)}


def played(skin, parts):
    """Play the dance. Returns a description of each pair of parts that is compared."""
    scene, parts = bpy.context.scene, [each for each in parts if each in skin.triangles]
    pairs = [(part, "Body") for part in parts]
    if "Skirt" in parts:
        pairs += [("Skirt", "Body without arms"), ("Long Hair", "Skirt")]
    readers, tips, crossed = [skin.tips(part) for part in parts], [], []
    for frame in range(scene.frame_start, scene.frame_end + 1):
        scene.frame_set(frame)
        tips.append([read() for read in readers])
        if frame % EVERY == 0:
            crossed.append(skin.cross(pairs))
    shares = np.mean(crossed, 0)
    texts = [f"{outside:.1%} of frames ({anywhere:.0%} with seams)" for anywhere, outside in shares]
    for number, own in enumerate(map(np.array, zip(*tips, strict=True))):
        swing, buzz = crossings.swing(own), crossings.buzz(own, scene.render.fps)
        texts[number] += f", swing {100 * swing:.1f} cm" + f", buzz {buzz:.2%}" * bool(swing > 1e-4)
    return dict(zip(pairs, texts, strict=True))


def run():
    names = os.environ.get("SAKUGA_DANCERS")
    for name in names.split(",") if names else dances.CHARACTERS:
        fresh(1)
        rig = dances.dancer(name)
        bpy.ops.sakuga.sway_setup()
        parts = crossings.swaying_parts(rig)
        skin = crossings.Skin(rig, parts, arm_bones(rig))
        bake = seconds(bpy.ops.sakuga.sway_bake, 1)
        ours = played(skin, parts)

        fresh(1)
        rig = dances.dancer(name)
        skin = crossings.Skin(rig, parts, arm_bones(rig))
        peer = dances.use_own_physics(rig) or "No physics"
        for (part, other), theirs in played(skin, parts).items():
            job = f"{name}: {part.lower()} crosses {other.lower()}"
            yield job, ours[part, other], f"{peer}: {theirs}"
        yield f"{name}: sway_bake", f"{1000 * bake / dances.LAST_FRAME:.1f} ms a frame", ""
