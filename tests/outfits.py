"""Clothes and hair that are hard for sway, to put on the mannequin."""

from math import pi, radians

import bpy
import numpy as np
import scenes
from mathutils import Quaternion


def undress(rig, *parts):
    """Delete the mannequin's "Skirt" or "Hair", with its bones."""
    scenes.select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in list(rig.data.edit_bones):
        if bone.name.startswith(tuple(part.lower() for part in parts)):
            rig.data.edit_bones.remove(bone)
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.data.batch_remove([bpy.data.objects[f"{rig.name} {part}"] for part in parts])


def surface(name, grid, rig, weights, closed=False):
    """A mesh of quads over `grid` (columns, rows, 3). `weights` has (columns, rows) by bone."""
    index = np.arange(grid[..., 0].size).reshape(grid.shape[:2])
    index = np.vstack([index, index[:1]]) if closed else index
    quads = np.stack([index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]], -1)
    obj = scenes.mesh(name, grid.reshape(-1, 3).tolist(), quads.reshape(-1, 4).tolist(), parent=rig)
    for bone, table in weights.items():
        group = obj.vertex_groups.new(name=bone)
        for vertex, weight in enumerate(np.broadcast_to(table, grid.shape[:2]).ravel().tolist()):
            if weight > 0:
                group.add([vertex], weight, "REPLACE")
    obj.modifiers.new("Armature", "ARMATURE").object = rig
    return obj


def _down_a_chain(rows, bones):
    """(1 + bones, rows), the weights of a chain's parent and its bones from top to bottom."""
    centres = np.linspace(0, bones, rows) + 0.5
    past = np.clip(centres - np.arange(bones)[:, None], 0, 1)
    past[0] = np.clip(2 * centres - 1, 0, 1)
    return -np.diff(past, axis=0, prepend=1, append=0)


def slit_skirt(rig, chains=12, bones=6):
    """An ankle-length pencil skirt, open down the left side. Returns its mesh."""

    def ring(columns, rows):
        angles = np.linspace(0.06, 2 * pi - 0.06, columns)[:, None]
        heights = np.linspace(0.99, 0.2, rows)
        wide, deep = (
            np.interp(-heights, (-0.99, -0.87), ends) for ends in ((0.115, 0.16), (0.09, 0.105))
        )
        points = wide * np.cos(angles), deep * np.sin(angles), heights
        return np.stack(np.broadcast_arrays(*points), -1)

    undress(rig, "Skirt")
    joints, grid = ring(chains, bones + 1), ring(3 * chains - 2, 4 * bones + 1)
    rows = (scenes.chain(f"skirt_{n:02}_", each.tolist(), "hips") for n, each in enumerate(joints))
    scenes.add_bones(rig, [row for chain in rows for row in chain])
    beside = np.clip(1 - np.abs(np.arange(len(grid)) / 3 - np.arange(chains)[:, None]), 0, 1)
    top, *down = _down_a_chain(grid.shape[1], bones)
    weights = {
        f"skirt_{chain:02}_{bone}": np.outer(beside[chain], down[bone])
        for chain in range(chains)
        for bone in range(bones)
    }
    return surface("Slit Skirt", grid, rig, {"hips": top, **weights})


def panels(rig, bones=5):
    """A skirt with a slit on both sides: a panel in front and one behind, with one chain each."""
    undress(rig, "Skirt")
    across, heights = np.linspace(-1, 1, 11)[:, None], np.linspace(0.99, 0.25, 4 * bones + 1)
    top, *down = _down_a_chain(len(heights), bones)
    made = []
    for name, side in (("skirt_front_", -1), ("skirt_back_", 1)):
        depth = side * np.interp(-heights, (-0.99, -0.87), (0.09, 0.105)) * (1 - 0.2 * across**2)
        grid = np.stack(np.broadcast_arrays(0.11 * across, depth, heights), -1)
        scenes.add_bones(rig, scenes.chain(name, grid[5, ::4].tolist(), "hips"))
        weights = {f"{name}{bone}": each for bone, each in enumerate(down)}
        made.append(surface("Panel", grid, rig, {"hips": top, **weights}))
    scenes.select(*made)
    bpy.ops.object.join()
    return bpy.context.object


def lock(rig, parent, joints, wide=0.06, thick=0.02, name="hair_lock_"):
    """A chain through `joints`, in a tube that is `wide` along X and `thick` along Y."""
    bones = len(joints) - 1
    scenes.add_bones(rig, scenes.chain(name, joints, parent))
    down, around = np.linspace(0, bones, 4 * bones + 1), np.linspace(0, 2 * pi, 12, endpoint=False)
    axis = np.stack([np.interp(down, range(bones + 1), each) for each in np.transpose(joints)], -1)
    section = np.c_[wide * np.cos(around), thick * np.sin(around), 0 * around]
    top, *below = _down_a_chain(len(down), bones)
    weights = {parent: top} | {f"{name}{bone}": each for bone, each in enumerate(below)}
    return surface("Lock", axis + section[:, None], rig, weights, closed=True)


PONYTAIL = [
    (0, y, z) for y, z in ((0.17, 1.5), (0.19, 1.35), (0.19, 1.2), (0.19, 1.05), (0.19, 0.9))
]


def wig(rig, bone="head"):
    """A thick ponytail on an armature of its own, parented to the mannequin's bone."""
    undress(rig, "Hair")
    worn = scenes.rig([("base", (0, 0, 1.45), (0, 0.1, 1.5), None)], "Wig")
    lock(worn, "base", PONYTAIL, thick=0.04)
    scenes.change(worn, parent=rig, parent_type="BONE", parent_bone=bone)
    head = rig.data.bones[bone]
    tail = head.matrix_local.copy()
    tail.translation = head.tail_local
    worn.matrix_parent_inverse = tail.inverted()
    return scenes.select(worn)


def cloth_cape(rig):
    """A cape of 540 faces from the shoulders to the knees, set up as cloth but not baked."""
    across, down = np.linspace(-1, 1, 19)[:, None], np.linspace(0, 1, 31)
    behind = 0.075 + 0.16 * down - 0.04 * across**2
    points = across * (0.15 + 0.15 * down), behind, 1.26 - 0.8 * down
    grid = np.stack(np.broadcast_arrays(*points), -1)
    cape = surface("Cape", grid, rig, {"chest": 1, "Pin": down == 0})
    scenes.select(cape)
    bpy.ops.sakuga.cloth_setup()
    return cape


def turn(rig, bone, degrees, axis=(1, 0, 0)):
    """Key the bone's angle about one of its own axes. `degrees` is by frame."""
    turns = {frame: Quaternion(axis, radians(angle)) for frame, angle in degrees.items()}
    scenes.key(rig.pose.bones[bone], "rotation_quaternion", turns, "BEZIER")


def stand(rig):
    rig.animation_data_create().action = None
    for bone in rig.pose.bones:
        bone.matrix_basis.identity()


def sit(rig, start=4, end=24):
    stand(rig)
    for side in "LR":
        turn(rig, f"thigh.{side}", {start: 0, end: 90})
        turn(rig, f"shin.{side}", {start: 0, end: -90})
    scenes.key(rig, "location", {start: (0, 0, 0), end: (0, 0.38, -0.4)}, "BEZIER")
