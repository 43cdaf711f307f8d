"""2,000 frames of a densely keyed 31-bone figure, beside IK constraints and `nla.bake`."""

from functools import partial

import bpy
import chains
import numpy as np
import rigs
import scenes
from common import fresh, seconds, skin

FRAMES = 2000
ENDS = {
    "L_Arm3": (-0.15, -0.1, 0.1),
    "R_Arm3": (0.1, -0.15, 0.1),
    "L_Leg2": (0, -0.1, 0.1),
    "R_Leg2": (0, 0.1, 0.1),
}
sakuga = bpy.ops.sakuga


def dancer(vertices=0, far=1):
    """With Euler keys on all its bones, as a capture has, and a moving target for each limb."""
    fresh(FRAMES)
    rig = scenes.rig(
        [
            row
            for row in rigs.body()
            if "Finger" not in row[0] or row[0].endswith(("0_0", "L_Finger0_1"))
        ]
    )
    frames, random = np.arange(1, FRAMES + 1), np.random.default_rng(0)
    for bone in rig.pose.bones:
        bone.rotation_mode = "ZXY"
        bone.keyframe_insert("rotation_euler", frame=0)
    for name, offset in ENDS.items():
        target = scenes.add(
            name, delta_location=np.array(rig.pose.bones[name].head) + far * np.array(offset)
        )
        target.keyframe_insert("location", frame=0)
    for curve in (curve for action in bpy.data.actions for curve in scenes.curves(action)):
        values = 0.05 * np.sin(frames * random.uniform(0.05, 0.2))
        curve.keyframe_points.clear()
        curve.keyframe_points.add(FRAMES)
        curve.keyframe_points.foreach_set("co", np.column_stack([frames, values]).ravel())
        curve.update()
    if vertices:
        skin(rig, vertices)
    assert len(rig.pose.bones) == 31
    return scenes.select(rig)


def constraints_baked(rig, whole=False):
    """Of the whole rig, or of only the eight bones that turn."""
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.pose.select_all(action="SELECT" if whole else "DESELECT")
    for name in ENDS:
        lower = rig.pose.bones[name].parent
        scenes.change(lower.constraints.new("IK"), target=bpy.data.objects[name], chain_count=2)
        for bone in (lower, lower.parent):
            bpy.ops.object.select_pattern(pattern=bone.name, extend=True)
    return seconds(
        lambda: bpy.ops.nla.bake(frame_end=FRAMES, visual_keying=True, bake_types={"POSE"}), 1
    )


def goals_baked(rig, **settings):
    for name in ENDS:
        goal = rig.sakuga.ik.goals.add()
        scenes.change(goal, bone=name, target=bpy.data.objects[name], **settings)
    return seconds(sakuga.ik_bake, 1)


def run():
    for label, vertices, times in (("bare", 0, 10), ("50k-vertex skin", 50_000, 40)):
        # In turns, so that a busy spell slows both.
        bakes = goals_baked, constraints_baked, goals_baked, partial(constraints_baked, whole=True)
        rounds = [[bake(dancer(vertices)) for bake in bakes] for _ in range(2 if vertices else 3)]
        first, few, second, every = np.min(rounds, 0)
        own = min(first, second)
        beside = (
            f"nla.bake of the rig {every:.1f} s ({every / own:.0f}×; at least {times}×), "
            f"of 8 bones {few:.1f} s ({few / own:.0f}×)"
        )
        yield f"ik_bake, four limbs, {label}", f"{own:.2f} s", beside
    for solver in ("JACOBIAN", "PARTICLE"):
        for label, far in (("within reach", -0.7), ("beyond reach", -1.5)):
            own = min(goals_baked(dancer(far=far), solver=solver, chain_length=0) for _ in range(3))
            yield f"ik_bake, whole body, {solver}, {label}", f"{own:.2f} s", "at most 1"
    for solver in ("JACOBIAN", "PARTICLE", "CCD", "FABRIK"):
        cases = [(bones, joint) for joint in chains.JOINTS for bones in (2, 5, 10)]
        misses = (chains.solved(solver, *case, chains.reachable(*case, 1000))[1] for case in cases)
        worst = np.reshape([(each <= 1e-4).mean() for each in misses], (3, 3)).min(1)
        shares = ", ".join(
            f"{joint} {each:.1%}" for joint, each in zip(chains.JOINTS, worst, strict=True)
        )
        yield f"Targets reached, {solver}", shares, ""
