"""Adds the built-in character, with her rig, meshes and clips."""

from dataclasses import replace
from functools import cache

import bpy
import numpy as np
from bpy.types import Action, Context, Mesh, Object
from mathutils import Matrix

from ... import properties
from ...bridge.animation import key_writer, pose
from ...bridge.data import actions, buffers, meshes, objects
from ...bridge.scene import skin
from ...bridge.shading import materials
from ...solvers.body import surface
from ...solvers.mannequin import clips, costume, face, hair, hands, proportions
from ...solvers.mannequin.shapes import MeshPiece
from ...solvers.math.arrays import Floats, Ints, turned
from ..core import frame_ranges
from ..core.runner import Report
from . import auto_body

_PIECES = {
    "Hair": hair.piece,
    "Skirt": costume.skirt,
    "Face": face.piece,
    "Hands": hands.piece,
    "Outfit": costume.outfit,
}


def add(context: Context, height: float) -> Report:
    scale = height / proportions.HEIGHT
    pieces = _pieces()
    bones = [*proportions.bones(), *(bone for piece in pieces.values() for bone in piece.bones)]
    names = [bone.name for bone in bones]
    capsules = proportions.capsules(names)

    rig = objects.add(context, "Mannequin", bpy.data.armatures.new("Mannequin"))
    rig.location = context.scene.cursor.location
    rig.data.display_type = "STICK"  # type: ignore[union-attr]
    scaled = (replace(bone, head=bone.head * scale, tail=bone.tail * scale) for bone in bones)
    skin.add_bones(context, rig, scaled)
    paints = [materials.matte(f"Mannequin {name}", rgb) for name, rgb in costume.COLOURS.items()]

    def add_mesh(mesh: Mesh, colours: Ints, weights: Floats) -> Object:
        used, slots = np.unique(colours, return_inverse=True)
        for colour in used:
            mesh.materials.append(paints[colour])
        buffers.write(mesh.polygons, "material_index", slots, np.int32)
        mesh.transform(Matrix.Diagonal((scale, scale, scale, 1)))
        return skin.add_skin(context, rig, mesh, names, weights)

    points, quads = _body()
    mesh = meshes.new(f"{rig.name} Body", points, [quads])
    skin.cut(mesh, costume.SEAMS, snap=proportions.CELL / 20)
    colours = costume.body_colours(buffers.read(mesh.polygons, "center", 3))
    weights = auto_body.weights_of(mesh, capsules, len(names))
    add_mesh(mesh, colours, proportions.with_firm_toes(meshes.points(mesh), weights, names))
    for name, piece in pieces.items():
        used, corners = np.unique(piece.quads, return_inverse=True)
        mesh = meshes.new(f"{rig.name} {name}", piece.points[used], [corners.reshape(-1, 4)])
        colours = np.array([list(costume.COLOURS).index(colour) for colour in piece.colours])
        obj = add_mesh(mesh, colours, piece.weight_table(names)[used])
        if name == "Face":
            mesh.normals_split_custom_set_from_vertices(face.normals(piece.points[used]).tolist())
        _add_shape_keys(obj, {key: each[used] * scale for key, each in piece.shape_keys.items()})

    body = [*proportions.bones(), *pieces["Face"].bones, *pieces["Hands"].bones]
    skeleton = pose.skeleton(rig)
    rest = dict(zip(skeleton.names, skeleton.rest[:, :3, :3], strict=True))
    keyed = {bone.name: rest[bone.name] for bone in body if bone.deforms}
    made = [_clip(context, rig, name, keyed, scale) for name in clips.CLIPS]
    actions.assign(rig, made[0])
    for action in made:
        actions.stash(rig, action)
    properties.stamp(rig)
    return Report("Added '{}', with clips {}", rig.name, ", ".join(each.name for each in made))


@cache
def _pieces() -> dict[str, MeshPiece]:
    return {name: model() for name, model in _PIECES.items()}


@cache
def _body() -> tuple[Floats, Ints]:
    capsules = proportions.capsules([bone.name for bone in proportions.bones()])
    points, quads = surface.mesh(capsules, proportions.CELL)
    points[:, 2] = np.maximum(points[:, 2], 0)  # Flat soles.
    return points, quads


def _add_shape_keys(obj: Object, shapes: dict[str, Floats]) -> None:
    if shapes:
        obj.shape_key_add(name="Basis")
    for name, points in shapes.items():
        block = obj.shape_key_add(name=name, from_mix=False)
        block.value = 0
        buffers.write(block.data, "co", points)


def _clip(
    context: Context, rig: Object, name: str, rest: dict[str, Floats], scale: float
) -> Action:
    """An action that keys all the bones in `rest`, so that none keeps another clip's pose."""
    posing, seconds, is_cyclic = clips.CLIPS[name]
    count = max(round(seconds * frame_ranges.of(context.scene, 0, 0).fps), 2)
    acted = posing(np.linspace(0, 1, count + 1))
    channels = []
    for bone_name, axes in rest.items():
        bone = objects.pose_bones(rig)[bone_name]
        turn = np.broadcast_to(acted.turns.get(bone.name, np.eye(3)), (count + 1, 3, 3))
        channels.append(actions.rotation_channel(bone, axes.T @ turn @ axes))
        if bone.name == "hips":
            channels.append(actions.channel(bone, "location", turned(axes.T, acted.shift * scale)))

    action = bpy.data.actions.new(name)
    action.use_fake_user = True
    bag = actions.curves(action)
    key_writer.write(bag, 1 + np.arange(count + 1), channels)
    if is_cyclic:
        for curve in bag.fcurves:
            curve.modifiers.new("CYCLES")
    return action
