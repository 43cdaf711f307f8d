"""Gives the agents nearest to the camera meshes of their own, with bent legs and exact ink.

The others share their poses. An agent's `amount` goes from 0 to 1 as it comes among the nearest, so
that it does not pop. A render can afford many more such meshes than the viewport.
"""

from typing import NamedTuple

from bpy.types import NodeTree

from ...bridge.nodes import builder, camera_nodes, crowd_nodes
from ...bridge.nodes.builder import GeometryGroup, Socket
from ...solvers.crowd.legs import SEGMENTS
from ...solvers.crowd.stepping import STEP_BITS, STEP_RANGES
from ...solvers.lines import pressure
from . import leg_nodes
from .agent_ink import SMALL_FIGURE, SMALL_SHARE

JOINTS = tuple(f"crowd_joint_{number}" for number in range(SEGMENTS))
TRAITS = "crowd_traits"
"""On the table's instances: the character's size, 1 if it has legs, and its kind of ink."""
NO_INK, EVEN_INK, SHRINKING_INK = range(3)
OUTLINED = "crowd_outlined"
"""On a character's vertices: `AgentInk.outlined`."""
STEPS = "Left Offset", "Left Tilt", "Right Offset", "Right Tilt"

LARGE_CROWD = 2000
"""A crowd of more agents has no close-ups in the viewport."""
VIEWPORT_BUDGET, RENDER_BUDGET = 500_000, 5_000_000
"""The vertices of all agents' own meshes. Past the first, only agents that are large get one."""
TINY_FIGURE = 60
"""The height in pixels below which an agent's ink is the shared one, and so thins away."""
_LEVEL = 0.02
_FADING = 1.25
"""The number of agents that have own meshes, over that of those whose amount is 1."""


class _View(NamedTuple):
    """Fields of the agents' points."""

    matrix: Socket
    """From the points' space to the camera's."""
    pixels: Socket
    """The agent's height in the picture."""
    is_seen: Socket
    depth: Socket
    distance: Socket


@builder.shared("Sakuga Close-ups")
def group(graph: GeometryGroup) -> NodeTree:
    """Takes the agents' points and the table's instances.

    Returns the points, `Poses` with the own meshes after the table's, and fields of the points: the
    index of each one's `Pose`, and the `Slope` that it is still to be sheared to.
    """
    given = graph.inputs(
        {"Poses": "Geometry", "Pose": "Int", "Rotation": "Rotation", "Slope": "Vector"}
        | dict.fromkeys(STEPS, "Int")
        | {"Correction": "Matrix", "Vertices": "Float", "Stand-ins": "Bool"}
    )
    table, slope, camera = given["Poses"], given["Slope"], camera_nodes.active(graph)
    steps = [given[name.replace(" ", "_")] for name in STEPS]

    def of_pose(name: str) -> Socket:
        return graph.sample(table, "INSTANCE", graph.attribute(name, "FLOAT_VECTOR"), given["Pose"])

    size, has_legs, ink = of_pose(TRAITS).xyz()
    view = _view(graph, camera, given["Correction"], size)
    offsets = graph.vector(steps[0], steps[2])
    bends = (slope.length() + offsets.length() > _LEVEL) & has_legs
    is_shown = view.is_seen & (view.pixels > TINY_FIGURE)
    points, amount = _nearest(graph, view, is_shown, bends | (is_shown & ink), given["Vertices"])

    near, bent = graph.keep(points, "POINT", amount), amount * bends
    joints = list(map(of_pose, JOINTS))
    legs = [
        _leg(graph, joints[3 * side : 3 * side + 3], slope, steps[2 * side :], size, bent)
        for side in range(2)
    ]
    raised = _unpacked(graph, steps[1]).xyz()[2] * (size * STEP_RANGES[1]) * bent
    drop, hips, matrices = leg_nodes.bend(graph, legs, raised)
    inking = _inking(graph, camera, view, given["Rotation"], ink, amount)
    fields = [inking, bent, slope * bent, drop, hips, *matrices]
    own = _own_meshes(graph, near, table, given["Pose"], fields)

    count = graph.node("GeometryNodeAttributeDomainSize", table, component="INSTANCES")
    slot = graph.node("GeometryNodeAccumulateField", amount > 0, data_type="INT")["Trailing"]
    fitted = graph.capture(
        points,
        "POINT",
        Pose=given["Pose"].unless(amount, count + slot),
        Slope=slope * (bent * -1 + 1),
    )
    is_large = graph.node("GeometryNodeAttributeDomainSize", graph.geometry) > LARGE_CROWD
    skips = (is_large | given["Stand-ins"]) & graph.node("GeometryNodeIsViewport")
    return graph.finish(
        fitted.unless(skips, graph.geometry),
        Poses=graph.join([own, table]).unless(skips, table),
        Pose=fitted["Pose"].unless(skips, given["Pose"]),
        Slope=fitted["Slope"].unless(skips, slope),
    )


def _view(graph: GeometryGroup, camera: Socket, correction: Socket, size: Socket) -> _View:
    own = graph.node("GeometryNodeObjectInfo", graph.node("GeometryNodeSelfObject"))["Transform"]
    matrix = camera.inverse() @ own @ correction
    tall = size * graph.attribute("scale", "FLOAT_VECTOR").xyz()[2]
    middle = matrix @ (graph.position() + graph.vector(z=tall * 0.5))
    tall *= matrix.turn((0, 0, 1)).length()
    x, y, z = middle.xyz()
    depth = (z * -1).math("MAXIMUM", tall * 0.1)
    zoom = camera["Zoom"] / depth.unless(camera["Flat"], 1)
    aside = x.math("ABSOLUTE").math("MAXIMUM", y.math("ABSOLUTE")) - tall
    is_seen = (aside * zoom < camera["Reach"] * 1.2) & (z < tall)  # With room for a lens shift.
    return _View(matrix, tall * zoom, is_seen, depth, middle.length())


