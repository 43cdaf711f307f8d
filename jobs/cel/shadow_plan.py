"""Decides which of a scene's meshes cast shadows, and which receive them and a rim."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from bpy.types import Material, Object, Scene, ViewLayer

from ...bridge.data import actions, head_attributes, instances, meshes, objects
from ...bridge.data.instances import Instancers, Placed
from ...bridge.nodes import crowd_nodes, modifiers
from ...bridge.shading import opacity, outline_shells, surface_maps
from ...properties.cel import CelRecord
from ...properties.crowd import CrowdSettings
from ..core import figure_size, selection
from . import cel_materials, doubled_faces, enclosures, object_inputs, style_nodes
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
    def read(self) -> set[Any]:
        """The objects, materials and shader that its nodes refer to."""
        holed = (obj.data.materials[slot] for obj, slot, _ in self.instanced or ())
        shader = self.style and self.style.shader
        return {self.obj, *self.instancers, shader, *self.own_materials.values(), *holed} - {None}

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


@dataclass(frozen=True)
class CrowdPart(ShadowPart):
    """A crowd of instances. Of its characters with tones, those that have its `style` receive."""

    @cached_property
    def table(self) -> Any:
        return _table_of(self.obj)

    @cached_property
    def models(self) -> list[Any]:
        return crowd_nodes.models_in(self.table)

    @cached_property
    def slots(self) -> list[Slot]:
        """Those of its characters."""
        return [
            (model, number, opacity.kind(model, number))
            for model in self.models
            for number, material in enumerate(model.data.materials)
            if material
        ]

    @cached_property
    def instanced(self) -> list[Slot]:
        return [each for each in self.slots if each[2] != opacity.SOLID]

    @cached_property
    def receivers(self) -> dict[CelStyle, list[Material]]:
        """By style, the materials that the overlay draws on."""
        found = defaultdict(list)
        for model, number, kind in self.slots:
            style = cel_materials.look_of(material := model.data.materials[number])
            read = (port.socket.node for port in object_inputs.read_by(material))
            is_known = all(getattr(node, "attribute_name", "") == crowd_nodes.TINT for node in read)
            if self.style and style and style.has_overlay and kind != opacity.SHEER and is_known:
                found[style].append(material)
        return found

    @cached_property
    def ends(self) -> tuple[float, float, float]:
        """The heights of its characters' lowest and highest points, and their longest side."""
        points = np.concatenate([meshes.points(each.data) for each in self.models])
        low, high = points.min(0), points.max(0)
        return float(low[2]), float(high[2]), float((high - low).max())

    @cached_property
    def size(self) -> float:
        return self.ends[2] * float(f"{max(map(abs, self.obj.scale)):.2g}")

    @property
    def vertices(self) -> int:
        return max(len(each.data.vertices) for each in self.models)

    @property
    def read(self) -> set[Any]:
        materials = (each for own in self.receivers.values() for each in own)
        holed = (obj.data.materials[slot] for obj, slot, _ in self.instanced)
        shaders = (each.shader for own in self.receivers for each in (self.style, own) if each)
        return {self.obj, *self.instancers, *shaders, *materials, *holed, self.table}

    @property
    def summary(self) -> list[Any]:
        """Its characters change only with its table, which it reads."""
        offsets, kinds = list(map(instances.offset, self.instancers)), [k for *_, k in self.slots]
        shown = [self.casts, offsets, len(self.hiding), self.in_layers, self.is_seen_at_times]
        return [*shown, kinds, self.ends, self.size, list(map(len, self.receivers.values()))]


def _table_of(obj: Object) -> Any:
    """The table of a crowd that takes part in shadows, or None."""
    tree = CrowdSettings.stored(obj).tree
    table = crowd_nodes.table_of(tree) if modifiers.running(obj, tree) else None
    return table if table and crowd_nodes.COARSE_ROWS in table else None


def _style_of(obj: Object) -> CelStyle | None:
    """That of a mesh, or of the first of a crowd's characters that receives shadows."""
    models = crowd_nodes.models_in(_table_of(obj))
    styles = (cel_materials.look_of(each) for model in models for each in model.data.materials)
    receiving = (style for style in styles if style and style.has_overlay)
    return next(receiving, None) or style_nodes.of(CelRecord.stored(obj))


def parts(scene: Scene, chosen: Mapping[Placed, CelStyle | None] | None = None) -> list[ShadowPart]:
    """Empty if nothing receives.

    The `chosen` receive in place of the meshes that show tones, and crowds are then left out.
    """
    if chosen is not None and not any(chosen.values()):
        return []
    layers = [_in_layer(layer) for layer in scene.view_layers]
    placed = dict.fromkeys(each for those in (*layers, chosen or ()) for each in those)
    crowds = {obj for obj, _ in placed if chosen is None and _table_of(obj)}
    shown = [each for each in placed if each[0] in crowds or _is_usable(each[0])]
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
        is_toned = style or obj in crowds or CelRecord.stored(obj).shader
        casts = obj.visible_shadow and bool(
            is_toned or instancers or obj.type != "MESH" or not enclosures.encloses(obj, places)
        )
        states = tuple(layer.get(each, ABSENT) for layer in layers)
        if casts or style:
            kind = CrowdPart if obj in crowds else ShadowPart
            found.append(kind(obj, instancers, style, casts, states * (len(set(states)) > 1)))
    return found


def shown_tones(placed: Iterable[Placed]) -> dict[Placed, CelStyle | None]:
    """The styles of those that the camera sees on any frame."""
    seen = (
        each
        for each in placed
        if each[0].visible_camera or actions.is_animated(each[0], "visible_camera")
    )
    return {each: _style_of(each[0]) for each in seen}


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
