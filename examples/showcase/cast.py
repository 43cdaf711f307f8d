"""The two characters."""

from math import pi

import bpy
from mathutils import Vector

from . import stage
from .modelling import Model, flat

HEIGHT = 1.6
SUIT, SASH, SKIN, PUPIL = "52559c", "ffc53d", "ffdcc0", "20182e"
sakuga = bpy.ops.sakuga


def heroine(path):
    """The mannequin, or the character in a file: as tall as she is, and facing -Y."""
    if path is None:
        sakuga.mannequin_add()
    elif path.suffix.lower() == ".blend":
        _append(path)
    else:
        sakuga.character_import(filepath=str(path))
    rig = bpy.context.object
    if not stage.meshes_of(rig):
        sakuga.body_from_bones()

    corners = [
        obj.matrix_world @ Vector(at) for obj in stage.meshes_of(rig) for at in obj.bound_box
    ]
    heights = [corner.z for corner in corners]
    mount = stage.add("Mount")
    mount.scale = [HEIGHT / (max(heights) - min(heights)) if path else 1] * 3
    if (parts := body_parts(rig)) and parts["thigh.L"].x < parts["thigh.R"].x:
        mount.rotation_euler.z = pi
    stage.top_of(rig).parent = mount
    return rig


def _append(path):
    with bpy.data.libraries.load(str(path)) as (source, target):
        target.objects = source.objects
    for obj in target.objects:
        if obj.type not in ("CAMERA", "LIGHT"):
            bpy.context.scene.collection.objects.link(obj)
    rigs = [obj for obj in target.objects if obj.type == "ARMATURE"]
    if not rigs:
        raise SystemExit(f"'{path.name}' has no armature: choose a file with a skeleton")
    stage.select(max(rigs, key=lambda rig: len(rig.data.bones)))


def body_parts(rig):
    """Where each part of the humanoid map rests in the world. A creature has none."""
    stage.select(rig)
    try:
        sakuga.humanoid_find()
    except RuntimeError:
        return {}
    found = {part.name: part.bone for part in rig.sakuga.humanoid.parts if part.bone}
    return {
        name: rig.matrix_world @ rig.data.bones[bone].head_local for name, bone in found.items()
    }


def ninja(name, detail=1):
    """The mannequin's bones and clips, in a body that is made from the bones."""
    sakuga.mannequin_add()
    rig = bpy.context.object
    rig.name = name
    meshes = [obj.data for obj in rig.children]
    bpy.data.batch_remove([*rig.children, *meshes, *(m for mesh in meshes for m in mesh.materials)])
    for bone in rig.data.bones:
        bone.use_deform &= not bone.name.startswith(("hair", "skirt"))
    sakuga.body_from_bones()
    (body,) = rig.children
    body.data.materials.clear()
    body.data.materials.append(flat(SUIT))
    stage.select(body)
    body.modifiers.new("Padding", "DISPLACE").strength = 0.04
    body.modifiers.new("Fewer Faces", "DECIMATE").ratio = 0.08 * detail**2
    for modifier in ("Padding", "Fewer Faces"):
        bpy.ops.object.modifier_move_to_index(modifier=modifier, index=0)
        bpy.ops.object.modifier_apply(modifier=modifier)

    _wear(rig, "head", _hood(round(24 * detail)))
    sash = Model()
    sash.lathe([(0.135, 0.95, SASH), (0.135, 1.04, SASH)], scale=(1, 0.9, 1))
    _wear(rig, "hips", sash.finish("Sash"))
    return rig


def _hood(sides):
    """Its shape key Stunned brings a pair of blank, round eyes out from inside."""
    model = Model()
    model.ball((0, 0, 1.47), (0.2, 0.19, 0.185), SUIT, sides)
    model.ball((0, -0.075, 1.46), (0.165, 0.13, 0.07), SKIN, sides)
    model.lathe([(0.197, 1.52, SASH), (0.175, 1.575, SASH)], sides=sides, scale=(1, 0.96, 1))
    for side in (-1, 1):
        slant, flutter = (0, -0.5 * side, 0.3 * side), (0.4 * side, 0, -0.4 * side)
        model.ball((0.068 * side, -0.19, 1.465), (0.03, 0.012, 0.019), PUPIL, 8, turn=slant)
        model.ball((0.05 * side, 0.27, 1.56), (0.012, 0.12, 0.03), SASH, sides // 2, turn=flutter)
    hidden = len(model.points)
    for side in (-1, 1):
        model.ball((0.068 * side, -0.08, 1.47), (0.052, 0.04, 0.056), "ffffff", sides // 2)
        model.ball((0.075 * side, -0.118, 1.47), (0.011, 0.006, 0.011), PUPIL, sides // 4)
    hood = model.finish("Hood")
    hood.shape_key_add(name="Basis")
    stunned = hood.shape_key_add(name="Stunned")
    stunned.value = 0
    for point in stunned.data[hidden:]:
        point.co.y -= 0.11
    return hood


def _wear(rig, bone, obj):
    obj.parent = rig
    obj.vertex_groups.new(name=bone).add(range(len(obj.data.vertices)), 1, "REPLACE")
    obj.modifiers.new("Armature", "ARMATURE").object = rig