def _nearest(
    graph: GeometryGroup, view: _View, is_shown: Socket, would_gain: Socket, vertices: Socket
) -> tuple[Socket, Socket]:
    """The points, and the field of their amounts. Agents in the picture come before the others."""
    rank = view.distance.unless(~view.is_seen, view.distance * 100)
    points = graph.capture(
        graph.geometry,
        "POINT",
        Rank=(rank + 1e-6) * would_gain,
        Large=is_shown & (view.pixels > SMALL_FIGURE),
    )
    rank = points["Rank"]
    large = graph.node("GeometryNodeAttributeStatistic", points, rank, points["Large"])["Sum"]
    least, most = (graph.number(each) / vertices for each in (VIEWPORT_BUDGET, RENDER_BUDGET))
    in_render = large.math("MAXIMUM", least).math("MINIMUM", most)
    count = in_render.unless(graph.node("GeometryNodeIsViewport"), least).math("CEIL")

    candidates = graph.node("GeometryNodeMeshToPoints", points, rank)
    amount = crowd_nodes.among_nearest(graph, candidates, rank, count, _FADING)
    points = graph.capture(points, "POINT", Amount=amount)
    return points, points["Amount"]


def _leg(
    graph: GeometryGroup,
    joints: list[Socket],
    slope: Socket,
    steps: list[Socket],
    size: Socket,
    amount: Socket,
) -> leg_nodes.Leg:
    hip, knee, ankle = joints
    offset = _unpacked(graph, steps[0]) * (size * STEP_RANGES[0]) + graph.vector(z=slope.dot(ankle))
    tilt = _unpacked(graph, steps[1]).math("MULTIPLY", (STEP_RANGES[1], STEP_RANGES[1], 0)) + slope
    return leg_nodes.Leg(hip, knee, ankle, offset * amount, tilt * amount)


def _unpacked(graph: GeometryGroup, number: Socket) -> Socket:
    """The inverse of `stepping.packed`."""
    base, half = 2**STEP_BITS, 2 ** (STEP_BITS - 1)
    raised = number + half * (1 + base + base**2)
    digits = ((raised / base**place).math("MODULO", base) - half for place in range(3))
    return graph.vector(*digits) * (1 / (half - 1))


def _inking(
    graph: GeometryGroup, camera: Socket, view: _View, rotation: Socket, ink: Socket, amount: Socket
) -> Socket:
    """A matrix that gives, as z, the factor of the hull's thickness at a point of the agent.

    Ink of one width in pixels is as much thicker as it is further from the camera.
    """
    share = (view.pixels / pressure.FULL_SIZE).math("POWER", pressure.SHRINKING).math("MINIMUM", 1)
    share = share.unless(ink < SHRINKING_INK, 1)
    at_middle = share * (SMALL_FIGURE / SMALL_SHARE) / view.pixels
    fade = ((view.pixels - TINY_FIGURE) / (SMALL_FIGURE - TINY_FIGURE)).clamp(0, 1) * amount
    scale = graph.attribute("scale", "FLOAT_VECTOR")
    placed = graph.node("FunctionNodeCombineTransform", graph.position(), rotation, scale)
    by_depth = (at_middle * fade / view.depth).unless(camera["Flat"], 0)
    constant = fade * -1 + 1 + at_middle * fade * camera["Flat"]
    factors = graph.vector(z=constant), (0, 0, 0), graph.vector(z=by_depth * -1)
    return graph.node("FunctionNodeCombineTransform", *factors) @ view.matrix @ placed


def _inked(graph: GeometryGroup, mesh: Socket, inking: Socket) -> Socket:
    outlined, place = graph.attribute(OUTLINED, "INT"), graph.position()
    surface, factor = place.at("POINT", outlined), (inking @ place).xyz()[2].math("MAXIMUM", 0)
    inked = surface + (place - surface) * factor
    return graph.node("GeometryNodeSetPosition", mesh, outlined["Exists"], inked)


def _own_meshes(
    graph: GeometryGroup, near: Socket, table: Socket, pose: Socket, fields: list[Socket]
) -> Socket:
    """An instance for each of the points. `fields` are the arguments of `fitted`."""
    names = {f"Value {number}": field for number, field in enumerate([pose, *fields])}
    captured = graph.capture(near, "POINT", **names)
    pose, *fields = (captured[name] for name in names)
    # Realising an instance would copy its attributes to every vertex.
    bare = graph.node("GeometryNodeRemoveAttribute", captured, pattern_mode="WILDCARD", Name="*")
    posed = graph.node(
        "GeometryNodeInstanceOnPoints",
        graph.node("GeometryNodeSetPosition", bare, Position=graph.vector()),
        Instance=table,
        Pick_Instance=True,
        Instance_Index=pose,
    )

    def fitted(element: Socket, inking: Socket, bends: Socket, *of_legs: Socket) -> Socket:
        mesh = _inked(graph, graph.node("GeometryNodeRealizeInstances", element["Element"]), inking)
        slope, drop, hips, *matrices = of_legs
        bent = leg_nodes.deformed(graph, mesh, leg_nodes.BentLegs(drop, hips, matrices), slope)
        return graph.node("GeometryNodeGeometryToInstance", mesh.unless(bends, bent))

    return graph.for_each(posed, "INSTANCE", fitted, *fields)
