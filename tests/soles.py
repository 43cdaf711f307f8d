"""What the skinned soles of a character do on the ground, as Blender shows them."""

import bpy
import measure
import numpy as np
from mathutils.bvhtree import BVHTree
from sequences import frames_of, runs

ON_THE_GROUND = 0.006
"""Metres."""


def vertices_of(rig, feet, low=0.05, most=120):
    """For each of the bones, up to about `most` vertices by mesh that are low and nearest to it."""
    rig.data.pose_position = "REST"
    bpy.context.view_layer.update()
    meshes = [each for each in bpy.data.objects if each.find_armature() == rig]
    ankles, found = np.array([measure.head(rig, name) for name in feet]), [{} for _ in feet]
    for obj in meshes:
        points = measure.vertices(obj)
        nearest = measure.norm(points[:, None, :2] - ankles[:, :2]).argmin(1)
        for number, sole in enumerate(found):
            if len(own := np.flatnonzero((nearest == number) & (points[:, 2] < low))):
                sole[obj] = own[:: len(own) // most + 1]
    rig.data.pose_position = "POSE"
    return found


def tracks(rig, soles, frames=None):
    """For each sole, its vertices (frames, vertices, 3) in the world."""
    meshes, found = {obj for sole in soles for obj in sole}, []
    for frame in frames or frames_of(rig.animation_data.action):
        measure.at(frame)
        points = {obj: measure.vertices(obj) for obj in meshes}
        found.append([np.vstack([points[obj][own] for obj, own in sole.items()]) for sole in soles])
    return list(map(np.array, zip(*found, strict=True)))


def heights(track, ground=None):
    """The distances from the mesh, or from Z = 0. They are negative below it."""
    if ground is None:
        return track[..., 2]
    tree = BVHTree.FromPolygons(
        measure.vertices(ground), [f.vertices for f in ground.data.polygons]
    )
    found = [
        tree.find_nearest(point)[3] * (1 if tree.ray_cast(point, (0, 0, 1))[0] is None else -1)
        for point in track.reshape(-1, 3).tolist()
    ]
    return np.reshape(found, track.shape[:-1])


def slides(track, above, low=ON_THE_GROUND):
    """How far the sole slips in each stance: by its stillest vertex that is down on two frames."""
    is_down, moves = np.maximum(above[1:], above[:-1]) < low, np.diff(track[..., :2], axis=0)
    stillest = np.where(is_down, measure.norm(moves), np.inf).argmin(1)
    slips = moves[np.arange(len(moves)), stillest]
    return [measure.norm(slips[run].cumsum(0)).max() for run in runs(is_down.any(1))]


def judged(rig, soles, ground=None, frames=None, low=ON_THE_GROUND):
    """The number of stances, the worst slide, and the greatest depth in the ground."""
    pairs = [(each, heights(each, ground)) for each in tracks(rig, soles, frames)]
    found = [slide for pair in pairs for slide in slides(*pair, low)]
    return len(found), max(found), max(0, *(-above.min() for _, above in pairs))
