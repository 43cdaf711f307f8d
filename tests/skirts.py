"""Measures a skirt mesh against legs, with Blender's own BVH."""

import bpy
import measure
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree


def _tree(obj, points, faces=None):
    faces = [face.vertices[:] for face in obj.data.polygons] if faces is None else faces
    return BVHTree.FromPolygons(points.tolist(), faces)


def check(rig, frames):
    """Per frame: whether a leg's bones cross the skirt, how deep the skirt is in the legs' skin,
    and how far its hem is above the hips."""
    body, skirt = (bpy.data.objects[f"{rig.name} {part}"] for part in ("Body", "Skirt"))
    legs = [
        f.vertices[:] for f in body.data.polygons if f.center.z < 0.87 and abs(f.center.x) < 0.2
    ]
    quads = np.array([face.vertices[:] for face in skirt.data.polygons])
    hem = np.argsort([vertex.co.z for vertex in skirt.data.vertices])[:64]

    def read():
        cloth = measure.vertices(skirt)
        surface, skin = _tree(skirt, cloth), _tree(body, measure.vertices(body), legs)
        through = False
        for bone in ("thigh.L", "thigh.R", "shin.L", "shin.R"):
            start, end = Vector(measure.head(rig, bone)), Vector(measure.tail(rig, bone))
            through |= (
                surface.ray_cast(start, (end - start).normalized(), (end - start).length)[0]
                is not None
            )
        depth = 0
        for point in map(Vector, np.concatenate([cloth, cloth[quads].mean(1)])):
            nearest, normal, _, distance = skin.find_nearest(point, 0.07)
            if nearest and (point - nearest).dot(normal) < -0.9 * distance:
                depth = max(depth, distance)
        return through, depth, cloth[hem, 2].max() - measure.head(rig, "hips")[2]

    return measure.over(frames, read).T


def crosses(grid, start, end):
    """Whether a segment passes through the ring of quads over joints (chains, joints, 3)."""
    index = np.arange(grid[..., 0].size).reshape(grid.shape[:2])
    beside = np.roll(index, 1, 0)
    quads = np.stack([index[:, :-1], index[:, 1:], beside[:, 1:], beside[:, :-1]], -1)
    surface = BVHTree.FromPolygons(grid.reshape(-1, 3).tolist(), quads.reshape(-1, 4).tolist())
    span = Vector(end - start)
    return surface.ray_cast(start, span.normalized(), span.length)[0] is not None
