"""The two characters."""

from math import pi

import bpy
import numpy as np
from mathutils import Matrix

from . import stage
from .modelling import Model, flat
from .poses import FINGERS

import bmesh  # isort: skip  # There only once bpy is imported.

HEIGHT = 1.6
SUIT, WRAP, SASH, SKIN, PUPIL = "52559c", "d5d3ee", "ffc53d", "ffdcc0", "20182e"
sakuga = bpy.ops.sakuga


def heroine(path):
    """The mannequin, or the character in a file: as tall as she is, and facing -Y."""
    if path is None:
        _mannequin()
    elif path.suffix.lower() == ".blend":
        _append(path)
    else:
        sakuga.character_import(filepath=str(path))
    rig = bpy.context.object
    if not stage.meshes_of(rig):
        sakuga.body_from_bones()

    _, length, height = np.ptp(stage.vertices(rig), axis=0)
    parts, mount = body_parts(rig), stage.add("Mount")
    if path:
        mount.scale = [HEIGHT / (height if parts else max(length, height))] * 3
    if parts and parts["thigh.L"].x < parts["thigh.R"].x:
        mount.rotation_euler.z = pi
    stage.top_of(rig).parent = mount
    return rig


def _mannequin():
    """All share the clips of the first."""
    known = set(bpy.data.actions)
    sakuga.mannequin_add()
    for clip in set(bpy.data.actions) - known:
        if (first := bpy.data.actions[clip.name.partition(".")[0]]) != clip:
            clip.user_remap(first)
            bpy.data.actions.remove(clip)
    return bpy.context.object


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


def skeleton(name):
    """The mannequin's bones and clips alone."""
    rig = _mannequin()
    rig.name = name
    meshes = [obj.data for obj in rig.children]
    paints = {material for mesh in meshes for material in mesh.materials}
    bpy.data.batch_remove([*rig.children, *meshes, *paints])
    return rig


def ninja(name, detail=1):
    """A body that is made from the mannequin's bones."""
    rig = skeleton(name)
    for bone in rig.data.bones:
        is_detail = bone.name.startswith(("hair", "skirt", "eye", *FINGERS))
        bone.use_deform &= not is_detail
    sakuga.body_from_bones()
    (body,) = rig.children
    stage.select(body)
    body.modifiers.new("Smooth", "SMOOTH").iterations = 12
    body.modifiers.new("Padding", "DISPLACE").strength = 0.044
    body.modifiers.new("Fewer Faces", "DECIMATE").ratio = 0.12 * detail**3
    for modifier in ("Smooth", "Padding", "Fewer Faces"):
        bpy.ops.object.modifier_move_to_index(modifier=modifier, index=0)
        bpy.ops.object.modifier_apply(modifier=modifier)
    _dress(body.data)

    _wear(rig, "head", _hood(round(24 * detail)))
    sash = Model()
    sash.lathe([(0.135, 0.95, SASH), (0.135, 1.04, SASH)], scale=(1, 0.9, 1))
    _wear(rig, "hips", sash.finish("Sash"))
    return rig


def _dress(mesh):
    """A suit with bare hands, and wraps that are cut into its forearms and shins."""
    cuff, wrist, calf, ankle = 0.37, 0.46, 0.33, 0.12
    cuts = [(0, side * x) for x in (cuff, wrist) for side in (-1, 1)] + [(2, calf), (2, ankle)]
    skin = bmesh.new()
    skin.from_mesh(mesh)
    for axis, at in cuts:
        normal = Matrix.Identity(3)[axis]
        everything = [*skin.verts, *skin.edges, *skin.faces]
        bmesh.ops.bisect_plane(skin, geom=everything, plane_co=at * normal, plane_no=normal)
    for face in skin.faces:
        x, _, z = face.calc_center_median()
        face.material_index = 2 if abs(x) > wrist else int(abs(x) > cuff or ankle < z < calf)
    mesh.materials.clear()
    for colour in (SUIT, WRAP, SKIN):
        mesh.materials.append(flat(colour))
    skin.to_mesh(mesh)
    skin.free()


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
