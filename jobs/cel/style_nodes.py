"""A cel style: the two node groups that toned meshes share, which also hold its settings.

A modifier computes the brightness of each face corner, and the shader thresholds it. So a border is
the same straight line across a triangle in EEVEE, in Cycles and in a cut copy. Where the mesh is
shown somewhere else than the modifier saw it, as in a crowd, or the modifier is off, the shader
computes the brightness for each pixel.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import bpy
import numpy as np
from bpy.types import Material, NodeTree, Object

from ...bridge.data import actions, buffers
from ...bridge.nodes import builder, modifiers
from ...bridge.nodes.builder import Graph, Socket
from ...solvers.cel.tones import Shades
from ...solvers.math.arrays import Floats, dot, unit

BRIGHTNESS, BIAS, PLACE = "cel_brightness", "cel_bias", "cel_place"

THRESHOLDS = {2: (0.6,), 3: (0.64, 0.4), 4: (0.78, 0.6, 0.38), 5: (0.85, 0.72, 0.56, 0.36)}
# From no shade to the deepest: a warm half-light, a rose shade, a violet depth.
_TINTS = {0.0: (1, 1, 1), 0.3: (0.87, 0.73, 0.8), 0.6: (0.68, 0.54, 0.7), 1.0: (0.42, 0.33, 0.56)}
_DEPTHS = {2: (0.65,), 3: (0.45, 0.9), 4: (0.25, 0.6, 0.95), 5: (0.2, 0.45, 0.7, 1.0)}
_MARK = "sakuga_look"
_SIDE_ON = 0.5001
"""A little over a half, or a face that is exactly side on would flicker at a threshold of 0.5."""
_SUN = 1
"""`Light.type` as a driver reads it."""

Setting = tuple[str, Any, str]
"""A socket's type, default and tooltip."""

_LIGHTING: dict[str, Setting] = {
    "Light": ("Object", None, "A sun or an empty lights along its -Z, and a lamp from its place"),
    "Direction": ("Vector", (0, 0, 1), "Where the light comes from while none is chosen"),
    "Bias Group": ("String", "", "The vertex group that keeps shade away, as from a face"),
    "Bias": ("Float", 0.5, "Brightness added at full weight. Below zero, the group is shaded"),
}
_RANGES: dict[str, dict[str, Any]] = {
    "Float": {"subtype": "FACTOR", "min_value": 0, "max_value": 1},
    "Vector": {"subtype": "DIRECTION"},
}


