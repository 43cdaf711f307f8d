"""A capture onto another figure, beside Copy Rotation constraints and `nla.bake`; and a library."""

import bpy
import numpy as np
import performers
import scenes
from common import fresh, seconds, skin

FRAMES = 2000


def cast(vertices):
    fresh(FRAMES)
    source, target = performers.add("jumps"), performers.add("walk")
    target.rig.animation_data_clear()
    scenes.change(source.rig.animation_data.action, use_frame_range=True, frame_range=(1, FRAMES))
    if vertices:
        skin(target.rig, vertices)
    return source, target


def retargeted(source, target, contacts=False):
    return seconds(lambda: performers.retarget(source, target, contacts), 1)


def with_contacts(name):
    """On a skinned character."""
    source, _ = cast(0)
    return retargeted(source, performers.add(name, "", bare=False), contacts=True)


def constraints_baked(source, target):
    """On the bones that Sakuga would key."""
    scenes.select(target.rig)
    bpy.ops.sakuga.retarget_pairs(source=source.rig.name)
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.pose.select_all(action="DESELECT")
    for pair in (each for each in target.rig.sakuga.retarget.pairs if each.source):
        bpy.ops.object.select_pattern(pattern=pair.name, extend=True)
        for kind in ("COPY_ROTATION", "COPY_LOCATION")[: 1 + (pair.name == target.hips)]:
            constraint = target.rig.pose.bones[pair.name].constraints.new(kind)
            scenes.change(constraint, target=source.rig, subtarget=pair.source)
    return seconds(
        lambda: bpy.ops.nla.bake(frame_end=FRAMES, visual_keying=True, bake_types={"POSE"}), 1
    )


def library(contacts):
    fresh(FRAMES)
    source, target = performers.add("ual", bare=False), performers.add("sintel", bare=False)
    return seconds(lambda: performers.retarget(source, target, contacts, all_actions=True), 1)


def run():
    if not scenes.ASSETS.is_dir():
        yield "retarget", "skipped", f"no real characters in {scenes.ASSETS}"
        return
    for label, vertices, times in (("bare", 0, 7), ("50k-vertex skin", 50_000, 30)):
        # In turns, so that a busy spell slows both.
        bakes = retargeted, constraints_baked, retargeted
        first, peer, second = np.min(
            [[bake(*cast(vertices)) for bake in bakes] for _ in range(2)], 0
        )
        own = min(first, second)
        beside = f"nla.bake {peer:.1f} s ({peer / own:.0f}×; at least {times}×)"
        yield f"retarget, {FRAMES:,} frames, {label}", f"{own:.2f} s", beside
    for name in ("mannequin", "godette"):
        own = min(with_contacts(name) for _ in range(3))
        yield f"retarget, {FRAMES:,} frames with contacts, {name}", f"{own:.2f} s", "at most 1.5"
    pure, kept = (min(library(contacts) for _ in range(2)) for contacts in (False, True))
    yield "retarget, 46 clips", f"{pure:.1f} s; {kept:.1f} with contacts", "at most 5"
