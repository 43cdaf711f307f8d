"""Cheap characters for crowds, whose strides are known, and readers of what a crowd shows."""

import bpy
import measure
import numpy as np
import scenes

WALK, RUN = 1.2, 2.4
"""Strides: of a walk of 24 frames, and of a run of 16."""
BODY, LEFT, RIGHT, HAND = 0, 4, 8, 12
"""The first vertex of each of the stepper's parts."""
_TETRA = [(0, 1, 2), (0, 2, 3), (0, 3, 1), (1, 3, 2)]


def dart():
    """A character half a unit long that points along -Y."""
    points = [(0, -0.3, 0.1), (0.15, 0.2, 0), (-0.15, 0.2, 0), (0, 0.2, 0.2)]
    return scenes.mesh("Dart", points, _TETRA)


def _foot(phase, stride, duty, lurch):
    """Back at the body's speed while it is down, and then forward through the air."""
    air = np.clip((phase - duty) / (1 - duty), 0, 1)
    phase += lurch * np.sin(4 * np.pi * phase)
    return 0, stride * (phase - duty / 2 - air * air * (3 - 2 * air)), 0.2 * np.sin(np.pi * air)


def clip(rig, name, frames, **bones):
    rig.animation_data_create().action = None
    for bone, place in bones.items():
        places = {1 + frame: place(frame / frames) for frame in range(frames + 1)}
        scenes.key(rig.pose.bones[bone.replace("_", ".")], "location", places)
        rig.pose.bones[bone.replace("_", ".")].location = (0, 0, 0)
    action = rig.animation_data.action
    action.name, action.use_fake_user = name, True


def stepper(travels=False, lurch=0, **transform):
    """Two feet, a body and a hand. Its Cheer lifts the hand by 1; its Run bends the body by 0.3.

    With `lurch`, its feet go back unevenly, by that part of a stride.
    """
    heads = {
        "body": (0, 0, 0.8),
        "foot.L": (0.15, 0, 0),
        "foot.R": (-0.15, 0, 0),
        "hand": (0, 0, 1),
    }
    rows = [("root", (0, 0, 0), (0, 0.1, 0), None)]
    rows += [(name, head, np.add(head, (0, 0.1, 0)), "root") for name, head in heads.items()]
    rig = scenes.rig(rows, "Stepper")
    shape = np.array([(0, -1, 0), (1, 1, 0), (-1, 1, 0), (0, 0, 1)])
    sizes = (0.2, 0.2, 0.9), 0.05, 0.05, 0.05
    points = np.vstack(
        [head + shape * size for head, size in zip(heads.values(), sizes, strict=True)]
    )
    faces = [np.add(face, 4 * part).tolist() for part in range(4) for face in _TETRA]
    skin = scenes.mesh("Skin", points, faces, parent=rig)
    for part, name in enumerate(heads):
        skin.vertex_groups.new(name=name).add(range(4 * part, 4 * part + 4), 1, "ADD")
    skin.modifiers.new("Armature", "ARMATURE").object = rig

    clip(rig, "Cheer", 24, hand=lambda _: (0, 0, 1))
    clip(rig, "Idle", 48, body=lambda phase: (0.02 * np.sin(2 * np.pi * phase), 0, 0))
    for name, frames, stride, duty, late, bend in (
        ("Run", 16, RUN, 0.375, 0.5, -0.3),
        ("Walk", 24, WALK, 0.625, 0, 0),
    ):
        clip(
            rig,
            name,
            frames,
            root=lambda phase, way=stride * travels: (0, -way * phase, 0),
            body=lambda _, bend=bend: (0, 0, bend),
            foot_L=lambda phase, a=stride, b=duty, c=late: _foot((phase + c) % 1, a, b, lurch),
            foot_R=lambda phase, a=stride, b=duty, c=late: _foot(
                (phase + c + 0.5) % 1, a, b, lurch
            ),
        )
    return scenes.select(scenes.change(rig, **transform))


REACH, IMPACT = 0.95, 0.5
"""How far ahead of its origin the fighter's hand gets, and after how many seconds."""


def fighter(names=("Attack", "Hit", "Death"), **transform):
    """A stepper that thrusts its hand, ducks by 0.2 when hit, and ends with its body 1 behind."""
    rig = stepper(**transform)
    attack, hit, death = names
    clip(rig, attack, 24, hand=lambda phase: (0, -0.9 * (1 - abs(2 * phase - 1)), 0))
    clip(rig, hit, 12, body=lambda phase: (0, 0, -0.2 * np.sin(np.pi * phase)))
    clip(rig, death, 18, body=lambda phase: (0, phase, -0.8 * phase))
    scenes.play(rig, "Walk")
    return rig


def add(**arguments):
    """A crowd of the active character, and its settings."""
    bpy.ops.sakuga.crowd_add(**arguments)
    return bpy.context.object, bpy.context.object.sakuga.crowd


def go_straight(settings):
    plain = ("wander", "cohesion", "alignment", "separation", "speed_variety")
    scenes.change(settings, use_bounds=False, **dict.fromkeys(plain, 0))


def shapes(crowd):
    """Each agent's vertices in the world."""
    found = []
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        if each.is_instance and each.parent.original == crowd:
            points = np.empty((len(each.object.data.vertices), 3), np.float32)
            each.object.data.vertices.foreach_get("co", points.ravel())
            matrix = np.array(each.matrix_world)
            found.append(points @ matrix[:3, :3].T + matrix[:3, 3])
    return found


def played(crowd, frames):
    return measure.over(frames, lambda: shapes(crowd))


def places(crowd, frames):
    return measure.over(frames, lambda: measure.agents(crowd))[..., :3, 3]


def radii(crowd):
    """Each agent's Body Radius, from the width at which it is shown."""
    return crowd.sakuga.crowd.radius * measure.norm(measure.agents(crowd)[:, :3, 0])


def slide(foot, floor=1e-3):
    """The farthest that a point (frames, 3) moves in any one time on the ground."""
    down = np.flatnonzero(foot[:, 2] < foot[:, 2].min() + floor)
    plants = np.split(down, np.flatnonzero(np.diff(down) > 1) + 1)
    assert max(map(len, plants)) > 2
    return max(measure.norm(np.ptp(foot[plant, :2], axis=0)) for plant in plants)


def collection(*objects):
    made = bpy.data.collections.new("Set")
    for obj in objects:
        made.objects.link(obj)
    return made


def hills(side=20, cuts=21):
    x, y = np.meshgrid(*2 * [np.linspace(-side, side, cuts)], indexing="ij")
    corner = np.arange(x.size).reshape(x.shape)[:-1, :-1].ravel()
    quads = corner[:, None] + (0, cuts, cuts + 1, 1)
    points = np.dstack([x, y, 1.5 * np.sin(x / 4) * np.cos(y / 5)]).reshape(-1, 3)
    return scenes.mesh("Hills", points, quads.tolist())