@dataclass(frozen=True)
class CelStyle:
    shader: NodeTree
    """The shader group, from a base colour to its tones."""
    lighting: NodeTree
    """The modifier's group."""

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The sockets that hold the settings, by name."""
        trees: Any = (self.lighting, self.shader)
        holders = filter(None, (tree.nodes.get("Settings") for tree in trees))
        return {socket.name: socket for node in holders for socket in node.inputs}

    @property
    def tones(self) -> int:
        return 1 + sum(name.startswith("Threshold") for name in self.settings)

    @property
    def is_whole(self) -> bool:
        """Whether the groups still have every setting, which editing them could take away."""
        known = self.tones in THRESHOLDS
        return known and self.settings.keys() >= {*_LIGHTING, *_shading(self.tones)}

    def shades(self) -> Shades:
        given = {name: socket.default_value for name, socket in self.settings.items()}
        return _shades(self.tones, given)

    def toward_light(self, place: Floats) -> Floats:
        """The unit direction from a place in the world, as the nodes work it out."""
        light = self.settings["Light"].default_value
        if light is None:
            return unit(np.array(self.settings["Direction"].default_value[:]))
        matrix = buffers.matrix(light.matrix_world)
        is_lamp = light.type == "LIGHT" and light.data.type != "SUN"
        return unit(matrix[:3, 3] - place if is_lamp else matrix[:3, 2])

    def brightness(self, places: Floats, normals: Floats) -> Floats:
        """At places in the world that have these unit normals, without any bias."""
        return dot(normals, self.toward_light(places)) * 0.5 + _SIDE_ON

    def lights(self, obj: Any) -> bool:
        """Whether the object's last modifier is this style's, and is on."""
        modifier = modifiers.running(obj, self.lighting)
        return bool(modifier and modifier == obj.modifiers[-1] and modifier.show_render)

    def light(self, obj: Object) -> None:
        """Give the object this style's modifier, as its last."""
        modifier: Any = modifiers.running(obj, self.lighting)
        modifier = modifier or modifiers.attach(obj, self.lighting, "Tones")
        modifier.show_expanded = False
        modifier.show_viewport = modifier.show_render = modifier.use_pin_to_last = True

    def spare_shape_keys(self, obj: Any) -> None:
        """Turn the modifier off if it alone would make the FBX exporter drop the shape keys.

        That exporter applies any modifier but Armature. A bias needs it: no shader reads weights.
        """
        own: Any = modifiers.running(obj, self.lighting)
        others = (each for each in obj.modifiers if each != own and each.type != "ARMATURE")
        is_alone = not any(each.show_viewport or each.show_render for each in others)
        if obj.data.shape_keys and is_alone and not self.settings["Bias Group"].default_value:
            own.show_viewport = own.show_render = False

    def replace_material(self, old: Material, new: Material) -> None:
        """Have the modifier swap a material that an earlier modifier sets."""
        tree: Any = self.lighting
        swaps = (each for each in tree.nodes if each.type == "REPLACE_MATERIAL")
        if any(each.inputs[1].default_value == old for each in swaps):
            return
        for link in [each for each in tree.links if each.to_node.type == "GROUP_OUTPUT"][:1]:
            graph, end = Graph(tree), link.to_socket
            swap = graph.node(
                "GeometryNodeReplaceMaterial", Socket(graph, link.from_socket), old, new
            )
            swap.output.node.location = end.node.location
            end.node.location.x += 220
            tree.links.new(swap.output, end)


def _shades(tones: int, given: dict[str, Any]) -> Shades:
    numbers = range(1, tones)
    return Shades(
        np.sort(np.array([given[f"Threshold {number}"] for number in numbers]))[::-1],
        np.array([given["Lit"], *(given[f"Shade {number}"] for number in numbers)])[:, :3],
        given["Richness"],
        given["Rim"],
        given["Rim Colour"][:3],
    )


def default_shades(tones: int) -> Shades:
    """The shades of a new style."""
    return _shades(tones, {name: default for name, (_, default, _) in _shading(tones).items()})


def new(
    tones: int, light: Object | None, direction: Sequence[float], like: CelStyle | None
) -> CelStyle:
    """A new style. It takes over the settings of `like`, as far as they fit its number of tones."""
    lighting = _lighting()
    style = CelStyle(_shader(tones, lighting), lighting)
    style.shader[_MARK] = style.lighting[_MARK] = True
    settings = style.settings
    settings["Direction"].default_value = direction
    for name, socket in like.settings.items() if like else ():
        if name in settings and (not name[-1].isdigit() or (like and like.tones == tones)):
            settings[name].default_value = socket.default_value
    settings["Light"].default_value = light
    return style


def of(record: Any) -> CelStyle | None:
    """The style that an object's cel record points to."""
    style = CelStyle(record.shader, record.lighting) if record.shader and record.lighting else None
    return style if style and style.is_whole else None


def of_shader(shader: NodeTree | None) -> CelStyle | None:
    """The style that has this shader, whose drivers lead to its lighting."""
    read = actions.driver_targets(shader) if shader else []
    lighting = next((each.id for each in read if each.id and _MARK in each.id), None)
    style = CelStyle(shader, lighting) if shader and lighting else None
    return style if style and style.is_whole else None


def remove_abandoned() -> None:
    """Delete the groups of styles that nothing has any more."""
    remove_unused([tree for tree in bpy.data.node_groups if tree.get(_MARK)])


