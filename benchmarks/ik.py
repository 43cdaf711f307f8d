"""One limb over 2,000 frames, beside an IK constraint and `nla.bake`."""

import bpy
import scenes
from common import fresh, seconds

FRAMES = 2000


def scene():
    fresh(FRAMES)
    bpy.ops.sakuga.mannequin_add()
    rig = bpy.context.object
    scenes.play(rig, "Walk")
    scenes.key(scenes.add("Target"), "location", {1: (0.3, -0.2, 1.1), FRAMES: (0.1, -0.3, 1.3)})
    return scenes.select(rig)


def run():
    rig = scene()
    scenes.change(
        rig.pose.bones["forearm.L"].constraints.new("IK"),
        target=bpy.data.objects["Target"],
        chain_count=2,
    )
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.pose.select_all(action="DESELECT")
    bpy.ops.object.select_pattern(pattern="*arm.L")
    peer = seconds(
        lambda: bpy.ops.nla.bake(frame_end=FRAMES, visual_keying=True, bake_types={"POSE"}), 1
    )
    for solver in ("TWO_BONE", "CCD", "FABRIK"):
        scene()
        own = seconds(
            lambda solver=solver: bpy.ops.sakuga.ik_bake(
                bone="hand.L", target="Target", solver=solver
            )
        )
        yield f"ik_bake, {solver}", f"{own:.2f} s", f"nla.bake {peer:.2f} s"
