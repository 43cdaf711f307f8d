"""Builds the two node groups of a cel style.

A modifier computes the brightness of each face corner, and the shader thresholds it. So a border is
the same straight line across a triangle in EEVEE, in Cycles and in a cut copy. Where the mesh is
shown somewhere else than the modifier saw it, as in a crowd, or the modifier is off, the shader
computes the brightness for each pixel.
"""

from typing import Any

from bpy.types import NodeTree

from ...bridge.nodes import builder
from ...bridge.nodes.builder import Graph, Socket
from ...solvers.cel.tones import BELOW_THRESHOLD, FACE_SHADE, FEATURE_SHADE, RING_HUE, RING_IN_SHADE
from . import style_settings
from .head_nodes import HeadShader

BRIGHTNESS, BIAS, PLACE = "cel_brightness", "cel_bias", "cel_place"
SHADOW, RIM = "cel_shadow", "cel_rim"
"""Attributes that are above 0 in a cast shadow and in the rim."""
AGENT_SHADE = "cel_agent_shade"
"""On an agent's instance: two heights between which it is shaded, and how much that counts in
place of `SHADOW`."""
SIDE_ON = 0.5001
"""A little over a half, or a face that is exactly side on would flicker at a threshold of 0.5."""
_SUN = 1
"""`Light.type` as a driver reads it."""


def _driven(graph: Graph, lighting: NodeTree, setting: str, path: str, otherwise: int) -> Socket:
    """A Value node that follows a lighting setting, through a driver that needs no Python."""
    number = graph.node("ShaderNodeValue")
    curve = number.output.driver_add("default_value")
    curve.keyframe_points.clear()
    curve.driver.type = "SUM"
    target = curve.driver.variables.new().targets[0]
    target.id_type, target.id = "NODETREE", lighting
    target.data_path = style_settings.path(setting) + path
    target.use_fallback_value, target.fallback_value = True, otherwise
    return number


def _driven_vector(graph: Graph, lighting: NodeTree, setting: str, path: str = "") -> Socket:
    return graph.vector(*(_driven(graph, lighting, setting, f"{path}[{i}]", 0) for i in range(3)))


def light_source(
    graph: Graph, lighting: NodeTree, direction: Socket | None = None
) -> tuple[Socket, Socket]:
    """In the world, a lamp's place and 1, or else the direction toward the light and 0."""
    direction = direction or _driven_vector(graph, lighting, "Direction")
    axis, origin = (_driven_vector(graph, lighting, "Light", f".matrix_world[{i}]") for i in (2, 3))
    is_chosen = _driven(graph, lighting, "Light", ".matrix_world[3][3]", 0)
    kind = _driven(graph, lighting, "Light", ".data.type", _SUN)
    is_sun = graph.node("ShaderNodeMath", kind, _SUN, 0.1, operation="COMPARE")
    return origin.mixed(direction.mixed(axis, is_chosen), is_sun), is_sun * -1 + 1


def toward_light(source: tuple[Socket, Socket], place: Socket) -> Socket:
    """The unit direction from a place in the world to a `light_source`."""
    return (source[0] - place * source[1]).unit()


def _brightness(normal: Socket, light: Socket) -> Socket:
    """From 0 facing away from the light to 1 facing it."""
    return normal.unit().dot(light).math("MULTIPLY_ADD", 0.5, SIDE_ON)


def lighting_group() -> NodeTree:
    graph = builder.GeometryGroup("Sakuga Tone Light")
    settings = style_settings.add(graph, style_settings.LIGHTING)
    world = graph.node("GeometryNodeObjectInfo", graph.node("GeometryNodeSelfObject"))["Transform"]
    normals = graph.node("FunctionNodeInvertMatrix", world)
    normals = graph.node("FunctionNodeTransposeMatrix", normals)
    normal = graph.node("GeometryNodeInputNormal")
    normal = graph.node("FunctionNodeTransformDirection", normal, normals)
    place = graph.node("FunctionNodeTransformPoint", graph.position(), world)
    bias = graph.attribute(settings["Bias Group"]) * settings["Bias"]
    light = toward_light(light_source(graph, graph.tree, settings["Direction"]), place).on("POINT")
    brightness = _brightness(normal, light) + graph.attribute(BIAS)
    mesh = graph.store(graph.geometry, "POINT", **{PLACE: place, BIAS: bias})
    graph.tree.is_modifier = True
    return graph.finish(graph.store(mesh, "CORNER", **{BRIGHTNESS: brightness}))