def groups_in(tree: Any) -> list[NodeTree]:
    return [node.node_tree for node in tree.nodes if node.type == "GROUP" and node.node_tree]


def remove_unused(groups: list[NodeTree]) -> None:
    """Delete those of the groups that nothing uses, and then those that only they held."""
    unused = [group for group in set(groups) if not group.users]
    inner = {each for group in unused for each in groups_in(group)} - set(unused)
    if unused:
        bpy.data.batch_remove(unused)
        remove_unused(list(inner))


@cache
def _shading(tones: int) -> dict[str, Setting]:
    table: dict[str, Setting] = {"Lit": ("Color", (1, 1, 1, 1), "Tints the lit side")}
    for number, threshold in enumerate(THRESHOLDS[tones], 1):
        depth = _DEPTHS[tones][number - 1]
        tint = [np.interp(depth, list(_TINTS), each) for each in np.transpose([*_TINTS.values()])]
        table[f"Threshold {number}"] = (
            "Float",
            threshold,
            "The shade begins below this brightness: 1 faces the light, and 0.5 is side on",
        )
        table[f"Shade {number}"] = ("Color", (*tint, 1), "Tints the base colour in this shade")
    return table | {
        "Richness": ("Float", 0.55, "Deepens each colour's own hue in the shade"),
        "Rim": ("Float", 0, "The width of a bright edge on the lit side"),
        "Rim Colour": ("Color", (0.55, 0.5, 0.42, 1), "The light that the rim adds"),
    }


def _settings(graph: Graph, table: dict[str, Setting]) -> Socket:
    """A node that passes its inputs on. Only a group's sockets can have ranges and tooltips."""
    group: Any = builder.Group(".Sakuga Tone Settings", graph.tree.bl_idname)
    passed = []
    for name, (kind, default, description) in table.items():
        limits = _RANGES.get(kind, {}) | ({"min_value": -1} if name == "Bias" else {})
        passed.append(
            group.input(name, kind, **limits, default_value=default, description=description)
        )
        group.tree.interface.new_socket(name, in_out="OUTPUT", socket_type=f"NodeSocket{kind}")
    group.node("NodeGroupOutput", *passed)
    holder = graph.call(group.tree)
    holder.output.node.name = holder.output.node.label = "Settings"
    return holder


def _driven(graph: Graph, lighting: NodeTree, setting: str, path: str, otherwise: int) -> Socket:
    """A Value node that follows a lighting setting, through a driver that needs no Python."""
    number = graph.node("ShaderNodeValue")
    curve = number.output.driver_add("default_value")
    curve.keyframe_points.clear()
    curve.driver.type = "SUM"
    target = curve.driver.variables.new().targets[0]
    target.id_type, target.id = "NODETREE", lighting
    target.data_path = f'nodes["Settings"].inputs["{setting}"].default_value{path}'
    target.use_fallback_value, target.fallback_value = True, otherwise
    return number


def _driven_vector(graph: Graph, lighting: NodeTree, setting: str, path: str = "") -> Socket:
    return graph.vector(*(_driven(graph, lighting, setting, f"{path}[{i}]", 0) for i in range(3)))


def _toward_light(graph: Graph, lighting: NodeTree, direction: Socket, place: Socket) -> Socket:
    """The unit direction from a place in the world. For both kinds of tree."""
    axis, origin = (_driven_vector(graph, lighting, "Light", f".matrix_world[{i}]") for i in (2, 3))
    is_chosen = _driven(graph, lighting, "Light", ".matrix_world[3][3]", 0)
    kind = _driven(graph, lighting, "Light", ".data.type", _SUN)
    is_sun = graph.node("ShaderNodeMath", kind, _SUN, 0.1, operation="COMPARE")
    parallel = _mix(is_chosen, direction, axis)
    return (_mix(is_sun, origin, parallel) - place * (is_sun * -1 + 1)).unit()


