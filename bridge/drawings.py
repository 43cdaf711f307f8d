"""Line objects: one drawing, a flip book of them that Geometry Nodes turns, or live lines."""

from collections.abc import Sequence
from typing import Any

import bpy
from bpy.types import Collection, Material, Mesh, NodeTree, Object, Scene
from mathutils import Matrix

from ..solvers.arrays import Floats, Ints
from ..solvers.timing import Shot
from . import backstage, buffers, camera, meshes, modifiers, nodes, objects

Drawing = tuple[Floats, Ints, Ints]
"""Points in the world, quads, and each quad's ink."""

_RIDING = "Sakuga Camera"


def for_the_camera_only(obj: Any) -> None:
    """No shadow, reflection or bounced light shows the object."""
    for ray in ("diffuse", "glossy", "transmission", "volume_scatter", "shadow"):
        setattr(obj, f"visible_{ray}", False)
    obj.hide_probe_plane = obj.hide_probe_sphere = obj.hide_probe_volume = True
    obj.display.show_shadows = False


def add(scene: Scene, source: Object) -> Object:
    """A line object that shows nothing yet."""
    name = f"{source.name} Lines"
    obj: Any = objects.add_beside(scene, source, name, bpy.data.meshes.new(name))
    for_the_camera_only(obj)
    if hasattr(obj, "cycles"):  # EEVEE heeds it too.
        obj.cycles.use_deform_motion = False
    return obj


def _mesh(name: str, drawing: Drawing, inks: Sequence[Material]) -> Mesh:
    points, quads, ink = drawing
    mesh = meshes.new(name, points, [quads])
    meshes.set_slots(mesh, inks, ink)
    return mesh


def show_still(obj: Object, drawing: Drawing, inks: Sequence[Material]) -> None:
    blank: Any = obj.data
    name, obj.data = blank.name, _mesh("", drawing, inks)
    objects.remove_unused([blank])
    obj.data.name = name


def flip_book(
    name: str, drawings: Sequence[Drawing], shot: Shot, inks: Sequence[Material]
) -> NodeTree:
    """A group that shows one of the drawings on each of the shot's steps."""
    book = backstage.add_collection(name)
    for page, drawing in enumerate(drawings):
        # Collection Info orders by name, and a long name is cut short at its end.
        title = f"{page + 1:06} {name}"
        book.objects.link(backstage.add(title, _mesh(title, drawing, inks)))

    graph = nodes.GeometryGroup(name)
    # Half a frame early, so that all of a motion-blurred frame shows the same drawing.
    elapsed = (graph.frame() + (0.5 - shot.start)).floor()
    in_shot = graph.node(
        "ShaderNodeMath", elapsed, (len(shot) - 1) / 2, len(shot) / 2, operation="COMPARE"
    )
    pages = graph.node("GeometryNodeCollectionInfo", book, True, transform_space="RELATIVE")
    shown = graph.node(
        "GeometryNodeInstanceOnPoints",
        graph.node("GeometryNodePoints", 1),
        in_shot,
        pages,
        Pick_Instance=True,
        Instance_Index=elapsed / shot.step,
    )
    return graph.finish(graph.node("GeometryNodeRealizeInstances", shown))


def play(scene: Scene, obj: Any, tree: NodeTree, inks: Sequence[Material]) -> None:
    """Have the object show the group's lines, and ride with the camera.

    Lines that stand still in the picture get no motion blur when the camera moves.
    """
    modifiers.attach(obj, tree, "Sakuga Lines")
    obj.modifiers.move(len(obj.modifiers) - 1, 0)
    for ink in inks:
        obj.data.materials.append(ink)
    cuts: Any = camera.cuts(scene) or [(0, scene.camera)]
    for number, (frame, lens) in enumerate(cuts):
        for kind in ("COPY_LOCATION", "COPY_ROTATION"):
            constraint = obj.constraints.new(kind)
            constraint.name, constraint.target, constraint.show_expanded = _RIDING, lens, False
            if number:
                constraint.driver_add("influence").driver.expression = f"frame > {frame - 0.5}"


def blank(obj: Any, tree: NodeTree | None) -> None:
    """Take away all that was put on a line object. Nothing else may hold its group."""
    modifiers.detach(obj, tree)
    for constraint in [each for each in obj.constraints if each.name.startswith(_RIDING)]:
        constraint.driver_remove("influence")
        obj.constraints.remove(constraint)
    old, name = obj.data, obj.data.name
    obj.data, obj.parent, obj.matrix_basis = bpy.data.meshes.new(""), None, Matrix()
    objects.remove_unused([old])
    obj.data.name = name


def fingerprint(obj: Object, tree: NodeTree | None) -> str:
    """Changes when a drawing is edited, or the object is moved or given a modifier."""
    books = [each for each in modifiers.read_by(tree) if isinstance(each, Collection)]
    pages: Any = [obj, *(page for book in books for page in book.objects)]
    drawn = [meshes.fingerprint(page.data) for page in pages if page.type == "MESH"]
    return buffers.fingerprint([*drawn, len(obj.modifiers), buffers.matrix(obj.matrix_basis)])
