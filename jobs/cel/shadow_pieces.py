"""The node groups that cut out the pieces of one mesh that are in a shadow or in the rim.

Faces are subdivided where a border crosses them, or where the shadow of a silhouette lands, until
they are a few pixels wide. Each border is then found along their edges by bisection, and stored so
that the shader draws it as a straight line across each triangle.

The mesh stays in its own space. The work is spread over small groups, because the time that Blender
takes to add a node grows with the size of its group.
"""

from bpy.types import NodeTree

from ...bridge.nodes import camera_nodes, mesh_nodes
from ...bridge.nodes.builder import GeometryGroup, Socket, shared
from . import shadow_rays, tone_nodes
from .shadow_rays import CLEARANCE, TESTS, TRUE_NORMAL, is_face

LEAST_CLEARANCE, MOST_CLEARANCE = 0.0003, 0.015
"""In sizes of the character. A coarse surface that is shaded smooth needs more than a flat one."""
FINEST_ON_FACE = 0.008
"""In those sizes: the reach to which all of a face is subdivided, as no borders are known there."""
COARSER = 3
"""Hidden faces, and those that only the rim crosses, stay this much larger."""
LEVELS, BISECTIONS = 13, 5

_NORMAL, _HITS, _SHARE, _POLYGON = (
    f"sakuga_{name}" for name in ("normal", "hits", "share", "polygon")
)
_DETAIL = {"Transform": "Matrix", "Borders": "Geometry", "Outlines": "Geometry"}
INPUTS = TESTS | _DETAIL | {"Threshold": "Float", "Receives": "Bool"}
"""Those of `pieces`."""


def _place_and_normal(graph: GeometryGroup, transform: Socket) -> tuple[Socket, Socket]:
    return transform @ graph.position(), graph.attribute(_NORMAL, "FLOAT_VECTOR")


@shared("Sakuga Shadow Surface")
def _prepared(graph: GeometryGroup) -> NodeTree:
    """The receiving faces, with normals that outlast subdivision and what the rays start from."""
    matrix, size, receives = graph.inputs(
        {"Transform": "Matrix", "Size": "Float", "Receives": "Bool"}
    ).values()
    normal = graph.node("GeometryNodeInputNormal")
    mesh = mesh_nodes.with_free_normals(
        graph, graph.store(graph.geometry, "FACE", **{_POLYGON: graph.index()})
    )
    is_flat = (~graph.node("GeometryNodeInputShadeSmooth")).on("FACE")
    is_sharp = ~graph.node("GeometryNodeInputEdgeSmooth") | is_flat
    mesh = graph.node("GeometryNodeSplitEdges", graph.keep(mesh, "FACE", receives), is_sharp)
    # The shadow terminator problem: a smooth normal stands for a surface that bulges over the face.
    flat = normal["True Normal"].on("FACE")
    deviation = (normal - flat).length().math("MINIMUM", (flat.on("POINT") - flat).length())
    bulge = (deviation * mesh_nodes.reach(graph, matrix @ graph.position()) * 0.2).on("CORNER")
    clearance = bulge.math("MINIMUM", size * MOST_CLEARANCE) * (is_face(graph) < 0.5)
    to_world = graph.node("FunctionNodeTransposeMatrix", matrix.inverse())
    stored = {
        _NORMAL: to_world.turn(normal).unit().on("CORNER"),
        TRUE_NORMAL: to_world.turn(normal["True Normal"]).unit().on("FACE"),
        CLEARANCE: clearance + size * LEAST_CLEARANCE,
    }
    return graph.finish(mesh_nodes.triangulated(graph, graph.store(mesh, "POINT", **stored)))


@shared("Sakuga Shadow Detail")
def _needs_detail(graph: GeometryGroup) -> NodeTree:
    """Whether a face, whose vertices have been tested, is to be subdivided."""
    given = graph.inputs(_DETAIL | {"Size": "Float", "Casts": "Bool", "Solids": "Geometry"})
    place, size = given["Transform"] @ graph.position(), given["Size"]
    reach = mesh_nodes.reach(graph, place)
    view = graph.call(shadow_rays.view(), Place=place, Reach=reach, Size=size)
    area = graph.node("GeometryNodeInputMeshFaceArea")
    # Subdividing a sliver makes it thinner as well as shorter.
    extent = reach * (area.math("SQRT") * 3 / mesh_nodes.reach(graph, graph.position())).math(
        "MINIMUM", 1
    )
    coarseness = extent / view["Tolerance"] / (view["Outside"] * (shadow_rays.OFF_SCREEN - 1) + 1)

    shadow, rim, seen = graph.attribute(_HITS, "FLOAT_VECTOR").xyz()

    def reaches_to(name: str) -> Socket:
        nearest = graph.node(
            "GeometryNodeProximity", given[name], target_element="POINTS", Sample_Position=place
        )
        return (nearest["Distance"] / reach).unless(~nearest["Is Valid"], 9)

    gap = reaches_to("Borders")
    is_crossed, is_near = shadow.math("COMPARE", 0.5, 0.49), gap < 1
    is_missed = (gap < 0.67) * (is_crossed < 0.5) * (coarseness > 1 / shadow_rays.FINER)
    on_face = is_face(graph) * given["Casts"] * (reach > size * FINEST_ON_FACE)
    # The clear corners of a cut-out count as rim, which must not spread over what is between them.
    has_border = is_crossed + is_near + on_face + rim * (reaches_to("Outlines") < 1)
    is_wanted = (has_border * (coarseness > 1) + is_missed) * (seen > 0)
    return graph.finish(
        is_wanted + (has_border + rim.math("COMPARE", 0.5, 0.49)) * (coarseness > COARSER)
    )


