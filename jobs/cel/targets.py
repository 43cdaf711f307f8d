"""Decides which meshes get tones, and which style they get."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import Context, Object, Scene

from ... import properties
from ...bridge.data import buffers, meshes, objects
from ...errors import SakugaError
from ...properties.cel import CelRecord, CelSceneSettings
from ...solvers.cel import doubled_faces
from ...solvers.math.arrays import Floats, X, Z, transformed, unit
from ..core import selection
from . import heads, material_slots, style_nodes, style_settings
from .style_nodes import CelStyle

OVER_THE_SHOULDER = (-0.6, 0.5, 0.62)
"""In the camera's space, the direction toward the light of a scene that has none."""


@dataclass(frozen=True)
class CelOptions:
    """What the caller asks for. What is left out stays as it is, or comes from the scene."""

    tones: int | None = None
    light: str = ""
    separate: bool = False
    plain: bool = False


def parts(context: Context, hidden_too: bool = False) -> list[Object]:
    """The meshes that the selection stands for. A cut copy stands for its source."""
    sources = (CelRecord.of(obj).source or obj for obj in selection.with_meshes(context))
    found = [
        part
        for source in sources
        for part in objects.meshes_of(source, context.scene, hidden_too)
        if selection.is_model(part)
    ]
    if not found:
        raise SakugaError("Nothing that is selected can have tones: select a mesh, or its armature")
    for part in found:
        _check(part)
    return list(dict.fromkeys(found))


def _check(part: Object) -> None:
    """Refuse a mesh whose tones could not be changed to the end, or saved."""
    objects.check_editable(part)
    properties.check_readable(part)
    material_slots.check_materials(part)
    original = part.override_library and part.override_library.reference
    if original and CelRecord.stored(original).lighting:
        raise SakugaError("'{}' has its tones from another file: change them there", part.name)


def with_doubled_faces(chosen: list[Any]) -> list[Object]:
    """Those that have a face back to back with another."""

    def corners(obj: Any) -> Floats:
        own, matrix = meshes.triangles(obj.data), buffers.matrix(obj.matrix_world)
        return np.nan_to_num(transformed(matrix, own.points), posinf=0, neginf=0)[own.corners]

    return [
        chosen[each] for each in doubled_faces.meshes_with_doubled_faces([*map(corners, chosen)])
    ]


def style_of(obj: Object) -> CelStyle | None:
    return style_nodes.of(CelRecord.of(obj))


def _first_style(chosen: list[Object]) -> CelStyle | None:
    return next(filter(None, map(style_of, chosen)), None)


def tones_for(scene: Scene, chosen: list[Object], options: CelOptions) -> int:
    return options.tones or (_first_style(chosen) or CelSceneSettings.of(scene)).tones


def style_for(scene: Scene, chosen: list[Object], options: CelOptions) -> CelStyle:
    """The style for the meshes. It gets a rim with the first character that has a face."""
    style = _fitting_style(scene, chosen, options)
    if heads.has_face(chosen) and _first_style(chosen) is None and not style.is_plain:
        rim, users = (
            style.settings["Rim"],
            (obj for obj in scene.objects if CelRecord.stored(obj).shader == style.shader),
        )
        if not (rim.default_value or heads.has_face(users)):
            rim.default_value = style_settings.CHARACTER_RIM
    return style


def _fitting_style(scene: Scene, chosen: list[Object], options: CelOptions) -> CelStyle:
    """The style that the meshes or others in the scene have, if it fits the options; else a new
    one.
    """
    light = objects.named(options.light, "light") if options.light else None
    if light in chosen:
        raise SakugaError("'{}' cannot light itself: choose a light or an empty", options.light)
    own, tones = _first_style(chosen), tones_for(scene, chosen, options)
    if own is None:
        light = light or _chosen_light(scene)
    others = (style_nodes.of(CelRecord.stored(obj)) for obj in scene.objects)
    for style in () if options.separate else [own] if own else filter(None, others):
        lit_alike = light in (None, style.settings["Light"].default_value)
        fits = style.is_current and (not options.plain or style.is_plain)
        if style.tones == tones and lit_alike and fits and style.shader.is_editable:
            return style
    light = light or (own.settings["Light"].default_value if own else default_light(scene))
    style = style_nodes.new(tones, light, over_the_shoulder(scene.camera).tolist(), own)
    for name, value in style_settings.PLAIN.items() if options.plain else ():
        style.settings[name].default_value = value
    return style


def _chosen_light(scene: Scene) -> Object | None:
    light = CelSceneSettings.of(scene).light
    return light if light and objects.in_a_scene(light) else None


def default_light(scene: Scene) -> Object | None:
    """The one that is chosen for new tones, or else the strongest sun, or else lamp."""
    lights: Any = [obj for obj in scene.objects if obj.type == "LIGHT" and not obj.hide_render]
    return _chosen_light(scene) or max(
        lights, key=lambda obj: (obj.data.type == "SUN", obj.data.energy), default=None
    )


def over_the_shoulder(camera: Object | None) -> Floats:
    """Toward a light above and to the left of the camera, or of the front view."""
    if camera is None:
        right, up, back = X, Z, np.cross(X, Z)
    else:
        right, up, back = unit(np.nan_to_num(buffers.matrix(camera.matrix_world)[:3, :3].T))
    return unit(np.array(OVER_THE_SHOULDER) @ [right, up, back])


def check_group(chosen: list[Object], name: str) -> None:
    if name and not any(name in part.vertex_groups for part in chosen):
        raise SakugaError(
            "'{}' has no vertex group '{}': paint one, or choose another", chosen[0].name, name
        )
