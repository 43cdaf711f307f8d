"""The node groups that find cast shadows and the rim on one mesh, by casting rays.

Faces are subdivided where a border crosses them, or where the shadow of a silhouette lands, until
they are a few pixels wide. Each border is then found along their edges by bisection, and stored so
that the shader draws it as a straight line across each triangle.

Lengths are in sizes of the character. Sockets are in the world, but a mesh stays in its own space.
"""

from collections.abc import Callable

from bpy.types import NodeTree

from ...bridge.data import head_attributes
from ...bridge.nodes.builder import GeometryGroup, Socket, shared
from ...solvers.cel.head_mesh import Region
from . import tone_nodes

SKIP, SKIP_ON_HAIR, SKIP_UNLIT = 0.003, 0.02, 0.12
"""What is nearer than this toward the light casts no shadow.

Locks of hair would speckle each other, and a side that is turned away would shade itself.
"""
CLEARANCE, MOST_CLEARANCE = 0.0003, 0.015
"""A ray starts this far above the surface, and more where that is coarse and shaded smooth."""
HEAD = 0.17
"""What is nearer than this to a face casts its shadow from nearly in front, as a fringe is drawn.

The true direction would throw the locks beside the face across it in stripes.
"""
FRINGE_SLANT = 0.9
RIM_GAP = 0.06
"""An edge has a rim if nothing is this near behind it."""
PIXELS, FINEST, FINEST_ON_FACE, WITHOUT_CAMERA = 4.0, 0.0012, 0.003, 0.003
"""The reach down to which faces are subdivided. Those of a face all are."""
OFF_SCREEN = 12
LEVELS, BISECTIONS, MOST_SAMPLES = 13, 3, 64
FAR = 1e7

_NORMAL, _CLEARANCE, _HITS = "sakuga_normal", "sakuga_clearance", "sakuga_hits"
_POLYGON = "sakuga_polygon"
VIEW = {"Camera": "Matrix", "Flat": "Bool", "Zoom": "Float", "Half Width": "Float"}
"""The inputs that describe the camera. With a `Zoom` of 0, detail is the same everywhere."""
LIGHT = {"Light": "Vector", "Lamp": "Float"}
_SHADOW_TEST = LIGHT | {"Casters": "Geometry", "Not Faces": "Geometry", "Forward": "Vector"}

Sockets = dict[str, Socket]
Ends = tuple[Socket, Socket]
"""A place and a normal."""
Test = Callable[[Socket, Socket], Socket]


def inputs(graph: GeometryGroup, *tables: dict[str, str]) -> Sockets:
    """New inputs, by the keywords that pass them on to another group."""
    kinds = {name: kind for table in tables for name, kind in table.items()}
    return {name.replace(" ", "_"): graph.input(name, kind) for name, kind in kinds.items()}


def _some(given: Sockets, *tables: dict[str, str]) -> Sockets:
    return {key: given[key] for table in tables for key in (each.replace(" ", "_") for each in table)}


def is_face(graph: GeometryGroup) -> Socket:
    region = graph.attribute(head_attributes.REGION)
    return (region > 0.5) - region.math("COMPARE", Region.HAIR, 0.5)


def _ray(graph: GeometryGroup, target: Socket, start: Socket, way: Socket, reach: object) -> Socket:
    return graph.node(
        "GeometryNodeRaycast", target, Source_Position=start, Ray_Direction=way, Ray_Length=reach
    )


def _to_light(given: Sockets, place: Socket) -> tuple[Socket, Socket]:
    """The direction and the distance."""
    offset = given["Light"] - place * given["Lamp"]
    return offset.unit(), offset.length().unless(given["Lamp"] < 0.5, FAR)


def _to_camera(given: Sockets, place: Socket) -> Socket:
    eye, back = given["Camera"] @ place.graph.vector(), given["Camera"].turn((0, 0, 1))
    return (eye - place).unless(given["Flat"], back).unit()


