"""Draws the rig's chains, colliders, contacts and clip starts, while their panels are open."""

from collections.abc import Collection
from typing import Any

import bpy
import gpu
import numpy as np
from bpy.types import Context, Object
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix, Vector

from ..bridge.data import objects, timeline
from ..operators import puppet
from ..properties import ObjectSettings
from ..properties import bones as bone_settings
from ..properties.sway import SwaySettings
from ..properties.world import WorldSettings
from . import foot_lock, open_guides, sequence
from .base import active_rig

CHAIN = (1, 0.3, 0.55, 1)
LINK = (1, 0.75, 0.3, 0.7)
COLLIDER = (0.2, 0.75, 1, 0.4)
CHOSEN = (1, 1, 1, 1)
_TURN = np.linspace(0, 2 * np.pi, 25).repeat(2)[1:-1]

Lines = dict[tuple[float, ...], list[Any]]
"""By colour, the ends of segments in the world, two by two."""

_handles: list[Any] = []


def lines(owner: Object, kinds: Collection[str]) -> Lines:
    """The guides of those kinds: "chains", "colliders", "contacts" and "starts"."""
    found: Lines = {COLLIDER: [], LINK: [], CHAIN: [], CHOSEN: []}
    settings, bones = ObjectSettings.stored(owner), bone_settings.by_uid(owner)
    groups = {group.uid: group for group in SwaySettings.stored(owner).groups if group.enabled}

    def tip(bone: Any) -> Any:
        return owner.matrix_world @ bone.matrix @ Vector(bone_settings.of(bone).tip)

    for bone in objects.pose_bones(owner) if "chains" in kinds else ():
        stored = bone_settings.of(bone)
        if stored.group in groups:
            found[CHAIN] += [owner.matrix_world @ bone.head, tip(bone)]
            if groups[stored.group].linked and stored.link in bones:
                found[LINK] += [tip(bone), tip(bones[stored.link])]
    for number, collider in enumerate(settings.colliders if "colliders" in kinds else ()):
        carrier = bones.get(collider.bone_uid)
        if collider.enabled and (carrier or not collider.bone_uid):
            matrix = np.array(owner.matrix_world @ (carrier.matrix if carrier else Matrix()))
            outline = _outline(collider) @ matrix[:3, :3].T + matrix[:3, 3]
            found[CHOSEN if number == settings.active_collider else COLLIDER] += outline.tolist()
    if "contacts" in kinds:
        found[CHOSEN] += foot_lock.marks(owner, timeline.playhead(bpy.context.scene))
    for *_, mark in sequence.starts(owner) if "starts" in kinds else ():
        found.setdefault(sequence.COLOUR, []).extend(mark.tolist())
    return found


def _outline(collider: Any) -> Any:
    """The segments (2n, 3) that draw a collider, in the space of its bone or object."""
    start, end = np.array(collider.start), np.array(collider.end)
    x, y, z = np.array(Vector(end - start).to_track_quat("Z", "Y").to_matrix()).T
    first, last = collider.radius
    if collider.shape == "SPHERE":
        end, last = start, first

    def arc(centre: Any, u: Any, v: Any, part: float = 1) -> Any:
        return centre + np.outer(np.cos(_TURN * part), u) + np.outer(np.sin(_TURN * part), v)

    if collider.shape == "PLANE":
        size = np.linalg.norm(end - start)
        return np.vstack([arc(start, x * size, y * size), start, end])
    parts = [arc(start, x * first, y * first), arc(end, x * last, y * last)]
    for side in (x, y):
        parts += [arc(start, side * first, -z * first, 0.5), arc(end, side * last, z * last, 0.5)]
        parts += [[start + way * first, end + way * last] for way in (side, -side)]
    return np.vstack(parts)


def _owner(context: Context) -> Object | None:
    """The object whose guides this view should show, if any."""
    space: Any = context.space_data
    sidebar: Any = next(region for region in context.area.regions if region.type == "UI")
    if not (
        space.overlay.show_overlays
        and space.show_region_ui
        and sidebar.active_panel_category == "Sakuga"
    ):
        return None
    owner = active_rig(context) or context.active_object
    shown = owner and WorldSettings.stored(owner).show_guides and owner.mode != "EDIT"
    return owner if shown and not puppet.running else None


def _draw() -> None:
    if not (owner := _owner(bpy.context)):
        return
    shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    gpu.state.blend_set("ALPHA")
    for colour, ends in lines(owner, open_guides.shown_in(bpy.context.area)).items():
        if ends:
            shader.uniform_float("lineWidth", 2 if colour == CHAIN else 1)
            shader.uniform_float("color", colour)
            batch_for_shader(shader, "LINES", {"pos": ends}).draw(shader)
    gpu.state.blend_set("NONE")


def _draw_text() -> None:
    if (owner := _owner(bpy.context)) and "starts" in open_guides.shown_in(bpy.context.area):
        sequence.draw_names(bpy.context, owner)


def register() -> None:
    _handles.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW"))
    _handles.append(bpy.types.SpaceView3D.draw_handler_add(_draw_text, (), "WINDOW", "POST_PIXEL"))


def unregister() -> None:
    while _handles:
        bpy.types.SpaceView3D.draw_handler_remove(_handles.pop(), "WINDOW")
