"""Real characters in a real dance, and the physics that came with each."""

import addons
import bpy
import scenes

CHARACTERS = {
    "Miku v2": addons.MIKU,
    "Appearance Miku": addons.APPEARANCE_MIKU,
    "Godette": "godette.vrm",
    "Unity-chan": "unitychan/Models/unitychan.fbx",
    "SD Unity-chan": "sd_unitychan/Utc_sum_humanoid.fbx",
}
LAST_FRAME = 2810


def dancer(name, first=1, last=LAST_FRAME):
    """Import the character as her users do, and give her the dance. Returns her rig."""
    path, scene = CHARACTERS[name], bpy.context.scene
    is_mmd = path.endswith((".pmd", ".pmx"))
    rig = source = addons.mmd_dance(addons.mmd_model(path if is_mmd else addons.MIKU))
    scene.frame_start, scene.frame_end, scene.render.fps = first, last, 30
    if not is_mmd:
        if path.endswith(".vrm"):
            rig = addons.vrm_model(path)
        else:
            bpy.ops.sakuga.character_import(filepath=scenes.asset(path))
            rig = bpy.context.object
        bpy.ops.sakuga.retarget(source=source.name)
        bpy.data.batch_remove([source.parent, *source.parent.children_recursive])
    return scenes.select(rig)


def use_own_physics(rig):
    """Switch on the physics that the model came with. Returns whose it is, or "" if there is none.

    The frames must then be played in order.
    """
    scene = bpy.context.scene
    scene.frame_set(scene.frame_start)
    if getattr(rig.parent, "mmd_type", "") == "ROOT":
        scenes.select(rig.parent)
        bpy.ops.mmd_tools.build_rig()
        world = scene.rigidbody_world
        world.enabled = True
        world.point_cache.frame_start = scene.frame_start
        world.point_cache.frame_end = scene.frame_end
        return "MMD Tools"
    vrm = getattr(rig.data, "vrm_addon_extension", None)
    if vrm and vrm.vrm0.secondary_animation.bone_groups:
        vrm.spec_version = "1.0"  # The add-on plays only the springs of this version.
    if vrm and vrm.spring_bone1.springs:
        vrm.spring_bone1.enable_animation = True
        return "VRM add-on"
    return ""
