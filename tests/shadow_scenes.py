"""A floor seen from above, things that shade it, and where their shadows belong."""

import bpy
import numpy as np
import pictures
import scenes
import toons
from pictures import render

sakuga = bpy.ops.sakuga
SIDE = 100
X, Y = np.meshgrid(*[(np.arange(SIDE) + 0.5) / SIDE * 4 - 2] * 2)
Y = -Y
TOWARD = (1, 0, 1)


def ground(size=60, paint=None):
    """One quad, seen from above. The light falls at 45 degrees from +X."""
    scenes.camera((0, -1e-4, 2), size=(SIDE, SIDE), type="ORTHO", ortho_scale=4)
    light = pictures.light(TOWARD)
    bpy.ops.mesh.primitive_plane_add(size=size)
    bpy.context.object.data.materials.append(paint or pictures.material(colour=(0.8,) * 3)[0])
    return bpy.context.object, light


def roof(**values):
    """A square of side 1 behind the camera, whose shadow is centred on the origin."""
    bpy.ops.mesh.primitive_plane_add(size=1, location=(3, 0, 3))
    return scenes.change(bpy.context.object, **values)


def disc():
    """A cut-out of radius 0.8, on a square from -1 to 1."""
    paint, shader = pictures.material()
    x, y = np.meshgrid(*[np.linspace(-1, 1, 128)] * 2)
    image = toons.image(np.dstack([*[np.ones(x.shape)] * 3, np.hypot(x, y) < 0.8]))
    texture = pictures.node(paint.node_tree, "ShaderNodeTexImage", image=image).node
    cut = pictures.node(paint.node_tree, "ShaderNodeMath", texture.outputs[1], operation="ROUND")
    paint.node_tree.links.new(cut, shader.inputs["Alpha"])
    return paint


def tone(*objects, **arguments):
    scenes.select(*objects)
    sakuga.cel_add(**arguments)


def assert_shadow(inside, picture=None, margin=0.03):
    """`inside` is how far each pixel is inside the shadow."""
    is_dark = (render() if picture is None else picture)[..., 1] < 0.7
    assert is_dark[inside > margin].all()
    assert not is_dark[inside < -margin].any()


def square(x=X, y=Y):
    return 0.5 - np.maximum(np.abs(x), np.abs(y))


NOWHERE = np.full(X.shape, -1)
