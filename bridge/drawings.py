"""Line objects: one drawing, or a flip book of them that Geometry Nodes turns."""

from collections.abc import Sequence
from typing import Any

import bpy
from bpy.types import Collection, Context, Material, Mesh, Object

from ..solvers.timing import Shot
from ..solvers.toon.ribbons import Ribbons
from . import buffers, meshes, nodes, objects


def _mesh(name: str, ribbons: Ribbons, ink: Material) -> Mesh:
    mesh = meshes.new(name, ribbons.points, [ribbons.quads, ribbons.caps])
    mesh.materials.append(ink)
    return mesh


def add(
    context: Context, source: Object, drawings: Sequence[Ribbons], shot: Shot | None, ink: Material
) -> Object:
    """A line object. With a shot, it shows one of the drawings on each of that shot's steps."""
    name = f"{source.name} Lines"
    obj: Any = objects.add_beside(context.scene, source, name, _mesh(name, drawings[0], ink))
    for ray in ("diffuse", "glossy", "transmission", "volume_scatter", "shadow"):
        setattr(obj, f"visible_{ray}", False)
    obj.display.show_shadows = False
    if hasattr(obj, "cycles"):
        obj.cycles.use_deform_motion = False
    if shot is not None:
        obj.data.clear_geometry()
        book = bpy.data.collections.new(name)
        for page, ribbons in enumerate(drawings):
            # Collection Info orders by name, and a long name is cut short at its end.
            title = f"{page + 1:06} {obj.name}"
            book.objects.link(bpy.data.objects.new(title, _mesh(title, ribbons, ink)))
        nodes.attach(obj, _flip_book(name, book, shot), "Flip Book")
    return obj


def _flip_book(name: str, book: Collection, shot: Shot) -> Any:
    graph = nodes.GeometryGroup(name)
    # Half a frame early, so that all of a motion-blurred frame shows the same drawing.
    elapsed = (graph.frame() + (0.5 - shot.start)).floor()
    in_shot = graph.node(
        "ShaderNodeMath", elapsed, (len(shot) - 1) / 2, len(shot) / 2, operation="COMPARE"
    )
    pages = graph.node("GeometryNodeCollectionInfo", book, Separate_Children=True)
    shown = graph.node(
        "GeometryNodeInstanceOnPoints",
        graph.node("GeometryNodePoints", 1),
        in_shot,
        pages,
        Pick_Instance=True,
        Instance_Index=elapsed / shot.step,
    )
    return graph.finish(graph.node("GeometryNodeRealizeInstances", shown))


def _books(obj: Object) -> list[Collection]:
    trees = [tree for each in obj.modifiers if (tree := getattr(each, "node_group", None))]
    return [
        block for tree in trees for block in nodes.read_by(tree) if isinstance(block, Collection)
    ]


def fingerprint(obj: Object) -> str:
    """Changes when a drawing is edited, or the object is moved or given a modifier."""
    pages: Any = [obj, *(page for book in _books(obj) for page in book.objects)]
    drawn = [meshes.fingerprint(page.data) for page in pages if page.type == "MESH"]
    return buffers.fingerprint([*drawn, len(obj.modifiers), buffers.matrix(obj.matrix_basis)])


def remove(obj: Object) -> None:
    trees = [getattr(each, "node_group", None) for each in obj.modifiers]
    objects.remove(obj)
    for tree in trees:
        nodes.remove_unused(tree)
