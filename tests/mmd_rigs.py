"""MMD models with the semi-standard bones, which MMD Tools sets up on a shared Miku."""

import addons
import bpy
import performers
import scenes
from mathutils import Vector

BONES = "下半身 頭 足{0}.{{}} ひざ{0}.{{}} 足首{0}.{{}} 腕.{{}} ひじ.{{}} 手首.{{}}"


def performer(rig):
    """With the leg bones that deform the skin."""
    hips, head, *limbs = BONES.format("D" * ("足D.L" in rig.pose.bones)).split()
    rows = [
        [bone.format(side) for bone in limb] for limb in (limbs[:3], limbs[3:]) for side in "LR"
    ]
    return performers.Performer(rig, hips, head, rows)


def _insert(bones, name, head, parent, children=()):
    """A bone without a tail of its own, which MMD Tools points upward."""
    bone = bones.new(name)
    bone.head, bone.tail, bone.parent = head, head + Vector((0, 0, 0.08)), bones.get(parent)
    for child in children:
        bones[child].parent = bone


def _insert_above(bones, name, head, *children):
    parent = bones[children[0]].parent
    _insert(bones, name, head, parent.name if parent else "", children)


def _add_bones(bones, cancel_offset):
    """Returns the additional rotations: for a bone, the one that it takes from, and how much."""
    if "全ての親" not in bones:
        roots = [bone.name for bone in bones if not bone.parent]
        _insert(bones, "全ての親", Vector(), "", roots)
    hips = (bones["足.L"].head + bones["足.R"].head) / 2
    _insert_above(
        bones, "グルーブ", bones["センター"].head + Vector((0, 0, 0.02)), "上半身", "下半身"
    )
    _insert_above(bones, "腰", hips + Vector((0, 0.03, 0.08)), "上半身", "下半身")
    if "上半身2" not in bones:
        above = [bone.name for bone in bones["上半身"].children]
        _insert(bones, "上半身2", bones["上半身"].center, "上半身", above)

    added = {}
    for side in "LR":
        thigh, shoulder, arm = (f"{name}.{side}" for name in ("足", "肩", "腕"))
        _insert_above(
            bones, f"腰キャンセル.{side}", bones[thigh].head + Vector(cancel_offset), thigh
        )
        _insert_above(bones, f"肩P.{side}", bones[shoulder].head, shoulder)
        _insert_above(bones, f"肩C.{side}", bones[arm].head, arm)
        added |= {f"腰キャンセル.{side}": ("腰", -1), f"肩C.{side}": (f"肩P.{side}", -1)}
        ankle = bones[f"足首.{side}"]
        _insert_above(bones, f"足IK親.{side}", ankle.head * Vector((1, 1, 0)), f"足ＩＫ.{side}")
        parent = f"腰キャンセル.{side}"
        for name in ("足", "ひざ", "足首"):
            _insert(bones, f"{name}D.{side}", bones[f"{name}.{side}"].head, parent)
            parent = f"{name}D.{side}"
            added[parent] = f"{name}.{side}", 1
        _insert(bones, f"足先EX.{side}", ankle.head.lerp(ankle.tail, 0.65), parent)
        bones[f"足先EX.{side}"].tail = bones[f"足先EX.{side}"].head + Vector((0, -0.06, 0))
        for number in (1, 2, 3):
            place = bones[f"ひじ.{side}"].head.lerp(bones[f"手首.{side}"].head, number / 4)
            _insert(bones, f"手捩{number}.{side}", place, f"ひじ.{side}")
            added[f"手捩{number}.{side}"] = f"手捩.{side}", number / 4
    return added


def add_rotations(rig, added):
    """Give bones additional rotations, as `_add_bones` returns them."""
    for number, bone in enumerate(rig.pose.bones):
        if bone.mmd_bone.bone_id < 0 and not bone.is_mmd_shadow_bone:
            bone.mmd_bone.bone_id, bone.mmd_bone.name_j = 1000 + number, bone.name
    for name, (leader, share) in added.items():
        settings = rig.pose.bones[name].mmd_bone
        settings.has_additional_rotation, settings.additional_transform_bone = True, leader
        settings.additional_transform_influence = share
    scenes.select(rig)
    bpy.ops.mmd_tools.apply_additional_transform()
    return scenes.select(rig)


def semi_standard(name=addons.MIKU, cancel_offset=(0, 0, 0)):
    """With the bones of `_add_bones`, of which the D bones take over the legs' skin.

    `cancel_offset` moves 腰キャンセル off the hip joint.
    """
    rig = addons.mmd_model(name)
    bpy.ops.object.mode_set(mode="EDIT")
    added = _add_bones(rig.data.edit_bones, cancel_offset)
    bpy.ops.object.mode_set(mode="OBJECT")
    for skin in rig.children:
        for double, (leader, share) in added.items():
            if share == 1 and leader in skin.vertex_groups:
                skin.vertex_groups[leader].name = double
    return add_rotations(rig, added)


def switch_leg_ik(rig, is_on):
    for name in ("足ＩＫ", "つま先ＩＫ"):
        for side in "LR":
            rig.pose.bones[f"{name}.{side}"].mmd_ik_toggle = is_on
    bpy.context.view_layer.update()


def opened(kind):
    """One of `MODELS` without its skin, in place of the present file."""

    def make():
        MODELS[kind]()
        bpy.data.batch_remove([each for each in bpy.data.objects if each.type == "MESH"])
        bpy.context.scene.render.fps = 24

    addons.enable("mmd_tools")
    scenes.opened(kind, make)
    return performer(scenes.select(next(each for each in bpy.data.objects if each.pose)))


def _dancing():
    """Ten seconds of the shared dance, in which she steps and turns."""
    rig = addons.mmd_dance(semi_standard())
    scenes.change(rig.animation_data.action, use_frame_range=True, frame_range=(400, 700))
    scenes.change(bpy.context.scene, frame_start=400, frame_end=700)


MODELS = {
    "miku": lambda: addons.mmd_model(addons.MIKU),
    "appearance miku": lambda: addons.mmd_model(addons.APPEARANCE_MIKU),
    "semi-standard": semi_standard,
    "semi-standard, off the joint": lambda: semi_standard(addons.APPEARANCE_MIKU, (0, 0.01, 0.03)),
    "dancing": _dancing,
}
