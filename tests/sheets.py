"""Sheets of cloth, and what is measured on them."""

import bpy
import measure
import numpy as np
import scenes
from mathutils.bvhtree import BVHTree

sakuga = bpy.ops.sakuga


def sheet(cells=12, **values):
    """A level square of side 1, pinned along its edge at Y = 0.5."""
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=cells, y_subdivisions=cells, size=1)
    obj = scenes.change(bpy.context.object, **values)
    pins = [vertex.index for vertex in obj.data.vertices if vertex.co.y > 0.499]
    obj.vertex_groups.new(name="Held").add(pins, 1, "REPLACE")
    obj.sakuga.world.pre_roll = 0
    return obj, pins


def baked(obj, frames, **arguments):
    scenes.select(obj)
    sakuga.cloth_setup(pin_group="Held" * ("Held" in obj.vertex_groups))
    sakuga.cloth_bake(**{"frame_end": int(np.ceil(max(frames))), **arguments})
    return measure.over(frames, lambda: measure.vertices(obj))


def stretch(obj, shapes):
    ends = np.array([edge.vertices[:] for edge in obj.data.edges]).T
    rest = np.array([obj.matrix_world @ vertex.co for vertex in obj.data.vertices])
    return (
        measure.norm(shapes[:, ends[0]] - shapes[:, ends[1]])
        / measure.norm(rest[ends[0]] - rest[ends[1]])
    ).max()


def loose(cells=12, **values):
    """A level square of side 1 with no pins."""
    obj, _ = sheet(cells, **values)
    obj.vertex_groups.clear()
    return obj


def hold(obj, vertices):
    obj.vertex_groups.clear()
    obj.vertex_groups.new(name="Held").add([int(each) for each in vertices], 1, "REPLACE")
    return obj


def ball(radius=0.25, **values):
    bpy.ops.mesh.primitive_uv_sphere_add(radius=radius)
    obj = scenes.change(bpy.context.object, **values)
    sakuga.collider_add()
    return obj


def tube(rig, top, bottom, radii, name="Gown", sides=24, rings=10):
    """A garment skinned to the hips."""
    angles, down = np.linspace(0, 2 * np.pi, sides, endpoint=False), np.linspace(0, 1, rings + 1)
    heights = top + (bottom - top) * down
    points = [
        (radius * np.cos(angle), radius * np.sin(angle), height)
        for height, radius in zip(heights, np.interp(down, (0, 1), radii), strict=True)
        for angle in angles
    ]
    faces = [
        (
            ring + side,
            ring + sides + side,
            ring + sides + (side + 1) % sides,
            ring + (side + 1) % sides,
        )
        for ring in range(0, rings * sides, sides)
        for side in range(sides)
    ]
    obj = scenes.mesh(name, points, faces, parent=rig)
    obj.vertex_groups.new(name="hips").add(range(len(points)), 1, "ADD")
    obj.modifiers.new("Armature", "ARMATURE").object = rig
    return obj


def tree(obj, points=None, wanted=lambda _: True):
    faces = [face.vertices[:] for face in obj.data.polygons if wanted(face)]
    return BVHTree.FromPolygons(
        (measure.vertices(obj) if points is None else points).tolist(), faces
    )


def deepest(points, solid):
    """How far the worst of the points is inside a closed mesh's tree. Outside is negative."""
    found = ((point, *solid.find_nearest(point)) for point in points.tolist())
    return max(np.dot(np.subtract(at, point), normal) for point, at, normal, *_ in found)
