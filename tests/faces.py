"""A figure with a small face, whose shape keys and gaze are read back from Blender."""

import bpy
import measure
import numpy as np
import rigs
import scenes
from mathutils import Vector

VRM = ("blink", "blinkLeft", "blinkRight", "aa", "ih", "ou", "ee", "oh", "happy", "angry")
LOOKS = ("lookLeft", "lookRight", "lookUp", "lookDown")
LEFT_LID, RIGHT_LID, MOUTH = range(3)
_LIDS = {"blink": [LEFT_LID, RIGHT_LID], "blinkLeft": [LEFT_LID], "blinkRight": [RIGHT_LID]}
_LIDS |= {"happy": _LIDS["blink"], "まばたき": _LIDS["blink"], "Squeeze": _LIDS["blink"]}


def figure(shapes=VRM, eyes=True, name="Figure", **transform):
    """Its mesh `<name> Face` has a vertex for each lid, and one that all other shape keys move."""
    rows = [row for row in rigs.body() if "Eye" not in row[0]]
    centre = np.add(next(row[1] for row in rows if row[0] == "Head"), (0, -0.06, 0.1))
    places = {"Eye_L": centre + (0.03, 0, 0), "Eye_R": centre - (0.03, 0, 0)}
    rows += [(bone, at, at + (0.01, 0.01, 0.02), "Head") for bone, at in places.items() if eyes]
    rig = scenes.rig(rows, name)
    add_face(rig, shapes, f"{name} Face", [*places.values(), centre - (0, 0, 0.06)])
    return scenes.select(scenes.change(rig, **transform))


def add_face(rig, shapes, name, points=((0.03, 0, 1.6), (-0.03, 0, 1.6), (0, 0, 1.5))):
    face = scenes.mesh(name, points, [(0, 1, 2)], parent=rig)
    face.modifiers.new("Armature", "ARMATURE").object = rig
    face.vertex_groups.new(name="Head").add(range(3), 1, "REPLACE")
    face.shape_key_add(name="Basis")
    for shape in shapes:
        block = face.shape_key_add(name=shape, from_mix=False)
        block.value = 0
        for vertex in _LIDS.get(shape, [MOUTH]):
            block.data[vertex].co.z -= 0.02
    scenes.select(rig)
    return face


def shapes(rig):
    """The Key of its face."""
    return bpy.data.objects[f"{rig.name} Face"].data.shape_keys


def key(rig, shape, values, interpolation="LINEAR"):
    scenes.key(shapes(rig).key_blocks[shape], "value", values, interpolation)
    return shapes(rig).animation_data.action


def nod(rig, last=24):
    turns = {1: (1, 0, 0, 0), last: (1, 0.1, 0, 0)}
    scenes.key(rig.pose.bones["Spine"], "rotation_quaternion", turns)
    return rig


def values(owner, *names, frames=None):
    """The shape keys' values on each frame, of a figure or a Key. (frames,) for a single name."""
    blocks = (shapes(owner) if isinstance(owner, bpy.types.Object) else owner).key_blocks
    scene = bpy.context.scene
    frames = frames or range(scene.frame_start, scene.frame_end + 1)
    found = measure.over(frames, lambda: [blocks[name].value for name in names])
    return found if names[1:] else found[:, 0]


def facing(rig, bone, forward=(0, -1, 0)):
    """Where, in the world, the bone now takes the direction in which the rig faces at rest."""
    posed = rig.pose.bones[bone]
    turn = posed.matrix.to_3x3() @ posed.bone.matrix_local.to_3x3().inverted()
    return np.array(rig.matrix_world.to_3x3() @ turn @ Vector(forward))


def miss(rig, bone, target):
    """The degrees by which the bone's gaze passes the object."""
    toward = np.array(target.matrix_world.translation) - measure.head(rig, bone)
    return measure.degrees(facing(rig, bone), toward)


def yaw(rig, bone):
    x, y, _ = facing(rig, bone)
    return np.degrees(np.arctan2(x, -y))


def retarget(source, rig, **arguments):
    scenes.select(rig)
    bpy.ops.sakuga.retarget(source=source.name, contacts=False, **arguments)
    return rig.animation_data.action