def _pixel(given: Sockets, place: Socket, nearer: Socket | float = 0) -> Socket:
    """The width of a pixel at the place, or that much nearer to the camera."""
    distance = ((given["Camera"].inverse() @ place).length() - nearer).math("MAXIMUM", 0)
    return distance.unless(given["Flat"], 1) / given["Zoom"]


@shared("Sakuga Shadow Tolerance")
def tolerance(graph: GeometryGroup) -> NodeTree:
    """The reach to which a face of some `Reach` about a `Place` is subdivided."""
    given = inputs(graph, VIEW, {"Place": "Vector", "Reach": "Float", "Size": "Float"})
    place, reach, size = given["Place"], given["Reach"], given["Size"]
    x, y, z = (given["Camera"].inverse() @ place).xyz()
    seen = (reach - z).unless(given["Flat"], 1) * given["Half_Width"] * 1.1 / given["Zoom"]
    is_outside = x.math("ABSOLUTE").math("MAXIMUM", y.math("ABSOLUTE")) - reach > seen
    finest = (_pixel(given, place, reach) * PIXELS).math("MAXIMUM", size * FINEST)
    finest *= is_outside * (OFF_SCREEN - 1) + 1
    return graph.finish(finest.unless(given["Zoom"] < 1e-9, size * WITHOUT_CAMERA))


@shared("Sakuga Shadow Borders")
def borders(graph: GeometryGroup) -> NodeTree:
    """Points on the borders of shadows, which are where the casters' lit silhouettes land.

    `Rim` has points on the silhouettes that the camera sees.
    """
    given = inputs(graph, VIEW, LIGHT, {"Receivers": "Geometry", "Size": "Float"})
    here, size = graph.position(), given["Size"]
    step = graph.call(tolerance(), Place=here, Size=size, **_some(given, VIEW))

    def silhouettes(mesh: Socket, toward: Socket, reach: object) -> Socket:
        side = graph.node("GeometryNodeInputNormal")["True Normal"].dot(toward).math("SIGN")
        is_open = graph.node("GeometryNodeInputMeshEdgeNeighbors") < 1.5
        chosen = (side.on("FACE").math("ABSOLUTE") < 0.99) + is_open
        ends = graph.node("GeometryNodeInputMeshEdgeVertices")
        edges = graph.capture(mesh, "EDGE", span=ends[3] - ends[2])
        middles = graph.node("GeometryNodeMeshToPoints", edges, chosen, mode="EDGES")
        count = ((edges["span"].length() / (step * 2)).clamp(0, MOST_SAMPLES) + 1).math("FLOOR")
        middles = graph.capture(middles, "POINT", count=count)
        copies = graph.node("GeometryNodeDuplicateElements", middles, Amount=middles["count"])
        along = middles["count"].math("POWER", -1) * (copies["Duplicate Index"] * 2 + 1) * 0.5 - 0.5
        points = graph.node("GeometryNodeSetPosition", copies, Offset=edges["span"] * along)
        is_hidden = _ray(graph, mesh, here + toward * (size * SKIP), toward, reach)
        return graph.keep(points, "POINT", ~is_hidden)

    light, distance = _to_light(given, here)
    lit = silhouettes(graph.geometry, light, distance)
    ray = _ray(graph, given["Receivers"], here - light * (size * SKIP), light * -1, FAR)
    lit = graph.capture(lit, "POINT", lands=ray, place=ray["Hit Position"])
    landed = graph.keep(lit, "POINT", lit["lands"])
    return graph.finish(
        graph.node("GeometryNodeSetPosition", landed, Position=lit["place"]),
        Rim=silhouettes(given["Receivers"], _to_camera(given, here), size),
    )