@shared("Sakuga Shadow Subdivision")
def _subdivided(graph: GeometryGroup) -> NodeTree:
    """The faces that may be lit, with their vertices tested; and the `Unlit` ones."""
    given = graph.inputs(TESTS | _DETAIL | {"Threshold": "Float"})
    place, normal = _place_and_normal(graph, given["Transform"])
    least = given["Threshold"].math("MINIMUM", 0.55) * 2 - 1
    faces_light = normal.unit().dot(shadow_rays.to_light(given, place)[0]) > least
    may_be_lit = faces_light.on("POINT") + is_face(graph)
    found = graph.call(
        shadow_rays.tests(), Place=place, Normal=normal, **graph.passing(given, TESTS)
    )
    view = graph.call(shadow_rays.view(), Place=place)
    start = place + view * (given["Size"] * shadow_rays.SKIP)
    is_hidden = shadow_rays.ray(given["Solids"], start, view, given["Size"] * 0.3)
    hits = graph.vector(found, found["Rim"], ~is_hidden.unless(view["Pixel"] < 1e-12, False))
    details = graph.passing(given, [*_DETAIL, "Size", "Casts", "Solids"])
    needs_detail = graph.call(_needs_detail(), **details)

    def subdivide(coarse: Socket, fine: Socket, unlit: Socket) -> tuple[Socket, ...]:
        lit = graph.keep(coarse, "FACE", may_be_lit)
        large = graph.keep(graph.store(lit, "POINT", **{_HITS: hits}), "FACE", needs_detail)
        return (
            graph.node("GeometryNodeSubdivideMesh", large),
            graph.join([fine, large["Inverted"]]),
            graph.join([unlit, lit["Inverted"]]),
        )

    left, fine, unlit = graph.repeat(
        LEVELS, subdivide, graph.geometry, graph.join([]), graph.join([])
    )
    return graph.finish(
        graph.join([fine, graph.store(left, "POINT", **{_HITS: hits})]), Unlit=unlit
    )


@shared("Sakuga Shadow Bisection")
def _with_border(graph: GeometryGroup) -> NodeTree:
    """Stores a field on the corners of triangles that crosses zero at the shadow's or rim's border.

    A corner that is alone on its side has 1 or -1, and the others what puts the crossing in place.
    """
    given = graph.inputs(TESTS | {"Transform": "Matrix", "Is Rim": "Bool"})
    shadow, rim, _ = graph.attribute(_HITS, "FLOAT_VECTOR").xyz()
    hit = shadow.unless(given["Is_Rim"], rim)
    after, before = (mesh_nodes.next_corner(graph, each) for each in (1, 2))
    crosses = [(hit - hit.at("CORNER", each)).math("ABSOLUTE") for each in (after, before)]
    lone, sign = after.unless(crosses[1], before), hit * 2 - 1
    is_beside_lone = (crosses[0] + crosses[1]).math("COMPARE", 1, 0.5)
    share = graph.attribute(_SHARE)
    place, normal = (
        each.mixed(each.at("CORNER", lone), share)
        for each in _place_and_normal(graph, given["Transform"])
    )
    found = graph.call(
        shadow_rays.tests(), Place=place, Normal=normal, **graph.passing(given, TESTS)
    )
    onward = sign * found.unless(given["Is_Rim"], found["Rim"]).math("MULTIPLY_ADD", 2, -1)

    def stored(
        mesh: Socket, name: Socket | str, value: Socket | float, where: Socket | bool
    ) -> Socket:
        return graph.node(
            "GeometryNodeStoreNamedAttribute", mesh, where, name, value, domain="CORNER"
        )

    mesh = stored(graph.geometry, _SHARE, 0.5, True)
    for step in range(BISECTIONS):
        mesh = stored(
            mesh, _SHARE, onward.math("MULTIPLY_ADD", 0.5 ** (step + 2), share), is_beside_lone
        )
    name = graph.node(
        "GeometryNodeSwitch",
        given["Is_Rim"],
        tone_nodes.SHADOW,
        tone_nodes.RIM,
        input_type="STRING",
    )
    return graph.finish(stored(mesh, name, sign * share / (share * -1 + 1), True))


