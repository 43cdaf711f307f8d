"""The scene's camera, as Geometry Nodes see it."""

from bpy.types import NodeTree

from .builder import GeometryGroup, Socket, shared


@shared("Sakuga Camera")
def _camera(graph: GeometryGroup) -> NodeTree:
    camera = graph.node("GeometryNodeInputActiveCamera")
    place = graph.node("GeometryNodeObjectInfo", camera)["Transform"]
    # As in a render, a camera's scale does not count, but a mirror or a shear does.
    sizes = (place.turn(axis).length() for axis in ((1, 0, 0), (0, 1, 0), (0, 0, 1)))
    shrink = graph.vector(*(size.math("POWER", -1) for size in sizes))
    lens = graph.node("GeometryNodeCameraInfo", camera)
    # No node reads the resolution.
    wide, high = (graph.driven(f"render.resolution_{axis}") for axis in "xy")
    return graph.finish(
        place @ graph.node("FunctionNodeCombineTransform", Scale=shrink),
        Flat=lens["Is Orthographic"],
        Near=lens["Clip Start"],
        Far=lens["Clip End"],
        Zoom=graph.node("FunctionNodeSeparateMatrix", lens) * wide * 0.5 * (lens["Clip End"] > 0),
        Reach=wide.math("MAXIMUM", high) * 0.5,
    )


def active(graph: GeometryGroup) -> Socket:
    """The matrix from the camera's space to the world, and further outputs by name.

    `Flat` is true if it is orthographic, and `Near` and `Far` are its clip distances. `Zoom` is in
    pixels to a unit, at a distance of 1 unless it is flat, and is 0 if the scene has no camera.
    `Reach` is half of the picture's longer side, in pixels.
    """
    return graph.call(_camera())