@shared("Sakuga Shadow Test")
def _is_in_shadow(graph: GeometryGroup) -> NodeTree:
    given = inputs(graph, _SHADOW_TEST, {"Place": "Vector", "Normal": "Vector", "Size": "Float"})
    place, normal, size = given["Place"], given["Normal"], given["Size"]
    light, distance = _to_light(given, place)
    on_face, region = is_face(graph) > 0.5, graph.attribute(head_attributes.REGION)
    skip = region.math("COMPARE", Region.HAIR, 0.5) * (SKIP_ON_HAIR - SKIP) + SKIP
    skip = skip.unless(normal.dot(light) < 0.03, SKIP_UNLIT).unless(on_face, HEAD) * size
    start = place + normal * graph.attribute(_CLEARANCE) + light * skip
    far = _ray(graph, given["Casters"], start, light, (distance - skip).math("MAXIMUM", 0))
    slanted = (given["Forward"] + light * FRINGE_SLANT).unit()
    start = place + slanted * (size * FINEST)
    near = _ray(graph, given["Not_Faces"], start, slanted, size * HEAD * on_face)
    return graph.finish(far | near.unless(given["Forward"].length() < 0.5, False))


@shared("Sakuga Rim Test")
def _is_in_rim(graph: GeometryGroup) -> NodeTree:
    """Whether the camera sees past the mesh, a rim's `Width` outward from the place."""
    kinds = {"Place": "Vector", "Normal": "Vector", "Size": "Float", "Width": "Float"}
    given = inputs(graph, VIEW, LIGHT, kinds)
    place, gap = given["Place"], given["Size"] * RIM_GAP
    view = _to_camera(given, place)

    def on_screen(direction: Socket) -> Socket:
        return direction - view * direction.dot(view)

    # A flat face has no outward direction, and takes the light's.
    outward = (on_screen(given["Normal"]) + on_screen(_to_light(given, place)[0]).unit() * 0.25).unit()
    start = place + outward * given["Width"] + view * gap
    return graph.finish(~_ray(graph, graph.geometry, start, view * -1, gap * 2))


def _with_border(
    graph: GeometryGroup, triangles: Socket, name: str, hit: Socket, ends: Ends, test: Test
) -> Socket:
    """Store a field on the corners that crosses zero where `test` changes along the edges.

    `hit` is 1 or 0 at each vertex. A corner that is alone on its side stores 1 or -1.
    """
    sign, (after, before) = hit * 2 - 1, map(graph.next_corner, (1, 2))
    crosses = [(hit - hit.at("CORNER", each)).math("ABSOLUTE") for each in (after, before)]
    lone = after.unless(crosses[1], before)
    triangles = graph.store(triangles, "CORNER", **{name: sign})
    is_beside_lone = (crosses[0] + crosses[1]).math("COMPARE", 1, 0.5)
    triangles = graph.capture(triangles, "CORNER", **{f"end{n}": each.at("CORNER", lone) for n, each in enumerate(ends)})
    share = graph.node("ShaderNodeMath", 0.5, 0)
    for step in range(BISECTIONS):
        between = (each.mixed(triangles[f"end{n}"], share) for n, each in enumerate(ends))
        share += sign * (test(*between) * 2 - 1) * 0.5 ** (step + 2)
    value = sign * share / (share * -1 + 1)
    return graph.node(
        "GeometryNodeStoreNamedAttribute", triangles, is_beside_lone, name, value, domain="CORNER"
    )


_RECEIVER = {"Transform": "Matrix", "Size": "Float", "Receives": "Bool", "Threshold": "Float"}
_RECEIVER |= {"Casts": "Bool", "Rim": "Float", "Receivers": "Geometry", "Borders": "Geometry"}