@shared("Sakuga Shadow Pieces")
def pieces(graph: GeometryGroup) -> NodeTree:
    """The triangles of a mesh that are in a shadow or in the rim, with those fields stored.

    `Others` are the rest of the faces that it `Receives` on.
    """
    given = graph.inputs(INPUTS)
    mesh = graph.call(
        _prepared(), graph.geometry, **graph.passing(given, ["Transform", "Size", "Receives"])
    )
    lit = graph.call(_subdivided(), mesh, **graph.passing(given, [*TESTS, *_DETAIL, "Threshold"]))
    touched = graph.keep(lit, "FACE", graph.attribute(_HITS, "FLOAT_VECTOR").dot((1, 1, 0)))
    mesh, sockets = (
        mesh_nodes.triangulated(graph, touched),
        graph.passing(given, [*TESTS, "Transform"]),
    )
    for is_rim in (False, True):
        mesh = graph.call(_with_border(), mesh, Is_Rim=is_rim, **sockets)
    # Subdivide Mesh drops custom normals.
    to_mesh = graph.node("FunctionNodeTransposeMatrix", given["Transform"])
    normal = to_mesh.turn(graph.attribute(_NORMAL, "FLOAT_VECTOR")).unit()
    meshes = [
        mesh_nodes.with_free_normals(graph, each, normal)
        for each in (mesh, graph.join([touched["Inverted"], lit["Unlit"]]))
    ]
    for name in (_NORMAL, TRUE_NORMAL, CLEARANCE, _HITS, _SHARE):
        meshes = [graph.node("GeometryNodeRemoveAttribute", each, Name=name) for each in meshes]
    return graph.finish(meshes[0], Others=meshes[1])


def lift(graph: GeometryGroup, place: Socket) -> Socket:
    """The least move toward the camera with which a copy covers what is at the place."""
    camera = camera_nodes.active(graph)
    view = graph.call(shadow_rays.view(), Place=place)
    distance = view["Distance"]
    depth_step = (distance * distance / camera["Near"]).unless(
        camera["Flat"], camera["Far"]
    ) / 2**24
    return view * (
        (view["Pixel"] * 0.05).math(
            "MAXIMUM", (depth_step * 4).math("MINIMUM", view["Pixel"] * 0.3)
        )
        + distance * 1e-5
    )


@shared("Sakuga Shadow Lift")
def lifted(graph: GeometryGroup) -> NodeTree:
    """Moves pieces toward the camera by a fraction of a pixel, so that they cover their mesh."""
    matrix, is_doubled = graph.inputs({"Transform": "Matrix", "Doubled": "Bool"}).values()
    move = lift(graph, matrix @ graph.position())
    own_move = matrix.inverse().turn(move)
    # The lining of a doubled face would come out in front of its cloth.
    facing = graph.node("GeometryNodeInputNormal")["True Normal"].dot(own_move)
    mesh = graph.keep(graph.geometry, "FACE", ~(is_doubled & (facing < 0)))
    seen_at = graph.attribute(tone_nodes.PLACE, "FLOAT_VECTOR")
    mesh = graph.store(mesh, "POINT", **{tone_nodes.PLACE: seen_at + move})
    mesh = graph.node("GeometryNodeSetPosition", mesh, Offset=own_move)
    return graph.finish(mesh)


@shared("Sakuga Shadow Merge")
def merged(graph: GeometryGroup) -> NodeTree:
    """The mesh with its `Pieces` and `Others` in place of the faces that have any pieces."""
    own, others = graph.inputs({"Pieces": "Geometry", "Others": "Geometry"}).values()
    polygon = graph.attribute(_POLYGON)

    def has_pieces(number: Socket) -> Socket:
        return mesh_nodes.has_number(graph, own, polygon, number)

    whole = graph.keep(
        mesh_nodes.with_free_normals(graph, graph.geometry), "FACE", has_pieces(graph.index())
    )
    mesh = graph.join([whole["Inverted"], own, graph.keep(others, "FACE", has_pieces(polygon))])
    mesh = graph.node("GeometryNodeRemoveAttribute", mesh, Name=_POLYGON)
    box = graph.node("GeometryNodeBoundBox", mesh)
    distance = (box["Max"] - box["Min"]).length() * 3e-7
    mesh = graph.node("GeometryNodeMergeByDistance", mesh, Distance=distance)
    count = graph.node("GeometryNodeAttributeDomainSize", own)
    return graph.finish(mesh.unless(count < 1, graph.geometry))
