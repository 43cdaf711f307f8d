"""Removes one agent from a crowd, or turns it into a real character to animate by hand."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object, Scene
from mathutils import Matrix

from ...bridge.animation import key_writer, pose
from ...bridge.animation.temp_scene import relink
from ...bridge.data import actions, objects, timeline
from ...bridge.nodes import crowd_nodes
from ...errors import SakugaError
from ...properties import MaterialSettings
from ...properties.crowd import CrowdSettings
from ...properties.lines import LineSetSettings
from ...solvers.crowd.model import yaw_of
from ...solvers.math import rotations
from ...solvers.math.arrays import Floats, Z, length, turned
from ...solvers.progress import finish
from ..cel import material_slots, targets
from ..cel.style_nodes import CelStyle
from ..core import frame_ranges
from ..core.runner import Job, Report
from . import agent_mesh, bake, character_list, character_poses, clips, colour_variation
from .crowd_space import CrowdSpace
from .instanced_agents import InstancedAgents
from .object_agents import ObjectAgents


def remove(scene: Scene, obj: Object, agent: int) -> Job:
    yield from ()
    crowd = bake.of(scene, obj)
    agent = _chosen(scene, crowd, agent)
    if isinstance(crowd, ObjectAgents):
        roles = list(CrowdSettings.of(obj).cast)
        return character_list.remove_character(scene, obj, roles.index(crowd.roles[agent]))
    agent_mesh.delete_agent(objects.own_data(obj), agent)
    return Report("Removed agent {}", agent)


def promote(context: Context, obj: Object, agent: int) -> Job:
    """Replace the agent with a copy of its character, keyed along the agent's path."""
    scene, settings = context.scene, CrowdSettings.of(obj)
    crowd = InstancedAgents(scene, obj)
    agent, attributes = _chosen(scene, crowd, agent), crowd.attributes
    role = settings.cast[min(attributes.character[agent], len(settings.cast) - 1)]
    if role.object is None:
        raise SakugaError("'{}' has lost a character: remove it in the Crowd panel", obj.name)
    frame_range = frame_ranges.of(scene, timeline.start(scene), timeline.start(scene))
    frame_range = stored.frame_range if (stored := crowd.stored(frame_range.fps)) else frame_range
    paths, playing = crowd.path_of(agent, frame_range)
    who = yield from crowd.character(role, {})

    matrix = pose.reference_matrix(who.obj)
    to_front = rotations.about(Z, -yaw_of(character_poses.forward(who.obj, who.facing, matrix)))
    space = CrowdSpace.of(obj)
    build = attributes.scale[agent] * (space.handedness, 1, 1) * space.scale
    tint = attributes.tint[agent] if settings.colour_variety else None
    copies = _duplicate(scene, who.obj, obj, tint)
    copy, now = copies[who.obj], frame_ranges.playhead(scene) - frame_range.start
    if who.ink:
        who.ink.fit_copies(scene, copies, paths.position[np.clip(now, 0, len(frame_range) - 1), 0])
    turn = _detach(copy, build[:, None] * to_front @ matrix[:3, :3])
    turns = paths.turns(0)
    offset = build * (who.clip_set.surges(playing) - who.anchor(space.flies))
    channels = [
        actions.channel(copy, "location", paths.position[:, 0] + turned(turns, offset)),
        actions.rotation_channel(copy, turns @ turn),
    ]
    if who.obj.type == "ARMATURE":
        channels += clips.BoneKeys(who.obj, who.clips, who.clip_set).channels(copy, playing)
    action = bpy.data.actions.new(copy.name)
    key_writer.write(actions.curves(action), frame_range.all, channels, hold=frame_range)
    actions.assign(copy, action)
    settings.promoted.add().object = copy
    agent_mesh.delete_agent(objects.own_data(obj), agent)
    objects.select_only(context, copy)
    return Report("Agent {} is now '{}'", agent, copy.name)


def _chosen(scene: Scene, crowd: bake.Crowd, agent: int) -> int:
    """The agent's index. A negative `agent` means the one that is nearest to the 3D cursor."""
    objects.check_local(crowd.obj)
    (places,) = finish(
        crowd.places(
            frame_ranges.of(scene, frame_ranges.playhead(scene), frame_ranges.playhead(scene))
        )
    )
    if agent >= len(places) or not len(places):
        raise SakugaError(
            "'{}' has only {} agents: choose another", crowd.obj.name, f"{len(places):,}"
        )
    return agent if agent >= 0 else int(length(places - scene.cursor.location[:]).argmin())


def _duplicate(
    scene: Scene, model: Object, crowd: Object, tint: Floats | None
) -> dict[Object, Object]:
    """Copies of the character and of all that it carries, which share their meshes and armature."""
    parts = character_poses.parts_of(scene, model)
    originals = character_poses.carried_by(model, parts)
    kept = (each for each in originals if LineSetSettings.stored(each).method in ("NONE", "HULL"))
    copies: dict[Any, Any] = {original: objects.local_copy(original) for original in kept}
    character_poses.remove_simulations(copies)
    for original, copy in copies.items():
        copy.name = f"{original.name} Agent"
        objects.link_beside(scene, crowd, copy)
        relink(copy, copies)
        lines = LineSetSettings.stored(copy)  # A hull's copy is no part of the original's set.
        lines.sources.clear()
        lines.leader = lines.hull_of = None
        if tint is not None:
            _tint(copy, tint)
    for shown in (model, *parts):
        copies[shown].hide_viewport = copies[shown].hide_render = False
    return copies


def _tint(obj: Any, tint: Floats) -> None:
    """Give a real object the agent's tint.

    The shader reads an object property as it does an instance's.
    """
    obj[crowd_nodes.TINT] = tint.tolist()
    for slot in obj.material_slots:
        if material := slot.material:
            slot.link = "OBJECT"
            slot.material = _tinted(material, targets.style_of(obj))


def _tinted(material: Any, style: CelStyle | None) -> Any:
    """A tinted copy. Tones go on top of the tint, so that they can still be changed and cleared."""
    original = MaterialSettings.stored(material).original
    if style and original and not material_slots.is_edited(material):
        return material_slots.cel_for(colour_variation.tinted(original, for_export=True), style)
    return colour_variation.tinted(material, for_export=True)


def _detach(obj: Any, shape: Floats) -> Floats:
    """Clear the object's parent, constraints and deltas, and give it the scale of a 3×3 matrix.

    Returns that matrix's rotation.
    """
    obj.parent = None
    obj.constraints.clear()
    for name in ("location", "rotation_euler", "rotation_quaternion", "scale"):
        obj.property_unset(f"delta_{name}")
    _, turn, obj.scale = Matrix(shape.tolist()).to_4x4().decompose()
    return np.array(turn.to_matrix(), float)
