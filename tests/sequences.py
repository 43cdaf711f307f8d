"""Sequences, paths and grounds for the tests, and what Blender shows of a baked one."""

from itertools import pairwise
from typing import NamedTuple

import bpy
import measure
import numpy as np
import scenes
import walkers
from mathutils.bvhtree import BVHTree

sakuga = bpy.ops.sakuga
STORY = (("Walk", 3), ("Run", 2), ("Idle", 1.5), ("Bow", 0))
WINDING = [(0, 0), (0, -3), (3, -5), (6, -3), (9, -6), (9, -14)]
MANNEQUIN = [[name.format(side) for name in walkers.MANNEQUIN] for side in "LR"]
_LIMBS = ("shoulder", "upper_arm", "forearm", "hand", "index_1", "thigh", "shin", "foot", "toe")
JOINTS = ["hips", "spine", "chest", "neck", "head", *(f"{a}.{b}" for a in _LIMBS for b in "LR")]
CALM = (
    (("thumb", "index", "middle", "ring", "little"), 90),
    (("thigh", "shin", "foot", "toe"), 270),
)
"""Degrees a second for a finger, and for a leg that takes a step. Any other joint has 45."""
RISER, TREAD = 0.17, 0.28


def mannequin():
    """Without her meshes."""
    scenes.opened("bare mannequin", lambda: walkers.bare(scenes.mannequin()))
    return scenes.select(bpy.data.objects["Mannequin"])


def curve(points, kind="NURBS", name="Path", closed=False):
    data = bpy.data.curves.new(name, "CURVE")
    data.dimensions = "3D"
    spline = data.splines.new(kind)
    spline.points.add(len(points) - 1)
    for point, place in zip(spline.points, points, strict=True):
        point.co = (*(*place, 0)[:3], 1)
    spline.use_endpoint_u, spline.use_cyclic_u, spline.order_u = not closed, closed, 4
    return scenes.add(name, data)


def ground(profile, name="Ground"):
    """A strip along Y, through the (y, z) points."""
    points = [(x, y, z) for y, z in profile for x in (-3, 3)]
    faces = [(n, n + 2, n + 3, n + 1) for n in range(0, len(points) - 2, 2)]
    return scenes.mesh(name, points, faces)


def stairs(count=6, start=-1.2):
    """Up a flight, over a landing and down another."""
    profile, y, z = [(3, 0)], start, 0
    for way in (1, -1):
        for _ in range(count):
            profile += [(y, z), (y, z + way * RISER)]
            y, z = y - TREAD, z + way * RISER
        y -= 1
    return ground([*profile, (-40, 0)])


def listed(rig, clips):
    scenes.select(rig).sakuga.sequence.clips.clear()
    for name, seconds in clips:
        sakuga.sequence_add(action=name, seconds=seconds)
    return rig


def baked(rig, clips=STORY, **arguments):
    listed(rig, clips)
    sakuga.sequence_bake(**arguments)
    return rig.animation_data.action


def frames_of(action):
    first, last = action.frame_range
    return range(round(first), round(last) + 1)


def starts(action):
    return [marker.frame for marker in action.pose_markers]


class Shown(NamedTuple):
    legs: np.ndarray
    """(frames, legs, hip knee ankle ball, 3) in the world."""
    turns: np.ndarray
    """(frames - 1, bones): the degrees that each turns against its parent."""

    @property
    def pelvis(self):
        return self.legs[:, :, 0].mean(1)

    @property
    def facing(self):
        return np.cross(self.legs[:, 0, 0] - self.legs[:, 1, 0], (0, 0, 1))


def shown(rig, legs=MANNEQUIN, bones=None):
    """What Blender plays of the rig's action."""
    posed = [rig.pose.bones[name] for name in bones or JOINTS]
    joints, rotations = [], []
    for frame in frames_of(rig.animation_data.action):
        measure.at(frame)
        joints.append([[measure.head(rig, name) for name in leg] for leg in legs])
        local = (b.parent.matrix.inverted() @ b.matrix if b.parent else b.matrix for b in posed)
        rotations.append([each.to_quaternion() for each in local])
    rotations = np.array(rotations)
    cosines = np.abs((rotations[1:] * rotations[:-1]).sum(2)).clip(max=1)
    return Shown(np.array(joints), np.degrees(2 * np.arccos(cosines)))


def largest_turns(rig, name, **arguments):
    """Of each bone, in a clip of its own. The rig then plays what it did."""
    playing = rig.animation_data.action.name
    scenes.play(rig, name)
    largest = shown(rig, **arguments).turns.max(0)
    scenes.play(rig, playing)
    return largest


def join_turns(rig, clips, **arguments):
    """(2, joins, bones): the largest turns in each join, and those in its two clips.

    A join is taken to reach half way to the next one.
    """
    action, turns = rig.animation_data.action, shown(rig, **arguments).turns
    own = {name: largest_turns(rig, name, **arguments) for name in dict(clips)}
    edges = [(a + b) // 2 for a, b in pairwise([*starts(action), len(turns)])]
    joins = [turns[first:last].max(0) for first, last in pairwise(edges)]
    return np.array([joins, [np.maximum(own[a], own[b]) for (a, _), (b, _) in pairwise(clips)]])


def join_ratios(rig, clips, **arguments):
    """For each join, its largest turn as a multiple of the largest in its two clips."""
    return np.divide(*join_turns(rig, clips, **arguments).max(2))


def joint_ratios(turns, roles):
    """(joins, bones): `join_turns` as multiples of each joint's own in the clips.

    One that is nearly still in them has to move, so it counts as turning at least at a calm speed.
    """
    calm = [next((v for words, v in CALM if role.startswith(words)), 45) for role in roles]
    return turns[0] / np.maximum(turns[1], np.divide(calm, 1.2 * bpy.context.scene.render.fps))


def heights_of(obj, points):
    """Of the mesh under the points (..., 3)."""
    tree = BVHTree.FromPolygons(measure.vertices(obj), [f.vertices for f in obj.data.polygons])
    hits = [tree.ray_cast((x, y, 999), (0, 0, -1))[0].z for x, y, _ in points.reshape(-1, 3)]
    return np.reshape(hits, points.shape[:-1])


def runs(flags):
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return list(map(slice, edges[::2], edges[1::2]))


def footprints(balls, heights, low=0.004):
    """The tracks of the balls (frames, legs, 3) for as long as each is within `low` of the ground.

    `heights` are above where it is when the foot lies flat.
    """
    return [balls[run, leg] for leg in (0, 1) for run in runs(heights[:, leg] < low)]


def slide(prints):
    return max(walkers.wander(track[:, :2]) for track in prints)


def line_of(path, spacing=0.01):
    """Blender's own tessellation of the curve in the world, finely divided."""
    data = path.evaluated_get(bpy.context.evaluated_depsgraph_get()).to_mesh()
    points = np.array([path.matrix_world @ vertex.co for vertex in data.vertices])
    if path.data.splines[0].use_cyclic_u:
        points = np.vstack([points, points[0]])
    counts = (measure.norm(np.diff(points, axis=0)) / spacing).astype(int) + 1
    pieces = zip(pairwise(points), counts, strict=True)
    return np.concatenate([np.linspace(*ends, count, False) for ends, count in pieces])


def beside(line, points):
    """Seen from above: each point's distance from the line, and the line's direction there."""
    distances = measure.norm(points[:, None, :2] - line[:, :2])
    return distances.min(1), np.gradient(line, axis=0)[distances.argmin(1)] * (1, 1, 0)
