"""The node groups that give a crowd's agents their shadows and rims, in the overlay.

The nearest agents cast and receive as any mesh does. Those further off cast the shadow of a coarse
copy, and are shaded between two heights where the scenery hides the light. An agent's `DETAIL` goes
from 0 to 1 as it comes among the nearest, and the shader blends the two kinds of shadow by it.
"""

from bpy.types import NodeTree

from ...bridge.data.head_attributes import FORWARD, VECTORS
from ...bridge.nodes import crowd_nodes
from ...bridge.nodes.builder import GeometryGroup, Socket, shared
from . import shadow_pieces, shadow_rays, tone_nodes

DETAIL, CASTS_COARSELY = "cel_agent_detail", "cel_agent_casts"
"""Attributes of the agents' instances."""
DETAILED_VERTICES, COARSE_CASTERS = 200_000, 600
"""In one crowd: the vertices of the agents whose detail is 1, and how many cast a shadow."""
SMALL_FIGURE, LARGE_FIGURE, TINY_FIGURE = 100, 150, 12
"""In pixels: the heights between which detail grows, and that below which an agent casts none."""
_CARRIED = *VECTORS, crowd_nodes.TINT, tone_nodes.AGENT_SHADE
"""What shaders read from an agent's instance."""
_FADING = 1.5
_BISECTIONS = 6


def matrix(graph: GeometryGroup) -> Socket:
    return graph.node("GeometryNodeInstanceTransform")


def scale(graph: GeometryGroup) -> Socket:
    return matrix(graph).turn((0, 0, 1)).length()


@shared("Sakuga Shadow Agents")
def ranked(graph: GeometryGroup) -> NodeTree:
    """Those of the instances, in the world, that are in or near the picture, with the attributes.

    `Ends` are the heights of a character's lowest and highest point, and its size.
    """
    ends, vertices = graph.inputs({"Ends": "Vector", "Vertices": "Float"}).values()
    low, high, size = ends.xyz()
    middle, size = matrix(graph) @ graph.vector(z=(low + high) * 0.5), size * scale(graph)
    around, view = (
        graph.call(shadow_rays.view(), Place=middle, Reach=reach) for reach in (size * 1.5, 0)
    )
    agents = graph.store(graph.geometry, "INSTANCE", id=graph.index())  # For motion blur.
    agents = graph.capture(
        graph.keep(agents, "INSTANCE", ~around["Outside"]),
        "INSTANCE",
        Pixels=size / view["Pixel"],
        Rank=view["Distance"],
    )

    def among_nearest(least: float, count: Socket, fading: float) -> Socket:
        rank = agents["Rank"] * (agents["Pixels"] > least)
        points = graph.node("GeometryNodeInstancesToPoints", agents, rank)
        return crowd_nodes.among_nearest(graph, points, rank, count, fading)

    count = (graph.number(DETAILED_VERTICES) / vertices).math("CEIL")
    by_size = ((agents["Pixels"] - SMALL_FIGURE) / (LARGE_FIGURE - SMALL_FIGURE)).clamp(0, 1)
    detail = among_nearest(SMALL_FIGURE, count, _FADING).math("MINIMUM", by_size)
    casts = among_nearest(TINY_FIGURE, graph.number(COARSE_CASTERS), 1)
    return graph.finish(graph.store(agents, "INSTANCE", **{DETAIL: detail, CASTS_COARSELY: casts}))


def detailed(graph: GeometryGroup, agents: Socket) -> Socket:
    """Those of the `ranked` agents that have any detail. The others are `Inverted`."""
    return graph.keep(agents, "INSTANCE", graph.attribute(DETAIL) > 0)


@shared("Sakuga Shadow Coarse Agents")
def coarse(graph: GeometryGroup) -> NodeTree:
    """One mesh of coarse copies of the agents, which are in the `Table` after its first `Rows`."""
    table, rows = graph.inputs({"Table": "Geometry", "Rows": "Int"}).values()
    agents = graph.keep(graph.geometry, "INSTANCE", graph.attribute(CASTS_COARSELY))
    count = graph.node("GeometryNodeAttributeDomainSize", agents, component="INSTANCES")
    row, place = (
        graph.sample(agents, "INSTANCE", each, graph.index())
        for each in (graph.attribute(crowd_nodes.ROW, "INT"), matrix(graph))
    )
    copies = graph.node(
        "GeometryNodeInstanceOnPoints",
        graph.node("GeometryNodePoints", count),
        Instance=table,
        Pick_Instance=True,
        Instance_Index=row + rows,
    )
    copies = graph.node("GeometryNodeSetInstanceTransform", copies, Transform=place)
    mesh = graph.node("GeometryNodeRealizeInstances", copies)
    return graph.finish(mesh.unless(graph.node("GeometryNodeIsViewport"), graph.join([])))


