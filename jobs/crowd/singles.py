"""Takes one agent out of a crowd: for good, or as a real character to animate by hand."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object, Scene
from mathutils import Matrix

from ... import properties
from ...bridge import baking, flocks, keys, objects, pose, timeline, tints
from ...bridge.looks import Look
from ...bridge.stage import tie
from ...errors import SakugaError
from ...solvers import rotations
from ...solvers.arrays import Floats, Z, length, turned
from ...solvers.boids.flock import yaw_of
from ...solvers.progress import finish
from .. import shots
from ..cel import choice, wardrobe
from ..runner import Job, Report
from . import bake, cast, character, clips
from .footing import Footing
from .instances import Instances
from .members import Members


def remove(scene: Scene, obj: Object, agent: int) -> Job:
    yield from ()
    crowd = bake.of(scene, obj)
    agent = _chosen(scene, crowd, agent)
    if isinstance(crowd, Members):
        roles = list(properties.of(obj).crowd.cast)
        return cast.remove_character(scene, obj, roles.index(crowd.roles[agent]))
    flocks.strike_off(objects.own_data(obj), agent)
    return Report(f"Removed agent {agent}")


def promote(context: Context, obj: Object, agent: int) -> Job:
    scene, settings = context.scene, properties.of(obj).crowd
    crowd = Instances(scene, obj)
    agent, roster = _chosen(scene, crowd, agent), crowd.roster
    role = settings.cast[min(roster.character[agent], len(settings.cast) - 1)]
    if role.object is None:
        raise SakugaError(f"'{obj.name}' has lost a character: remove it in the Crowd panel")
    shot = shots.of(scene, timeline.start(scene), timeline.start(scene))
    shot = stored.shot if (stored := crowd.stored(shot.fps)) else shot
    paths, playing = crowd.path_of(agent, shot)
    who = yield from crowd.character(role)

    matrix = pose.reference_matrix(who.obj)
    to_front = rotations.about(Z, -yaw_of(character.forward(who.obj, who.facing, matrix)))
    footing = Footing.of(obj)
    build = roster.scale[agent] * (footing.hand, 1, 1) * footing.scale
    copy = _duplicate(scene, who.obj, obj, roster.tint[agent] if settings.colour_variety else None)
    turn = _set_free(copy, build[:, None] * to_front @ matrix[:3, :3])
    turns = paths.turns(0)
    offset = build * (who.repertoire.surges(*playing) - who.anchor(footing.flies))
    channels = [
        keys.channel(copy, "location", paths.position[:, 0] + turned(turns, offset)),
        keys.rotation_channel(copy, turns @ turn),
    ]
    if who.obj.type == "ARMATURE":
        channels += clips.BoneKeys(who.obj, who.actions, who.repertoire).channels(copy, playing)
    action = bpy.data.actions.new(copy.name)
    baking.write(keys.curves(action), shot.all, channels, hold=shot)
    keys.assign(copy, action)
    settings.promoted.add().object = copy
    flocks.strike_off(objects.own_data(obj), agent)
    objects.select_only(context, copy)
    return Report(f"Agent {agent} is now '{copy.name}'")


def _chosen(scene: Scene, crowd: bake.Crowd, agent: int) -> int:
    """That one; or for a negative number, the one that is nearest to the 3D cursor now."""
    objects.check_local(crowd.obj)
    (places,) = finish(crowd.places(shots.of(scene, shots.playhead(scene), shots.playhead(scene))))
    if agent >= len(places) or not len(places):
        raise SakugaError(f"'{crowd.obj.name}' has only {len(places):,} agents: choose another")
    return agent if agent >= 0 else int(length(places - scene.cursor.location[:]).argmin())


def _duplicate(scene: Scene, model: Object, crowd: Object, tint: Floats | None) -> Object:
    """A copy of the character and all that it carries, which shares their meshes and armature."""
    parts = character.parts_of(scene, model)
    originals = character.carried_by(model, parts)
    kept = (each for each in originals if properties.stored(each).lines.method in ("NONE", "HULL"))
    copies: dict[Any, Any] = {original: objects.local_copy(original) for original in kept}
    character.leave_simulations(copies)
    for original, copy in copies.items():
        copy.name = f"{original.name} Agent"
        objects.link_beside(scene, crowd, copy)
        tie(copy, copies)
        lines = properties.stored(copy).lines  # A hull's copy is no part of the original's set.
        lines.sources.clear()
        lines.leader = lines.hull_of = None
        if tint is not None:
            _tint(copy, tint)
    for shown in (model, *parts):
        copies[shown].hide_viewport = copies[shown].hide_render = False
    return copies[model]


def _tint(obj: Any, tint: Floats) -> None:
    """A shader that finds no instance with the attribute reads the object's own property."""
    obj[tints.TINT] = tint.tolist()
    for slot in obj.material_slots:
        if material := slot.material:
            slot.link = "OBJECT"
            slot.material = _tinted(material, choice.look_of(obj))


def _tinted(material: Any, look: Look | None) -> Any:
    """Tones go on top of the tint, so that they can be changed and cleared as on any character."""
    original = properties.stored(material).original
    if look and original and not wardrobe.is_edited(material):
        return wardrobe.cel_for(tints.tinted(original, for_export=True), look)
    return tints.tinted(material, for_export=True)


def _set_free(obj: Any, shape: Floats) -> Floats:
    """Leave the object to its keys, with the scale of a 3×3 matrix. Returns that one's rotation."""
    obj.parent = None
    obj.constraints.clear()
    for name in ("location", "rotation_euler", "rotation_quaternion", "scale"):
        obj.property_unset(f"delta_{name}")
    _, turn, obj.scale = Matrix(shape.tolist()).to_4x4().decompose()
    return np.array(turn.to_matrix(), float)
