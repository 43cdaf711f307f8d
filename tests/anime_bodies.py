"""The shared anime characters without their skins, with their limbs named."""

from dataclasses import replace

import addons
import bpy
import mmd_rigs
import performers
import scenes

FILES = {
    "unity-chan": "unitychan/Models/unitychan.fbx",
    "chibi": "sd_unitychan/Utc_sum_humanoid.fbx",
}
KINDS = ("miku", "appearance miku", "semi-standard", *FILES, "godette")


def unity_performer(rig):
    plain = performers.performer(rig, "walk")
    limbs = [[f"Character1_{name}" for name in limb] for limb in plain.limbs]
    return performers.Performer(rig, "Character1_Hips", "Character1_Head", limbs)


def opened(kind):
    """In place of the present file. Godette comes through the VRM add-on."""
    if kind in mmd_rigs.MODELS:
        return mmd_rigs.opened(kind)

    def make():
        if kind == "godette":
            addons.vrm_model("godette.vrm")
        else:
            bpy.ops.wm.fbx_import(filepath=scenes.asset(FILES[kind]))
        bpy.data.batch_remove([each for each in bpy.data.objects if each.type == "MESH"])
        bpy.context.scene.render.fps = 24

    scenes.opened(f"bare {kind}", make)
    rig = scenes.select(next(each for each in bpy.data.objects if each.pose))
    if kind == "godette":
        return replace(performers.performer(rig, kind), facing=0)
    return unity_performer(rig)
