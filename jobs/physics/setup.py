"""Sets up props and ragdolls, and takes objects out of the simulation."""

from collections.abc import Mapping, Sequence
from typing import Any

from bpy.types import Context, Object, Scene

from ...bridge.data import objects
from ...errors import SakugaError
from ...messages import Message, counted
from ..core import frame_ranges
from ..core.runner import Report
from ..results.action_result import ActionResult
from ..world import colliders
from . import auto_ground, participants, props, ragdolls, ropes


def make_props(
    context: Context, chosen: Sequence[Object], land: bool, given: Mapping[str, Any]
) -> Report:
    """Make the meshes props. An animated one is released now, and any other on the first frame."""
    scene, first = context.scene, chosen[0]
    chosen = [obj for obj in chosen if obj.type == "MESH" and not props.refusal(obj)]
    if not chosen:
        raise SakugaError(props.refusal(first) or Message("Select a mesh"))
    props.check_new(scene, chosen)
    releases = {obj: _release(scene, obj, given) for obj in chosen}
    falling = {
        obj: (time, participants.centre(scene, obj, "", time)) for obj, time in releases.items()
    }
    below = auto_ground.under(context, falling) if land else []
    for obj, release in releases.items():
        participants.set_kind(obj, "PROP", release, given)
    notes = auto_ground.prepare(scene, below)
    return Report("Set up {}", counted(len(chosen), "prop")).with_notes(*notes[:2])


def _release(scene: Scene, obj: Object, given: Mapping[str, Any]) -> int:
    """The release frame that a mesh has once it is a prop."""
    if "release" in given or participants.kind_of(obj) == "PROP":
        return given.get("release", participants.settings_of(obj).release)
    if participants.is_animated(obj):
        return frame_ranges.playhead(scene)
    return participants.first_frame(scene)


def make_ragdoll(context: Context, rig: Object, land: bool, given: Mapping[str, Any]) -> Report:
    """Make the rig a ragdoll, released now.

    An existing one keeps its release if `given` settings.
    """
    scene = context.scene
    objects.check_editable(rig)
    body, roles, _ = ragdolls.read_body(rig)
    keeps_release = given and participants.kind_of(rig) == "RAGDOLL"
    release = (
        participants.settings_of(rig).release if keeps_release else frame_ranges.playhead(scene)
    )
    release = given.get("release", release)
    hips = participants.centre(scene, rig, body.skeleton.names[roles["hips"]], release)
    below = auto_ground.under(context, {rig: (release, hips)}) if land else []
    if colliders.need_fitting(rig):
        colliders.refit(scene, rig)
    participants.set_kind(rig, "RAGDOLL", release, {**given, "release": release})
    text = Message("'{}' goes limp after frame {}", rig.name, participants.settings_of(rig).release)
    return Report(text).with_notes(*auto_ground.prepare(scene, below))


def remove(chosen: Sequence[Object], rig: Object | None) -> Report:
    """Take objects out of the simulation, with their bakes. A rope is left as a plain mesh.

    If none of them is in it, the `rig` that they belong to is taken out.
    """
    if rig and all(participants.kind_of(obj) == "NONE" for obj in chosen):
        chosen = [rig]
    chosen = [obj for obj in chosen if participants.settings_of(obj).kind != "NONE"]
    results = [ActionResult(obj, participants.JOB) for obj in chosen]
    for result in results:
        result.clear()
        ropes.clear(result.obj)
        participants.settings_of(result.obj).kind = "NONE"
    return Report("Took {} out of the physics", counted(len(chosen), "object"))