@shared("Sakuga Shadow Pieces")
def pieces(graph: GeometryGroup) -> NodeTree:
    """The triangles of a mesh that are in a shadow or in the rim, with those fields stored.

    `Others` are the rest of the faces that it `Receives` on, and `Borders` come from `borders`.
    """
    given = inputs(graph, VIEW, _SHADOW_TEST, _RECEIVER)
    size, matrix = given["Size"], given["Transform"]
    place, normal = matrix @ graph.position(), graph.attribute(_NORMAL, "FLOAT_VECTOR")
    on_face = is_face(graph)

    def as_number(test: Socket, is_off: Socket) -> Socket:
        return graph.node("ShaderNodeMath", test, 0).unless(is_off, 0)

    def in_shadow(at: Socket, normal: Socket) -> Socket:
        sockets = {"Place": at, "Normal": normal.unit(), "Size": size, **_some(given, _SHADOW_TEST)}
        return as_number(graph.call(_is_in_shadow(), **sockets), ~given["Casts"])

    def in_rim(at: Socket, normal: Socket) -> Socket:
        sockets = {"Place": at, "Normal": normal.unit(), "Size": size, **_some(given, VIEW, LIGHT)}
        test = graph.call(_is_in_rim(), given["Receivers"], Width=given["Rim"], **sockets)
        is_feature = graph.attribute(head_attributes.REGION).math("COMPARE", Region.FEATURE, 0.5)
        return as_number(test, given["Rim"] < 1e-9) * (is_feature < 0.5)

    hits = graph.attribute(_HITS, "FLOAT_VECTOR")
    least = given["Threshold"].math("MINIMUM", 0.55) * 2 - 1
    may_be_lit = (normal.unit().dot(_to_light(given, place)[0]) > least).on("POINT") + on_face > 0
    reach = graph.reach(place)
    finest = graph.call(tolerance(), Place=place, Reach=reach, Size=size, **_some(given, VIEW))
    nearest = graph.node("GeometryNodeProximity", given["Borders"], target_element="POINTS", Sample_Position=place)
    is_crossed = hits.math("MULTIPLY", hits * -1 + (1, 1, 1)).length() > 0.01
    is_near = (nearest["Distance"] < reach + finest) * nearest["Is Valid"]
    is_wanted = is_crossed + is_near + on_face * given["Casts"] * (reach > size * FINEST_ON_FACE)
    # Subdividing a sliver makes it thinner as well as shorter.
    breadth = graph.node("GeometryNodeInputMeshFaceArea").math("SQRT") * reach / graph.reach(graph.position())
    is_large = reach.math("MINIMUM", breadth * 3) > finest

    def tested(mesh: Socket) -> Socket:
        found = graph.vector(in_shadow(place, normal), in_rim(place, normal))
        return graph.store(mesh, "POINT", **{_HITS: found})

    def subdivide(coarse: Socket, fine: Socket, unlit: Socket) -> tuple[Socket, ...]:
        lit = graph.keep(coarse, "FACE", may_be_lit)
        large = graph.keep(tested(lit), "FACE", is_large * is_wanted)
        return (
            graph.node("GeometryNodeSubdivideMesh", large),
            graph.join([fine, large["Inverted"]]),
            graph.join([unlit, lit["Inverted"]]),
        )

    mesh = graph.triangulated(_prepared(graph, matrix, size, given["Receives"]))
    left, fine, unlit = graph.repeat(LEVELS, subdivide, mesh, graph.join([]), graph.join([]))
    touched = graph.keep(graph.join([fine, tested(left)]), "FACE", hits.length() > 0)
    triangles = graph.triangulated(touched)
    shadow, rim, _ = hits.xyz()
    for name, hit, test in ((tone_nodes.SHADOW, shadow, in_shadow), (tone_nodes.RIM, rim, in_rim)):
        triangles = _with_border(graph, triangles, name, hit, (place, normal), test)
    others = graph.join([touched["Inverted"], unlit])
    return graph.finish(_cleaned(graph, triangles), Others=_cleaned(graph, others))


