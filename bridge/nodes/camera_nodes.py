"""The scene's camera, as Geometry Nodes see it."""

from typing import NamedTuple

from .builder import GeometryGroup, Socket


class CameraSockets(NamedTuple):
    matrix: Socket
    """From the camera's space. As in a render, its scale does not count, but a mirror does."""
    is_flat: Socket
    near: Socket
    far: Socket
    """0 if the scene has no camera."""
    zoom: Socket
    """Pixels to a unit, at a distance of 1 unless the camera is orthographic."""
    half_width: Socket
    """Of the picture's longer side, in pixels."""


def active(graph: GeometryGroup, space: str) -> CameraSockets:
    """`space` is `RELATIVE` for that of the modifier's object, or `ORIGINAL` for the world."""
    camera = graph.node("GeometryNodeInputActiveCamera")
    place = graph.node("GeometryNodeObjectInfo", camera, transform_space=space)["Transform"]
    sizes = (place.turn(axis).length() for axis in ((1, 0, 0), (0, 1, 0), (0, 0, 1)))
    shrink = graph.vector(*(size.math("POWER", -1) for size in sizes))
    lens = graph.node("GeometryNodeCameraInfo", camera)
    # No node reads the resolution.
    wide, high = (graph.driven(f"render.resolution_{axis}") for axis in "xy")
    return CameraSockets(
        place @ graph.node("FunctionNodeCombineTransform", Scale=shrink),
        lens["Is Orthographic"],
        lens["Clip Start"],
        lens["Clip End"],
        graph.node("FunctionNodeSeparateMatrix", lens) * wide * 0.5,
        wide.math("MAXIMUM", high) * 0.5,
    )
