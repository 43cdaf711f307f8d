"""The node groups that cast rays, to tell whether a point is in a shadow or in the rim.

Lengths are in sizes of the character. Places and directions are in the world.
"""

from bpy.types import NodeTree

from ...bridge.data import head_attributes
from ...bridge.nodes import camera_nodes
from ...bridge.nodes.builder import GeometryGroup, Socket, shared
from ...solvers.cel.head_mesh import Region

SKIP, SKIP_ON_HAIR = 0.003, 0.02
"""What is nearer than this toward the light casts no shadow. Locks would speckle each other."""
TURNED_AWAY = 0.1
"""Where the cosine to the light is below this, a ray passes out through the body's own far side.

The normals, custom ones included, then decide where that side is shaded.
"""
HEAD = 4
"""What is within this many half widths of a face casts its shadow from nearly in front.

That is how a fringe's is drawn. The true direction would throw the locks beside the face across it
in stripes.
"""
FRINGE_SLANT, FRINGE_SKIP = 0.9, 0.001
RIM_GAP = 0.06
"""An edge has a rim if nothing is this near behind it."""
IN_PICTURE, PIXELS, FINEST, WITHOUT_CAMERA = 1 / 220, 3, 0.002, 0.004
"""The reach down to which faces are subdivided: a share of the picture, though no less than some
pixels or than a length; and the length for any view."""
FINER = 3
"""Faces whose corners all miss a thin shadow or a thin gap are subdivided this much further."""
OFF_SCREEN = 8
"""Faces outside the picture stay this much coarser."""
MOST_SAMPLES = 400
FAR = 1e7

CLEARANCE, TRUE_NORMAL = "sakuga_clearance", "sakuga_true_normal"
"""Attributes: how far above the surface a ray starts, and the surface's own normal."""
LIGHT = {"Light": "Vector", "Lamp": "Float"}
"""The inputs for `tone_nodes.light_source`."""
TESTS = LIGHT | dict.fromkeys(("Casters", "Not Faces", "Solids"), "Geometry")
TESTS |= {"Forward": "Vector", "Size": "Float", "Casts": "Bool", "Rim": "Float"}
"""The inputs of `tests`: what stops rays; the head's direction, as long as half the face is
wide; and the rim's width."""

Sockets = dict[str, Socket]


def is_face(graph: GeometryGroup) -> Socket:
    """1 on a face and its features, and otherwise 0."""
    region = graph.attribute(head_attributes.REGION)
    return (region > 0.5) - region.math("COMPARE", Region.HAIR, 0.5)


def ray(target: Socket, start: Socket, way: Socket, reach: Socket | float) -> Socket:
    sockets = {"Source_Position": start, "Ray_Direction": way, "Ray_Length": reach}
    return target.graph.node("GeometryNodeRaycast", target, **sockets)


def to_light(given: Sockets, place: Socket) -> tuple[Socket, Socket]:
    """The direction and the distance."""
    offset = given["Light"] - place * given["Lamp"]
    return offset.unit(), offset.length().unless(given["Lamp"] < 0.5, FAR)


@shared("Sakuga Shadow View")
def view(graph: GeometryGroup) -> NodeTree:
    """The direction from a `Place` to the camera, its `Distance`, and a `Pixel` there.

    `Tolerance` is the reach to which a face of some `Reach` about it is subdivided. Without a
    camera, it is the same everywhere, and no face is `Outside` the picture.
    """
    place, reach, size = graph.inputs(
        {"Place": "Vector", "Reach": "Float", "Size": "Float"}
    ).values()
    camera = camera_nodes.active(graph)
    seen, is_flat = camera.inverse() @ place, camera["Flat"]
    x, y, z = seen.xyz()
    half_width = (reach - z).unless(is_flat, 1) * camera["Reach"] * 1.1 / camera["Zoom"]
    is_outside = x.math("ABSOLUTE").math("MAXIMUM", y.math("ABSOLUTE")) - reach > half_width
    pixel = (seen.length() - reach).math("MAXIMUM", 0).unless(is_flat, 1) / camera["Zoom"]
    pixels = (camera["Reach"] * 2 * IN_PICTURE).math("MAXIMUM", PIXELS)
    has_no_camera = camera["Zoom"] < 1e-9
    finest = (
        (pixel * pixels).math("MAXIMUM", size * FINEST).unless(has_no_camera, size * WITHOUT_CAMERA)
    )
    return graph.finish(
        camera.turn((seen * -1).unless(is_flat, (0, 0, 1))).unit(),
        Distance=seen.length(),
        Pixel=pixel,
        Tolerance=finest,
        Outside=is_outside.unless(has_no_camera, 0),
    )