def _brightness(normal: Socket, toward_light: Socket) -> Socket:
    """From 0 facing away from the light to 1 facing it."""
    return normal.unit().dot(toward_light).math("MULTIPLY_ADD", 0.5, _SIDE_ON)


def _mix(factor: Socket, first: Socket, second: Socket) -> Socket:
    return first + (second - first) * factor


def _lighting() -> NodeTree:
    graph = builder.GeometryGroup("Sakuga Tone Light")
    settings = _settings(graph, _LIGHTING)
    world = graph.node("GeometryNodeObjectInfo", graph.node("GeometryNodeSelfObject"))["Transform"]
    normals = graph.node("FunctionNodeInvertMatrix", world)
    normals = graph.node("FunctionNodeTransposeMatrix", normals)
    normal = graph.node("GeometryNodeInputNormal")
    normal = graph.node("FunctionNodeTransformDirection", normal, normals)
    place = graph.node("FunctionNodeTransformPoint", graph.position(), world)
    bias = graph.attribute(settings["Bias Group"]) * settings["Bias"]
    light = _toward_light(graph, graph.tree, settings["Direction"], place).on("POINT")
    brightness = _brightness(normal, light) + graph.attribute(BIAS)
    mesh = graph.store(graph.geometry, "POINT", **{PLACE: place, BIAS: bias})
    graph.tree.is_modifier = True
    return graph.finish(graph.store(mesh, "CORNER", **{BRIGHTNESS: brightness}))


def _shader(tones: int, lighting: NodeTree) -> NodeTree:
    """`Shades` as nodes."""
    graph = builder.Group("Sakuga Tones", "ShaderNodeTree")
    base = graph.input("Colour", "Color")
    fixed = graph.input(
        "Tone", default_value=-1, description="One flat tone, or -1 for the light's"
    )
    settings, surface = _settings(graph, _shading(tones)), graph.node("ShaderNodeNewGeometry")

    def blend(factor: Any, first: Any, second: Any, mode: str = "MIX") -> Socket:
        return graph.node("ShaderNodeMixRGB", factor, first, second, blend_type=mode)

    brightness = _surface_brightness(graph, lighting, surface)
    tone = brightness < settings["Threshold 1"]
    for number in range(2, tones):
        tone += brightness < settings[f"Threshold {number}"]
    tone = _mix(fixed > -0.5, tone, fixed)
    tint = settings["Lit"]
    for number in range(1, tones):
        tint = blend(tone > number - 0.5, tint, settings[f"Shade {number}"])
    peak = graph.node("ShaderNodeSeparateColor", base, mode="HSV")[2]
    hue = blend(1, base, peak.math("MAXIMUM", 1e-6), "DIVIDE")
    colour = blend(1, base, tint, "MULTIPLY")
    colour = blend(settings["Richness"] * tone / (tones - 1), colour, hue, "MULTIPLY")
    facing = surface["Normal"].dot(surface["Incoming"]).math("ABSOLUTE")
    rim = (facing < settings["Rim"]) * (tone < tones - 1.5)
    colour = blend(rim, colour, settings["Rim Colour"], "SCREEN")
    return graph.finish(graph.node("ShaderNodeEmission", colour))


def _surface_brightness(graph: Graph, lighting: NodeTree, surface: Socket) -> Socket:
    stored, bias, seen_at = (
        graph.node("ShaderNodeAttribute", attribute_name=name) for name in (BRIGHTNESS, BIAS, PLACE)
    )
    place = surface["Position"]
    # Renderers turn the normal of a back face round, but a face has one tone on both its sides.
    normal = surface["Normal"] * (surface["Backfacing"] * -2 + 1)
    direction = _driven_vector(graph, lighting, "Direction")
    by_pixel = _brightness(normal, _toward_light(graph, lighting, direction, place)) + bias[2]
    reach = place.length() + graph.node("ShaderNodeCameraData")["View Distance"]
    return _mix((seen_at["Vector"] - place).length() < reach * 1e-4, by_pixel, stored[2])
