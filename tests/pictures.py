"""Painted things, and their flat colours as renderers and vector viewers show them."""

import ctypes.util
import tempfile
from pathlib import Path

import bpy
import numpy as np
import pytest
import scenes
from mathutils import Vector


def render(engine="CYCLES", samples=1):
    """Linear RGBA, top row first. With one sample, each pixel is the colour at its centre."""
    scene = bpy.context.scene
    if engine == "EEVEE":
        if not ctypes.util.find_library("EGL"):
            pytest.skip("EEVEE needs libEGL")
        engine = "BLENDER_EEVEE_NEXT" if bpy.app.version < (5, 0) else "BLENDER_EEVEE"
    width = 0.01 if samples == 1 else 1
    scenes.change(scene.cycles, samples=samples, use_denoising=False, filter_width=width)
    scenes.change(scene.eevee, taa_render_samples=samples)
    scenes.change(scene.render, engine=engine, film_transparent=True, filter_size=width)
    scene.render.image_settings.file_format = "OPEN_EXR"
    with tempfile.TemporaryDirectory() as folder:
        scene.render.filepath = str(Path(folder, "picture.exr"))
        bpy.ops.render.render(write_still=True)
        image = bpy.data.images.load(scene.render.filepath)
        pixels = np.empty((image.size[1], image.size[0], 4), np.float32)
        image.pixels.foreach_get(pixels.ravel())
        bpy.data.images.remove(image)
    return pixels[::-1]


def differing(first, second, by=0.02):
    """The share of all pixels in which two pictures differ."""
    return (np.abs(first - second).max(-1) > by).mean()


def colours(picture):
    """The colours that cover more than a few pixels, darkest first."""
    found, counts = np.unique(picture[picture[..., 3] > 0.99].round(3), axis=0, return_counts=True)
    return sorted(found[counts > 10, :3].tolist(), key=sum)


def drawn(fills, size, samples=1):
    """Fills as an SVG viewer draws them: each one's coverage is laid over the last."""
    wide, high = size
    picture = np.zeros((high, wide, 4))
    rows = (np.arange(high * samples) + 0.5) / samples
    for fill in fills:
        flips = np.zeros((high * samples, wide * samples + 1), int)
        for loop in fill.loops:
            (x0, y0), (x1, y1) = loop.T, np.roll(loop, -1, 0).T
            row, side = np.nonzero((y0 <= rows[:, None]) != (y1 <= rows[:, None]))
            x = x0[side] + (rows[row] - y0[side]) / (y1 - y0)[side] * (x1 - x0)[side]
            np.add.at(
                flips, (row, np.ceil(x * samples - 0.5).clip(0, wide * samples).astype(int)), 1
            )
        inside = flips.cumsum(1)[:, :-1] % 2
        coverage = inside.reshape(high, samples, wide, samples).mean((1, 3))[..., None]
        picture += fill.opacity * coverage * ((*fill.colour, 1) - picture)
    return picture


def material(name="Paint", colour=(0.8, 0.6, 0.4)):
    """A material, and its Principled node."""
    made = bpy.data.materials.new(name)
    if made.node_tree is None:
        made.use_nodes = True
    principled = next(node for node in made.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
    principled.inputs["Base Color"].default_value = (*colour, 1)
    return made, principled


def node(tree, kind, *inputs, **settings):
    """A new node's first output. Inputs are outputs, values, or None to leave one as it is."""
    made = tree.nodes.new(kind)
    for name, value in settings.items():
        setattr(made, name, value)
    for socket, value in zip(made.inputs, inputs, strict=False):
        if isinstance(value, bpy.types.NodeSocket):
            tree.links.new(value, socket)
        elif value is not None:
            socket.default_value = value
    return made.outputs[0] if made.outputs else None


def surface(made, shader):
    made.node_tree.links.new(shader, made.node_tree.get_output_node("ALL").inputs[0])
    return made


def stripes(tree, *rgba):
    """An image node's colour: upright stripes of those sRGB colours."""
    image = bpy.data.images.new("Stripes", len(rgba), 1, alpha=True)
    image.pixels = np.ravel(rgba).tolist()
    image.pack()
    return node(tree, "ShaderNodeTexImage", image=image, interpolation="Closest")


def ball(paint=None, segments=32, **values):
    bpy.ops.mesh.primitive_uv_sphere_add(segments=segments, ring_count=segments // 2)
    bpy.ops.object.shade_smooth()
    if paint:
        bpy.context.object.data.materials.append(paint)
    return scenes.change(bpy.context.object, **values)


def card(paint, **values):
    """A square of side 2 that faces the camera."""
    bpy.ops.mesh.primitive_plane_add(rotation=(np.pi / 2, 0, 0))
    bpy.context.object.data.materials.append(paint)
    return scenes.change(bpy.context.object, **values)


def light(toward=(1, -1, 1), kind="SUN"):
    """A light at that place, shining on the origin."""
    angles = Vector(toward).to_track_quat("Z", "Y").to_euler()
    data = bpy.data.lights.new("Light", kind)
    return scenes.add("Light", data, location=toward, rotation_euler=angles)


def set_tones(obj, **values):
    """Change settings as the panel does."""
    trees = obj.sakuga.cel.shader, obj.sakuga.cel.lighting
    sockets = {each.name: each for tree in trees for each in tree.nodes["Settings"].inputs}
    for name, value in values.items():
        sockets[name.replace("_", " ")].default_value = value
