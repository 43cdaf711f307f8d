"""The objects that show lines: a still, a flip book of drawings, or live lines."""

from collections.abc import Sequence
from typing import Any

import bpy
from bpy.types import Material, Mesh, NodeTree, Object, Scene

from ...bridge.data import meshes, objects, timeline
from ...bridge.nodes import builder, modifiers, storage_objects
from ...bridge.scene import camera, merging
from ...bridge.user_edits import edits
from ...solvers.frames import FrameRange
from ...solvers.math.arrays import Floats, Ints

Drawing = tuple[Floats, Ints, Ints]
"""Points in the world, quads, and each quad's ink."""

INKS = ("materials[",)
"""The state paths of a mesh's inks.

The next drawing takes them over, so changing them is no edit.
"""
_RIDING = "Sakuga Camera"


def _line_object(name: str, mesh: Mesh) -> Any:
    obj: Any = bpy.data.objects.new(name, mesh)
    objects.for_the_camera_only(obj)
    objects.without_deformation_blur(obj)
    return obj


def add(scene: Scene, source: Object) -> Object:
    """A line object that shows nothing yet."""
    name = f"{source.name} Lines"
    obj = objects.link_beside(scene, source, _line_object(name, bpy.data.meshes.new(name)))
    edits.mark(obj, but=INKS)
    return obj


def _mesh(name: str, drawing: Drawing, inks: Sequence[Material]) -> Mesh:
    points, quads, ink = drawing
    mesh = meshes.new(name, points, [quads])
    meshes.set_slots(mesh, inks, ink)
    return mesh


def show_still(
    scene: Scene, obj: Object, drawing: Drawing, frame: int, inks: Sequence[Material]
) -> None:
    new = _line_object(obj.name, _mesh(obj.name, drawing, inks))
    edits.mark_data(new, but=INKS)
    merging.cancel_parent(scene, obj, frame)
    merging.update(obj, new)


def flip_book(
    scene: Scene,
    name: str,
    drawings: Sequence[Drawing],
    frame_range: FrameRange,
    inks: Sequence[Material],
) -> NodeTree:
    """A node group that shows one of the drawings on each step of a range of scene frames."""
    book = storage_objects.add_collection(name)
    for page, drawing in enumerate(drawings):
        # Collection Info orders by name, and a long name is cut short at its end.
        title = f"{page + 1:06} {name}"
        book.objects.link(storage_objects.add(title, _mesh(title, drawing, inks)))

    graph = builder.GeometryGroup(name)
    frame = graph.frame() / timeline.speed(scene)
    # Half a frame early, so that all of a motion-blurred frame shows the same drawing.
    elapsed = (frame + (0.5 - frame_range.start)).floor()
    in_shot = graph.node(
        "ShaderNodeMath",
        elapsed,
        (len(frame_range) - 1) / 2,
        len(frame_range) / 2,
        operation="COMPARE",
    )
    pages = graph.node("GeometryNodeCollectionInfo", book, True, transform_space="RELATIVE")
    shown = graph.node(
        "GeometryNodeInstanceOnPoints",
        graph.node("GeometryNodePoints", 1),
        in_shot,
        pages,
        Pick_Instance=True,
        Instance_Index=elapsed / frame_range.step,
    )
    return graph.finish(graph.node("GeometryNodeRealizeInstances", shown))


def play(scene: Scene, obj: Any, tree: NodeTree, inks: Sequence[Material]) -> None:
    """Have the object show the node group's lines, and move with the camera.

    Lines that stand still in the picture then get no motion blur when the camera moves.
    """
    new = _line_object(obj.name, bpy.data.meshes.new(obj.name))
    modifiers.attach(new, tree, "Sakuga Lines")
    for ink in inks:
        new.data.materials.append(ink)
    ride_with_cameras(scene, new)
    edits.mark(tree, but=INKS)
    edits.mark_data(new, but=INKS)
    merging.update(obj, new)
    edits.drop_suffixes(edits.parts(tree))


def ride_with_cameras(scene: Scene, obj: Any) -> None:
    cuts: Any = camera.cuts(scene) or [(0, scene.camera)]
    for number, (frame, lens) in enumerate(cuts):
        for kind in ("COPY_LOCATION", "COPY_ROTATION"):
            constraint = obj.constraints.new(kind)
            constraint.name, constraint.target, constraint.show_expanded = _RIDING, lens, False
            if number:
                time = timeline.time_of(scene, frame - 0.5)
                constraint.driver_add("influence").driver.expression = f"frame > {time}"


def follows_cameras(scene: Scene, obj: Any) -> bool:
    """Whether the object follows the scene's present cameras, or the user has it do otherwise."""
    wanted: Any = [lens for _, lens in camera.cuts(scene)] or [scene.camera]
    own = (each for each in obj.constraints if each.name.startswith(_RIDING))
    if [each.target for each in own if each.type == "COPY_LOCATION"] == wanted:
        return True
    return any(path.startswith("constraints") for path in edits.changed(obj))