@shared("Sakuga Shadow Borders")
def borders(graph: GeometryGroup) -> NodeTree:
    """Points on the borders of shadows, which are where the casters' lit silhouettes land."""
    given = graph.inputs(LIGHT | {"Solids": "Geometry", "Size": "Float"})
    here, skip = graph.position(), given["Size"] * SKIP
    light, distance = to_light(given, here)
    side = graph.node("GeometryNodeInputNormal")["True Normal"].dot(light).math("SIGN")
    is_open = graph.node("GeometryNodeInputMeshEdgeNeighbors") < 1.5
    is_silhouette = (side.on("FACE").math("ABSOLUTE") < 0.99) + is_open
    ends = graph.node("GeometryNodeInputMeshEdgeVertices")
    edges = graph.capture(graph.geometry, "EDGE", span=ends[3] - ends[2])
    middles = graph.node("GeometryNodeMeshToPoints", edges, is_silhouette, mode="EDGES")

    step = graph.call(view(), Place=here, Size=given["Size"])["Tolerance"] / FINER
    count = ((edges["span"].length() / step).clamp(0, MOST_SAMPLES) + 1).math("FLOOR")
    middles = graph.capture(middles, "POINT", count=count)
    copies = graph.node("GeometryNodeDuplicateElements", middles, Amount=middles["count"])
    along = middles["count"].math("POWER", -1) * (copies["Duplicate Index"] * 2 + 1) * 0.5 - 0.5
    points = graph.node("GeometryNodeSetPosition", copies, Offset=edges["span"] * along)

    lit = graph.keep(points, "POINT", ~ray(graph.geometry, here + light * skip, light, distance))
    onward = ray(given["Solids"], here - light * skip, light * -1, FAR)
    lit = graph.capture(lit, "POINT", lands=onward, place=onward["Hit Position"])
    landed = graph.keep(lit, "POINT", lit["lands"])
    return graph.finish(graph.node("GeometryNodeSetPosition", landed, Position=lit["place"]))


@shared("Sakuga Shadow Test")
def _is_in_shadow(graph: GeometryGroup) -> NodeTree:
    given = graph.inputs(TESTS | {"Place": "Vector"})
    place, size = given["Place"], given["Size"]
    light, distance = to_light(given, place)
    head = given["Forward"].length() * HEAD
    on_face, region = is_face(graph) * head > 0, graph.attribute(head_attributes.REGION)
    skip = region.math("COMPARE", Region.HAIR, 0.5) * (SKIP_ON_HAIR - SKIP) + SKIP
    skip = (skip * size).unless(on_face, head)
    outward = graph.attribute(TRUE_NORMAL, "FLOAT_VECTOR")
    cosine = outward.dot(light)
    start = place + outward * (graph.attribute(CLEARANCE) * (cosine > 0)) + light * skip
    distance = (distance - skip).math("MAXIMUM", 0)
    first = ray(given["Casters"], start, light, distance)
    leaves = (first["Hit Normal"].dot(light) > 0) * (cosine < TURNED_AWAY) * ~on_face
    passed = first["Hit Distance"] + size * SKIP
    second = ray(
        given["Casters"],
        start + light * passed,
        light,
        (distance - passed).math("MAXIMUM", 0) * leaves,
    )
    far = first.unless(leaves, second)
    slanted = (given["Forward"].unit() + light * FRINGE_SLANT).unit()
    start = place + slanted * (size * FRINGE_SKIP)
    near = ray(given["Not_Faces"], start, slanted, head * on_face)
    return graph.finish(far | near.unless(head < 1e-12, False))


@shared("Sakuga Rim Test")
def _is_in_rim(graph: GeometryGroup) -> NodeTree:
    """Whether the camera sees past the mesh, a rim's width outward from the place."""
    given = graph.inputs(TESTS | {"Place": "Vector", "Normal": "Vector"})
    place, gap = given["Place"], given["Size"] * RIM_GAP
    to_camera = graph.call(view(), Place=place)
    # A surface that is seen at a slant falls away within the rim's width, and is no gap for that.
    facing = given["Normal"].dot(to_camera).math("ABSOLUTE").math("MAXIMUM", 1e-3)
    gap += (given["Rim"] * 2 / facing).math("MINIMUM", gap * 5)

    def on_screen(direction: Socket) -> Socket:
        return direction - to_camera * direction.dot(to_camera)

    # A flat face has no outward direction, and takes the light's.
    outward = on_screen(given["Normal"]) + on_screen(to_light(given, place)[0]).unit() * 0.25
    start = place + outward.unit() * given["Rim"] + to_camera * gap
    is_feature = graph.attribute(head_attributes.REGION).math("COMPARE", Region.FEATURE, 0.5)
    return graph.finish(~(ray(given["Solids"], start, to_camera * -1, gap * 2) | is_feature))


@shared("Sakuga Shadow Tests")
def tests(graph: GeometryGroup) -> NodeTree:
    """Whether a `Place` with a `Normal` is in a shadow, and whether it is in the `Rim`."""
    given = graph.inputs(TESTS | {"Place": "Vector", "Normal": "Vector"})
    normal = given.pop("Normal").unit()
    return graph.finish(
        graph.call(_is_in_shadow(), **given).unless(~given["Casts"], False),
        Rim=graph.call(_is_in_rim(), Normal=normal, **given).unless(given["Rim"] < 1e-9, False),
    )
