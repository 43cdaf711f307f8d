"""Stores a line set's edge table, so that a frame only has to pose it.

The nodes check on each frame that it still fits the meshes, and otherwise work out the table of a
band of their faces. Only the diagonal at which a quad is split stays that of the first frame.
"""

from functools import reduce
from typing import Any

import bpy
from bpy.types import NodeTree

from ....bridge.animation.temp_scene import TempScene
from ....bridge.data import buffers, head_attributes, meshes, native_physics
from ....bridge.nodes import camera_nodes, mesh_nodes, modifiers, storage_objects
from ....bridge.nodes.builder import GeometryGroup, Socket, shared
from ....bridge.shading import shader_eval
from ....bridge.user_edits import edits
from ..mesh_reader import MeshReader
from ..sets import LineSetPlan
from . import edge_table, edges

MAX_VERTICES = 100_000
"""On more than these, a band is a small share of the faces and is as quick."""
_CHECKSUM, _TWIN, _MADE_FROM = "sakuga_checksum", "sakuga_twin", "sakuga_made_from"
_READER, _TABLE = "Meshes", "Stored Table"
_FROM_THE_MESHES = {"Vertices": "Geometry", "Checksum": "Float", "Distance": "Float"}


def in_place_of(graph: GeometryGroup, read: Socket, name: str) -> Socket:
    """Adds an empty table. Gives it while it fits, and otherwise that of `meshes.of_set`."""
    stored = graph.geometry_of(storage_objects.add(name, bpy.data.meshes.new(name)))
    read.output.node.name, stored.output.node.name = _READER, _TABLE
    posed = graph.call(_posed(), stored, **{each: read[each] for each in _FROM_THE_MESHES})
    return read.unless(posed["Fits"], posed)


def update(line_set: LineSetPlan, tree: Any) -> None:
    """Store the table of the scene's first frame, if the meshes have been edited since the last."""
    reader, table = (tree.nodes.get(name) for name in (_READER, _TABLE))
    store = table and table.inputs[0].default_value
    if not (reader and store and store.is_editable) or meshes.any_in_edit_mode(line_set.meshes):
        return
    if store.data.get(_MADE_FROM) != (summary := _summary(line_set)):
        can_be_read = not any(map(native_physics.moves, line_set.meshes))
        mesh = _evaluated(line_set, reader.node_tree) if can_be_read else store.data
        mesh.name, mesh[_MADE_FROM] = store.name, summary
        edits.swap_data(store, mesh)
        edits.mark(store)


def _summary(line_set: LineSetPlan) -> str:
    def of_mesh(part: MeshReader) -> list[Any]:
        obj: Any = part.obj
        groups = {line_set.style["vertex_group"], *(each.group for each in part.widths)}
        groups &= {*obj.vertex_groups.keys()}
        return [
            meshes.fingerprint(obj.data),
            meshes.slots(obj.data),
            shader_eval.layer(obj.data, "UV", ""),
            meshes.attribute(obj.data, head_attributes.SPARED),
            meshes.weights(obj, sorted(groups)) if groups else None,
            [(each.type, each.show_viewport, getattr(each, "levels", 0)) for each in obj.modifiers],
        ]

    return buffers.fingerprint([each for part in line_set.parts for each in of_mesh(part)])


def _evaluated(line_set: LineSetPlan, reader: NodeTree) -> Any:
    scene, graph = line_set.scene, GeometryGroup("Sakuga Line Table")
    camera = camera_nodes.active(graph)
    read = graph.call(reader, Camera=camera, Whole=True)
    size = graph.node("GeometryNodeAttributeDomainSize", read["Vertices"], component="POINTCLOUD")
    table = _for_storage(graph, read)
    with TempScene(scene) as temp_scene:
        tree = graph.finish(table.unless(size > MAX_VERTICES, graph.join([])))
        holder = temp_scene.add(bpy.data.meshes.new(tree.name))
        modifiers.attach(holder, temp_scene.keep(tree), tree.name)
        temp_scene.scene.render.simplify_subdivision = scene.render.simplify_subdivision
        temp_scene.use_cameras()
        temp_scene.show(scene.frame_start)
        mesh: Any = bpy.data.meshes.new_from_object(temp_scene.evaluated(holder))
    mesh.materials.clear()
    return mesh


