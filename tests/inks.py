"""Things to draw lines on, and the ink that a render or an SVG shows."""

import re
from types import SimpleNamespace
from xml.etree import ElementTree

import bpy
import numpy as np
import pictures
import scenes
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector

PLAIN = {"hidden": "KEEP", "smooth": False, "taper": 0, "specks": 0}
"""Generated lines with their extras off."""
SVG = "{http://www.w3.org/2000/svg}"


def use_plain_look():
    """The settings that the changelog gives for even black lines."""
    settings = {"pressure": 0, "shrinks": False, "spares_features": False, "from_material": False}
    scenes.change(bpy.context.scene.sakuga.lines, brightness=0.15, **settings)


def draw(method, **arguments):
    return getattr(bpy.ops.sakuga, f"lines_{method}")(**arguments)


def lines(name="Ball"):
    return bpy.data.objects[f"{name} Lines"]


def ball(**values):
    return pictures.ball(segments=64, name="Ball", **values)


def monkey(levels):
    """968 triangles, and four times as many with each level."""
    bpy.ops.mesh.primitive_monkey_add()
    if levels:
        scenes.change(
            bpy.context.object.modifiers.new("Smooth", "SUBSURF"),
            levels=levels,
            render_levels=levels,
        )
    return bpy.context.object


def glow(tree, output):
    tree.nodes.clear()
    pictures.node(tree, output, pictures.node(tree, "ShaderNodeEmission", (1, 1, 1, 1)))


def rendered(samples=16, engine="CYCLES"):
    """How dark each pixel's green is, from 0 to 1, with all but the lines glowing white."""
    for obj in bpy.context.scene.objects:
        if obj.type == "MESH" and obj.sakuga.lines.method == "NONE":
            if not obj.data.materials:
                obj.data.materials.append(pictures.material()[0])
            for material in obj.data.materials:
                glow(material.node_tree, "ShaderNodeOutputMaterial")
    scenes.change(bpy.context.scene.cycles, max_bounces=0, use_adaptive_sampling=False)
    picture = pictures.render(engine, samples)
    return picture[..., 3] - picture[..., 1]


def at(ink, point, reach=2):
    """The darkest pixel next to where a world point shows."""
    scene = bpy.context.scene
    x, y, _ = world_to_camera_view(scene, scene.camera, Vector(point))
    row, column = int((1 - y) * ink.shape[0]), int(x * ink.shape[1])
    return ink[row - reach : row + reach + 1, column - reach : column + reach + 1].max()


def ring_widths(ink):
    """The mean width of a drawn circle in each of twelve sectors."""
    y, x = np.indices(ink.shape)
    y, x = y - np.average(y, weights=ink), x - np.average(x, weights=ink)
    sector = ((np.arctan2(y, x) / (2 * np.pi) + 0.5) * 12).astype(int) % 12
    radius = np.average(np.hypot(x, y), weights=ink)
    return np.bincount(sector.ravel(), ink.ravel()) / (2 * np.pi * radius / 12)


def grown(mask):
    """By a pixel to every side."""
    padded, (high, wide) = np.pad(mask, 1), mask.shape
    return np.any([padded[y : y + high, x : x + wide] for y in range(3) for x in range(3)], 0)


def agreement(first, second):
    """The share of the pixels with ink in either picture that are alike in both."""
    inked = np.maximum(first, second) > 0.5
    assert inked.sum() > 200
    return (np.abs(first - second)[inked] < 0.5).mean()


def islands(obj):
    """The evaluated mesh's connected pieces, each as its count of vertices and of faces."""
    mesh = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    leader = list(range(len(mesh.vertices)))

    def find(vertex):
        while leader[vertex] != vertex:
            leader[vertex] = leader[leader[vertex]]
            vertex = leader[vertex]
        return vertex

    for first, second in (edge.vertices for edge in mesh.edges):
        leader[find(first)] = find(second)
    vertices = np.bincount([find(each) for each in range(len(leader))])
    faces = np.bincount([find(each.vertices[0]) for each in mesh.polygons], minlength=len(vertices))
    return np.column_stack([vertices, faces])[vertices > 0]


def svg_shapes(path):
    """Each path's linear colour, loops and opacity."""
    shapes = []
    for each in ElementTree.parse(path).iter(f"{SVG}path"):
        coded = np.array(list(bytes.fromhex(each.get("fill")[1:]))) / 255
        colour = np.where(coded < 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)
        loops = [
            np.array(loop.split(), float).reshape(-1, 2)
            for loop in re.findall("M([^Z]*)Z", each.get("d"))
        ]
        opacity = float(each.get("fill-opacity", 1))
        shapes.append(SimpleNamespace(colour=colour, loops=loops, opacity=opacity))
    return shapes