def shader_group(tones: int, lighting: NodeTree) -> NodeTree:
    """`Shades` as nodes."""
    graph = builder.Group("Sakuga Tones", "ShaderNodeTree")
    base = graph.input("Colour", "Color")
    fixed = graph.input(
        "Tone", default_value=-1, description="One flat tone, or -1 for the light's"
    )
    author_tint = graph.input("Author Tint", "Color", default_value=(1, 1, 1, 1))
    has_tint = graph.input("Has Tint")
    multiplier = graph.input("Sphere Multiply", "Color", default_value=(1, 1, 1, 1))
    addend = graph.input("Sphere Add", "Color", default_value=(0, 0, 0, 1))
    settings = style_settings.add(graph, style_settings.shading(tones))
    surface = graph.node("ShaderNodeNewGeometry")
    light = toward_light(light_source(graph, lighting), surface["Position"])
    head = HeadShader(graph, light, surface["Incoming"], settings["Clean Face"])

    def blend(factor: Any, first: Any, second: Any, mode: str = "MIX") -> Socket:
        return graph.node("ShaderNodeMixRGB", factor, first, second, blend_type=mode)

    def hue_of(colour: Socket) -> Socket:
        peak = graph.node("ShaderNodeSeparateColor", colour, mode="HSV")[2]
        return blend(1, colour, peak.math("MAXIMUM", 1e-6), "DIVIDE")

    def tone_at(brightness: Socket) -> Socket:
        first, *others = (brightness < settings[f"Threshold {n}"] for n in range(1, tones))
        return sum(others, first)

    unshaded, shaded = map(tone_at, _brightnesses(graph, surface, light, head, settings))
    tone = unshaded.mixed(shaded, _shadow(graph, surface).math("MAXIMUM", head.is_shaded))
    tone = tone.mixed(fixed, fixed > -0.5)
    depth, is_lit = tone / (tones - 1), tone < 0.5

    base = blend(settings["Author"], base, multiplier, "MULTIPLY")
    base = blend(settings["Author"], base, addend, "ADD")
    tint = settings["Lit"]
    for number in range(1, tones):
        tint = blend((tone - (number - 1)).clamp(0, 1), tint, settings[f"Shade {number}"])
    tint = blend(settings["Richness"] * depth, tint, hue_of(base), "MULTIPLY")
    tint = blend(head.is_face * (1 - FACE_SHADE), tint, settings["Lit"])
    authored = blend(depth, settings["Lit"], author_tint, "MULTIPLY")
    tint = blend(settings["Author"] * has_tint, tint, authored)
    tint = blend(head.is_feature * (1 - FEATURE_SHADE), tint, settings["Lit"])
    colour = blend(1, base, tint, "MULTIPLY")

    shine = blend(RING_HUE, (1, 1, 1, 1), hue_of(blend(1, base, settings["Lit"], "MULTIPLY")))
    strength = settings["Ring"] * is_lit.math("MAXIMUM", RING_IN_SHADE)
    colour = blend(head.is_in_ring * strength, colour, shine, "SCREEN")
    is_rim = (_attribute(graph, RIM)[2] > 0) * is_lit
    colour = blend(is_rim, colour, settings["Rim Colour"], "SCREEN")
    return graph.finish(graph.node("ShaderNodeEmission", colour))


def _attribute(graph: Graph, name: str) -> Socket:
    return graph.node("ShaderNodeAttribute", attribute_name=name)


def _shadow(graph: Graph, surface: Socket) -> Socket:
    """1 in a cast shadow, and otherwise 0. Only on an agent can it be in between."""
    low, high, share = graph.node(
        "ShaderNodeAttribute", attribute_name=AGENT_SHADE, attribute_type="INSTANCER"
    )["Vector"].xyz()
    height = surface["Position"].xyz()[2]
    return (_attribute(graph, SHADOW)[2] > 0).mixed((height > low) * (height < high), share)


def _brightnesses(
    graph: Graph, surface: Socket, light: Socket, head: HeadShader, settings: Socket
) -> tuple[Socket, Socket]:
    """Outside a shadow, and inside one. All of a face that is shaded as one shape counts as lit."""
    threshold = settings["Threshold 1"]
    stored, bias = (_attribute(graph, name)[2] for name in (BRIGHTNESS, BIAS))
    place, seen_at = surface["Position"], _attribute(graph, PLACE)["Vector"]
    # Renderers turn the normal of a back face round, but a face has one tone on both its sides.
    normal = surface["Normal"] * (surface["Backfacing"] * -2 + 1)
    reach = place.length() + graph.node("ShaderNodeCameraData")["View Distance"]
    own = _brightness(normal, light).mixed(stored - bias, (seen_at - place).length() < reach * 1e-4)
    own = own.mixed(1, head.is_shaped)
    in_shadow = own.math("MINIMUM", (threshold - BELOW_THRESHOLD).math("MINIMUM", 0.5))
    return own + bias, in_shadow + bias