def _for_storage(graph: GeometryGroup, read: Socket) -> Socket:
    """The table with the checksum, and a loose vertex for each corner of the faces that it lacks.

    The weld took those faces away. So each such vertex must stay by the twin that it was joined to.
    """
    polygon, vertex = graph.attribute(edge_table.POLYGON), graph.attribute(edge_table.VERTEX, "INT")
    lost = graph.keep(read["Faces"], "FACE", ~mesh_nodes.has_number(graph, read, polygon, polygon))
    lost = graph.node("GeometryNodeMeshToPoints", lost, mode="CORNERS")
    twin = graph.sample(read["Vertices"], "POINT", graph.node("GeometryNodeIndexOfNearest"), vertex)
    lost = graph.store(lost, "POINT", **{_TWIN: twin})
    lost = graph.keep(lost, "POINT", ~_has_parted(graph, read["Vertices"], read["Distance"]))
    lost = graph.node("GeometryNodePointsToVertices", lost)
    lost = mesh_nodes.with_only(
        graph, lost, dict.fromkeys((edge_table.VERTEX, _TWIN), ("POINT", "INT"))
    )
    table = graph.node("GeometryNodeRemoveAttribute", read, Name=edge_table.POLYGON)
    table = graph.join([graph.store(table, "POINT", **{_TWIN: vertex}), lost])
    sums = graph.vector(read["Checksum"], _open_edge_count(graph, table, read["Distance"]))
    table = graph.node("GeometryNodeSetPosition", table, Position=graph.vector())
    return graph.store(table, "POINT", **{_CHECKSUM: sums})


def _open_edge_count(graph: GeometryGroup, table: Socket, distance: Socket) -> Socket:
    """Those that lie on each other count once, so it falls when a seam closes."""
    first, second, _ = graph.attribute(edge_table.NEIGHBOURS, "FLOAT_VECTOR").xyz()
    middles = graph.node(
        "GeometryNodeMeshToPoints", table, first.math("COMPARE", second, 0.5), mode="EDGES"
    )
    middles = graph.node("GeometryNodeRemoveAttribute", middles, Name="*", pattern_mode="WILDCARD")
    middles = graph.node("GeometryNodeMergeByDistance", middles, Distance=distance)
    return graph.node("GeometryNodeAttributeDomainSize", middles, component="POINTCLOUD")


def _has_parted(graph: GeometryGroup, vertices: Socket, distance: Socket) -> Socket:
    own, twin = (_place(graph, vertices, name) for name in (edge_table.VERTEX, _TWIN))
    return own.math("DISTANCE", twin) > distance * edges.SEAM_WIDTH


def _place(graph: GeometryGroup, vertices: Socket, name: str) -> Socket:
    return graph.sample(vertices, "POINT", graph.position(), graph.attribute(name, "INT"))


@shared("Sakuga Line Posed Table")
def _posed(graph: GeometryGroup) -> NodeTree:
    """The stored table at the places of the `Vertices`, and whether it `Fits` them."""
    vertices, checksum, distance = graph.inputs(_FROM_THE_MESHES).values()
    stored, place = graph.geometry, _place(graph, vertices, edge_table.VERTEX)
    table = graph.node("GeometryNodeSetPosition", stored, Position=place)
    sums = graph.attribute(_CHECKSUM, "FLOAT_VECTOR")
    old_checksum, old_count, _ = graph.sample(stored, "POINT", sums, graph.number(0)).xyz()
    parted = graph.node(
        "GeometryNodeAttributeStatistic", stored, True, _has_parted(graph, vertices, distance)
    )
    tests = (
        graph.node("GeometryNodeAttributeDomainSize", stored) > 0,
        old_checksum.math("COMPARE", checksum, mesh_nodes.CHECKSUM_ERROR),
        (parted["Sum"] < 0.5) * (old_count - 0.5 < _open_edge_count(graph, table, distance)),
    )
    # A switch spares the later tests where an earlier one fails.
    fits = reduce(lambda passed, test: passed.unless(passed, test), tests)
    return graph.finish(table, Fits=fits)
