"""Decides which of a scene's meshes cast shadows, and which receive them and a rim."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bpy.types import Material, Object, Scene, ViewLayer

from ...bridge.data import actions, head_attributes, instances, objects
from ...bridge.data.instances import Instancers, Placed
from ...bridge.nodes import modifiers
from ...bridge.shading import opacity, outline_shells, surface_maps
from ...properties.cel import CelRecord
from ..core import figure_size, selection
from . import doubled_faces, enclosures, style_nodes
from .object_inputs import Carried
from .style_nodes import CelStyle

MAX_TRIANGLES = 2_000_000
"""A mesh with more neither casts nor receives."""
LARGEST_RIMMED = 4
"""In human heights. A larger mesh without a rig is scenery, and has no rim."""
ABSENT, UNSEEN, SEEN = range(3)
"""How a view layer has a mesh. An unseen one, such as a holdout, only casts."""
_SURFACES = ("CURVE", "FONT", "SURFACE", "META")
"""Types of object that cast shadows besides meshes."""

Slot = tuple[Any, int, str]
"""An object, the number of one of its material slots, and that slot's `opacity.kind`."""


@dataclass(frozen=True)
class ShadowPart:
    """A mesh, where it stands itself or where collection instances show it."""

    obj: Any
    instancers: Instancers
    style: CelStyle | None
    """None if it only casts."""
    casts: bool
    in_layers: tuple[int, ...] = ()
    """How each view layer has it. Empty if all have it alike."""

    @cached_property
    def slots(self) -> list[Slot]:
        numbers = range(len(self.obj.material_slots) or 1)
        return [(self.obj, number, opacity.kind(self.obj, number)) for number in numbers]

    @cached_property
    def instanced(self) -> list[Slot] | None:
        """Of the meshes that its own nodes may instance, the slots that are not solid.

        None if it has no such nodes.
        """
        running = modifiers.of_the_user(self.obj)
        own = [each for each in running if not outline_shells.is_shell_modifier(each)]
        sources = dict.fromkeys(obj for each in own for obj in modifiers.objects_named(each))
        slots = (
            (obj, number, opacity.kind(obj, number))
            for obj in sources
            if obj.type == "MESH"
            for number, material in enumerate(obj.data.materials)
            if material
        )
        return [each for each in slots if each[2] != opacity.SOLID] if own else None

    @cached_property
    def carried(self) -> Carried:
        return Carried((self.obj, self.instancers))

    @property
    def receiving(self) -> list[bool]:
        """For each slot, whether the overlay draws on it."""
        return [
            kind != opacity.SHEER and self.carried.is_known(slot) for _, slot, kind in self.slots
        ]

    @property
    def is_seen_at_times(self) -> bool:
        return actions.is_animated(self.obj, "visible_camera")

    @cached_property
    def size(self) -> float:
        """That of its character. Scenery takes a human's at most, as its shadows fall on people."""
        own = figure_size.of(self.obj)
        return own if objects.rig_of(self.obj) else min(own, figure_size.HUMAN)

    @property
    def has_rim(self) -> bool:
        is_small = figure_size.of(self.obj) < LARGEST_RIMMED * figure_size.HUMAN
        return is_small or objects.rig_of(self.obj) is not None

    @property
    def hiding(self) -> list[Object]:
        """Those of the mesh and its instancers whose visibility is animated."""
        shown = self.obj, *self.instancers
        return [each for each in shown if actions.is_animated(each, "hide_render")]

    @property
    def own_materials(self) -> dict[int, Material]:
        """By slot, the materials of a receiver that are the object's and not its mesh's."""
        slots = enumerate(self.obj.material_slots if self.style else ())
        return {number: slot.material for number, slot in slots if slot.link == "OBJECT"}

    @property
    def summary(self) -> list[Any]:
        """What its nodes are built from, without names."""
        obj, offsets = self.obj, list(map(instances.offset, self.instancers))
        slots = [
            surface_maps.summary(owner, slot) if kind == opacity.CUT_OUT else kind
            for owner, slot, kind in (*self.slots, *(self.instanced or ()))
        ]
        own = [self.casts, offsets, slots, self.instanced is None, len(self.hiding), self.in_layers]
        if self.style is None:
            return own
        names = filter(obj.__contains__, head_attributes.VECTORS)
        vectors = [actions.is_animated(obj, f'["{name}"]') or obj[name][:] for name in names]
        own.append([(each.name, each.active_render) for each in obj.data.uv_layers])
        is_doubled = doubled_faces.modifier_of(obj) is not None
        return [
            *own,
            self.size,
            self.has_rim,
            vectors,
            list(self.own_materials),
            is_doubled,
            self.receiving,
            self.carried.summary,
            self.is_seen_at_times,
        ]


def parts(scene: Scene, chosen: Mapping[Placed, CelStyle | None] | None = None) -> list[ShadowPart]:
    """Empty if nothing receives. The `chosen` receive in place of the meshes that show tones."""
    if chosen is not None and not any(chosen.values()):
        return []
    layers = [_in_layer(layer) for layer in scene.view_layers]
    placed = dict.fromkeys(each for those in (*layers, chosen or ()) for each in those)
    shown = [each for each in placed if _is_usable(each[0])]
    if chosen is None:
        chosen = shown_tones(
            each for each in shown if any(layer.get(each) == SEEN for layer in layers)
        )
    else:
        layers = []
    styles = {each: style for each in shown if (style := chosen.get(each)) and style.has_overlay}
    if not styles:
        return []
    lights = (style.settings["Light"].default_value for style in set(styles.values()))
    places = enclosures.places_to_light(scene, (obj for obj, _ in styles), lights)
    found = []
    for each in shown:
        (obj, instancers), style = each, styles.get(each)
        is_toned = style or CelRecord.stored(obj).shader
        casts = obj.visible_shadow and bool(
            is_toned or instancers or obj.type != "MESH" or not enclosures.encloses(obj, places)
        )
        states = tuple(layer.get(each, ABSENT) for layer in layers)
        if casts or style:
            found.append(ShadowPart(obj, instancers, style, casts, states * (len(set(states)) > 1)))
    return found


def shown_tones(placed: Iterable[Placed]) -> dict[Placed, CelStyle | None]:
    """The styles of those that the camera sees on any frame."""
    seen = (
        each
        for each in placed
        if each[0].visible_camera or actions.is_animated(each[0], "visible_camera")
    )
    return {each: style_nodes.of(CelRecord.stored(each[0])) for each in seen}


def _in_layer(layer: ViewLayer) -> dict[Placed, int]:
    """What the view layer renders, and how."""
    found: dict[Placed, int] = {}
    rendered: list[Any] = objects.rendered(layer)
    for obj in rendered:
        is_masked = obj.holdout_get(view_layer=layer) or obj.indirect_only_get(view_layer=layer)
        state = UNSEEN if is_masked or obj.is_holdout or obj.is_shadow_catcher else SEEN
        found |= dict.fromkeys([(obj, ()), *instances.shown_by(obj)], state)
    return found


def _is_usable(obj: Any) -> bool:
    if obj.type != "MESH" or not selection.is_model(obj):
        return obj.type in _SURFACES and selection.is_model(obj)
    is_emitter = obj.particle_systems or obj.instance_type != "NONE"
    is_small = len(obj.data.loops) - 2 * len(obj.data.polygons) <= MAX_TRIANGLES
    return bool(is_small and (obj.show_instancer_for_render or not is_emitter))
