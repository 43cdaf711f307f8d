"""Rigs that are posed through controls."""

import bpy
import rigs
import scenes


def _generate():
    bpy.ops.preferences.addon_enable(module="rigify")
    bpy.ops.object.armature_human_metarig_add()
    metarig = bpy.context.object
    bpy.ops.pose.rigify_generate()
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.data.objects.remove(metarig)
    bpy.ops.preferences.addon_disable(module="rigify")


def rigify(limbs="IK", stretch=False):
    """Rigify's human, with all limbs in `IK`, `FK`, or IK with a `POLE`."""
    scenes.opened("rigify", _generate)
    rig = bpy.data.objects["rig"]
    for bone in rig.pose.bones:
        if "IK_FK" in bone:
            bone["IK_FK"], bone["pole_vector"] = float(limbs == "FK"), limbs == "POLE"
        if not stretch:
            bone.ik_stretch = 0
    rig.update_tag()
    return scenes.select(rig)


def constrain(rig, bone, kind, subtarget, **values):
    constraint = rig.pose.bones[bone].constraints.new(kind)
    return scenes.change(constraint, **{"target": rig, "subtarget": subtarget, **values})


def home_made(**transform):
    """A bare figure with IK legs as people rig them by hand, under names that say nothing.

    Each foot copies the rotation of a control at its heel, which a Child Of ties to the floor.
    """
    rows, helpers = rigs.body(), [("floor", (0, 0, 0), (0, 0.3, 0), None)]
    for side, x in (("L", 0.08), ("R", -0.08)):
        helpers += [
            (f"a{side}", (x, 0.05, 0), (x, -0.15, 0), None),
            (f"b{side}", (x, 0, 0.07), (x, -0.13, 0.02), f"a{side}"),
            (f"c{side}", (x, -0.5, 0.48), (x, -0.6, 0.48), "floor"),
        ]
    rig = scenes.rig(rows + helpers, **transform)
    for name, *_ in helpers:
        rig.data.bones[name].use_deform = False
    spaces = {"owner_space": "POSE", "target_space": "POSE"}
    for side in "LR":
        scenes.change(
            rig.pose.bones[f"b{side}"], lock_location=[True] * 3, lock_rotation=[True] * 3
        )
        constrain(rig, f"a{side}", "CHILD_OF", "floor")
        pole = {"pole_target": rig, "pole_subtarget": f"c{side}", "pole_angle": -1.5708}
        constrain(rig, f"{side}_Leg1", "IK", f"b{side}", chain_count=2, **pole)
        constrain(rig, f"{side}_Leg2", "COPY_ROTATION", f"b{side}", **spaces)
    rig.pose.bones["floor"].location = (0.01, 0.02, 0.05)
    return scenes.select(rig)
