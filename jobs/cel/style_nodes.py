"""A cel style: the two node groups that toned meshes share, which also hold its settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import bpy
import numpy as np
from bpy.types import Material, NodeTree, Object

from ...bridge.data import actions, buffers
from ...bridge.nodes import modifiers
from ...bridge.nodes.builder import Graph, Socket
from ...solvers.cel.tones import Shades
from ...solvers.math.arrays import Floats, dot, unit
from . import style_settings, tone_nodes

_MARK = "sakuga_look"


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
        known = self.tones in style_settings.THRESHOLDS
        return known and self._lacking <= style_settings.PLAIN.keys() - {"Rim"}

    @property
    def is_current(self) -> bool:
        """False for a style of format 1, which lacks the settings that later ones added."""
        return not self._lacking

    @property
    def is_plain(self) -> bool:
        return not any(self.settings[name].default_value for name in style_settings.PLAIN)

    @property
    def _lacking(self) -> set[str]:
        return {
            *style_settings.LIGHTING,
            *style_settings.shading(self.tones),
        } - self.settings.keys()

    @property
    def has_overlay(self) -> bool:
        """Whether it has cast shadows or a rim on any frame, which an overlay draws."""
        trees = {"Cast Shadows": self.lighting, "Rim": self.shader}
        return self.is_current and any(
            self.settings[name].default_value
            or actions.is_animated(tree, self.settings[name].path_from_id("default_value"))
            for name, tree in trees.items()
        )

    def shades(self) -> Shades:
        given = {name: socket.default_value for name, socket in self.settings.items()}
        return _shades(self.tones, style_settings.PLAIN | given)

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
        return dot(normals, self.toward_light(places)) * 0.5 + tone_nodes.SIDE_ON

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
        given["Author"],
        bool(given["Clean Face"]),
        given["Ring"],
    )


def default_shades(tones: int) -> Shades:
    """The shades of a new style."""
    return _shades(
        tones, {name: default for name, (_, default, _) in style_settings.shading(tones).items()}
    )


def new(
    tones: int, light: Object | None, direction: Sequence[float], like: CelStyle | None
) -> CelStyle:
    """A new style. It takes over the settings of `like`, as far as they fit its number of tones."""
    lighting = tone_nodes.lighting_group()
    style = CelStyle(tone_nodes.shader_group(tones, lighting), lighting)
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