def _prepared(graph: GeometryGroup, matrix: Socket, size: Socket, receives: Socket) -> Socket:
    """The receiving faces, with normals that outlast subdivision and what the rays start from."""
    normal = graph.node("GeometryNodeInputNormal")
    mesh = graph.store(graph.geometry, "FACE", **{_POLYGON: graph.index()})
    mesh = graph.node("GeometryNodeSetMeshNormal", mesh, normal, mode="FREE", domain="CORNER")
    is_sharp = ~graph.node("GeometryNodeInputEdgeSmooth") | (~graph.node("GeometryNodeInputShadeSmooth")).on("FACE")
    mesh = graph.node("GeometryNodeSplitEdges", graph.keep(mesh, "FACE", receives), is_sharp)
    to_normals = graph.node("FunctionNodeTransposeMatrix", matrix.inverse())
    # The shadow terminator problem: a smooth normal stands for a surface that bulges over the face.
    deviation = (normal - normal["True Normal"].on("FACE")).length()
    bulge = (deviation * graph.reach(matrix @ graph.position()) * 0.2).on("CORNER")
    clearance = bulge.math("MINIMUM", size * MOST_CLEARANCE) * (is_face(graph) < 0.5) + size * CLEARANCE
    world_normal = to_normals.turn(normal).unit().on("CORNER")
    return graph.store(mesh, "POINT", **{_NORMAL: world_normal, _CLEARANCE: clearance})


def _cleaned(graph: GeometryGroup, mesh: Socket) -> Socket:
    for name in (_NORMAL, _CLEARANCE, _HITS):
        mesh = graph.node("GeometryNodeRemoveAttribute", mesh, Name=name)
    return mesh


@shared("Sakuga Shadow Lift")
def lifted(graph: GeometryGroup) -> NodeTree:
    """Moves pieces toward the camera by a fraction of a pixel, so that they cover their mesh."""
    given = inputs(graph, VIEW, {"Transform": "Matrix", "Near": "Float", "Far": "Float"})
    matrix, doubled = given["Transform"], graph.input("Doubled", "Bool")
    place = matrix @ graph.position()
    view, distance = _to_camera(given, place), (given["Camera"].inverse() @ place).length()
    depth_step = (distance * distance / given["Near"]).unless(given["Flat"], given["Far"]) / 2**24
    lift = (_pixel(given, place) * 0.05).math("MAXIMUM", depth_step * 4) + distance * 1e-5
    # The lining of a doubled face would come out in front of its cloth.
    facing = graph.node("GeometryNodeInputNormal")["True Normal"].dot(matrix.inverse().turn(view))
    mesh = graph.keep(graph.geometry, "FACE", ~(doubled & (facing < 0)))
    seen_at = graph.attribute(tone_nodes.PLACE, "FLOAT_VECTOR")
    mesh = graph.store(mesh, "POINT", **{tone_nodes.PLACE: seen_at + view * lift})
    return graph.finish(graph.node("GeometryNodeSetPosition", mesh, Offset=matrix.inverse().turn(view * lift)))


@shared("Sakuga Shadow Merge")
def merged(graph: GeometryGroup) -> NodeTree:
    """The mesh with its `Pieces` and `Others` in place of the faces that have any pieces."""
    given = inputs(graph, {"Pieces": "Geometry", "Others": "Geometry"})
    polygon = graph.attribute(_POLYGON)
    marks = graph.node("GeometryNodeMeshToPoints", given["Pieces"], Position=graph.vector(polygon), mode="FACES")

    def has_pieces(number: Socket) -> Socket:
        nearest = graph.node("GeometryNodeProximity", marks, target_element="POINTS", Sample_Position=graph.vector(number))
        return (nearest["Distance"] < 0.5) * nearest["Is Valid"]

    normal = graph.node("GeometryNodeInputNormal")
    whole = graph.node("GeometryNodeSetMeshNormal", graph.geometry, normal, mode="FREE", domain="CORNER")
    whole = graph.keep(whole, "FACE", has_pieces(graph.index()))["Inverted"]
    others = graph.keep(given["Others"], "FACE", has_pieces(polygon))
    mesh = graph.node("GeometryNodeRemoveAttribute", graph.join([whole, given["Pieces"], others]), Name=_POLYGON)
    box = graph.node("GeometryNodeBoundBox", mesh)
    mesh = graph.node("GeometryNodeMergeByDistance", mesh, Distance=(box["Max"] - box["Min"]).length() * 3e-7)
    count = graph.node("GeometryNodeAttributeDomainSize", given["Pieces"])
    return graph.finish(mesh.unless(count < 1, graph.geometry))