@shared("Sakuga Shadow Heights")
def shaded(graph: GeometryGroup) -> NodeTree:
    """The `ranked` agents with their `AGENT_SHADE`.

    Those that it shades are moved toward the camera, and are also given as `Copies`, to be drawn.
    """
    given = graph.inputs(
        shadow_rays.LIGHT | {"Scenery": "Geometry", "Casts": "Bool", "Ends": "Vector"}
    )
    low, high, _ = given["Ends"].xyz()

    def place(share: Socket | float) -> Socket:
        return matrix(graph) @ graph.vector(z=low.mixed(high, share))

    def is_shaded(share: Socket | float) -> Socket:
        at = place(share)
        return shadow_rays.ray(given["Scenery"], at, *shadow_rays.to_light(given, at))

    feet, head = 0.05, 1.0
    agents = graph.capture(graph.geometry, "INSTANCE", Feet=is_shaded(feet), Head=is_shaded(head))
    at_feet, at_head = agents["Feet"] & given["Casts"], agents["Head"] & given["Casts"]
    border = graph.number((feet + head) / 2)
    for step in range(_BISECTIONS):
        is_like_head = (is_shaded(border) - at_feet).math("ABSOLUTE")
        border += (is_like_head * -2 + 1) * ((head - feet) * 0.5 ** (step + 2))
    level, share = place(border).xyz()[2], graph.attribute(DETAIL) * -1 + 1
    heights = level.unless(at_feet, -shadow_rays.FAR), level.unless(at_head, shadow_rays.FAR)
    agents = graph.store(
        agents, "INSTANCE", **{tone_nodes.AGENT_SHADE: graph.vector(*heights, share)}
    )
    is_copied = (at_feet | at_head) & (share > 0)
    lift = shadow_pieces.lift(graph, place(0.5)) * 2
    agents = graph.node("GeometryNodeTranslateInstances", agents, is_copied, lift, False)
    return graph.finish(agents, Copies=graph.keep(agents, "INSTANCE", is_copied))


@shared("Sakuga Shadow Agent Pieces")
def pieces(graph: GeometryGroup) -> NodeTree:
    """For each of the `shaded` agents that has any detail, an instance of its lifted pieces.

    The inputs are as for one mesh, but `Size` is before an agent's scale, and `Rim` is in sizes.
    """
    kinds = shadow_pieces.INPUTS.copy()
    del kinds["Transform"], kinds["Forward"]
    given, near = graph.inputs(kinds), detailed(graph, graph.geometry)
    size, forward = given["Size"] * scale(graph), graph.attribute(FORWARD, "FLOAT_VECTOR")
    fields = {
        "Transform": matrix(graph),
        "Forward": matrix(graph).turn(forward),
        "Size": size,
        "Rim": given["Rim"] * size * graph.attribute(DETAIL),
    }

    def of_one(element: Socket, *values: Socket) -> Socket:
        own, unmoved = dict(zip(fields, values, strict=True)), element["Element"]
        identity = graph.node("FunctionNodeCombineTransform")
        unmoved = graph.node("GeometryNodeSetInstanceTransform", unmoved, Transform=identity)
        mesh = graph.node("GeometryNodeRealizeInstances", unmoved)
        for name in (*_CARRIED, "id"):
            mesh = graph.node("GeometryNodeRemoveAttribute", mesh, Name=name)
        mesh = graph.call(shadow_pieces.pieces(), mesh, **given | own)
        is_doubled = graph.attribute(crowd_nodes.DOUBLED, "BOOLEAN")
        mesh = graph.call(shadow_pieces.lifted(), mesh, own["Transform"], is_doubled)
        return graph.node("GeometryNodeGeometryToInstance", mesh)

    def of_agent(field: Socket) -> Socket:
        return graph.sample(near, "INSTANCE", field, graph.index())

    made = graph.for_each(near, "INSTANCE", of_one, *fields.values())
    carried = {name: of_agent(graph.attribute(name, "FLOAT_VECTOR")) for name in _CARRIED}
    made = graph.store(made, "INSTANCE", **carried, id=of_agent(graph.attribute("id", "INT")))
    return graph.finish(
        graph.node("GeometryNodeSetInstanceTransform", made, Transform=of_agent(matrix(graph)))
    )
