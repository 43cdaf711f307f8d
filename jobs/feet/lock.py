"""Foot lock: find the contacts, plant the feet, and key the rig's controls."""

from dataclasses import replace
from itertools import pairwise
from math import ceil, floor

import numpy as np
from bpy.types import Action, Object, Scene

from ... import properties
from ...bridge import keys, pose, timeline
from ...errors import SakugaError
from ...solvers.arrays import length
from ...solvers.motion import planting
from ...solvers.motion.conventions import LEG
from ...solvers.motion.gait import Gait, Leg
from ...solvers.motion.humanoid import SIDES
from ...solvers.progress import Progress, Task
from ...solvers.skeleton import Motion
from ...solvers.timing import Shot
from .. import humanoid, selection, shots
from ..controls import Body
from ..results.action_result import ActionResult
from ..runner import Job, Report, counted
from . import contacts, ground

SLIDE = 1e-3
"""A slide that is worth a warning, in leg lengths."""


def clip_of(rig: Object) -> Action | None:
    """The action that foot lock starts from."""
    return ActionResult(rig, contacts.JOB).source


def usual_shot(scene: Scene, clip: Action | None) -> Shot:
    return shots.of(scene, *_range(clip), shots.step(scene)) if clip else shots.whole(scene)


def stored_ground(rig: Object) -> str:
    return selection.name_of(properties.of(rig).feet.ground)


class _Clip:
    """The motion that foot lock starts from, and the legs in it."""

    def __init__(
        self, scene: Scene, rig: Object, shot: Shot, ground_name: str, may_stack: bool = True
    ) -> None:
        self._scene, self._shot, self._ground = scene, shot, ground_name
        self.result, self.body = (
            ActionResult(rig, contacts.JOB, shot if may_stack else None),
            Body.of(rig),
        )
        self.hips, self._legs = legs_of(self.body)

    def gait(self, whole: Motion) -> Task[Gait]:
        """From the rig's motion during the shot."""
        body, shot = self.body, self._shot
        gait = Gait(body.motion(whole).inbetweened(shot), self._legs, shot.fps)
        for bone in (bone for leg in self._legs for bone in leg.bones):
            pose.checked(body.skeleton.names[bone], gait.motion.pose[:, bone])
        under = yield from ground.of(self._scene, body.rig, self._ground, shot.frames, gait)
        return replace(gait, ground=under, cuts=_cuts(self._scene, self.result.source, shot))


def find(scene: Scene, rig: Object, shot: Shot, ground_name: str) -> Job:
    clip, feet = _Clip(scene, rig, shot, ground_name), properties.of(rig).feet
    gait = yield from clip.gait((yield from clip.result.sample(scene, shot.frames)))
    contacts.store(rig, clip.result.source, shot, gait.contacts(feet.speed, feet.height))
    contacts.mark(rig, shot, gait.points, gait.size)
    return Report(f"Found {counted(len(feet.contacts), 'contact')}")


def bake(scene: Scene, rig: Object, shot: Shot, ground_name: str, may_stack: bool = True) -> Job:
    """With `may_stack`, a foot lock of other frames altogether is built on and not replaced."""
    clip, feet = _Clip(scene, rig, shot, ground_name, may_stack), properties.of(rig).feet
    result, body, source = clip.result, clip.body, clip.result.source
    given = contacts.corrected(rig, source, shot)
    frames = _span(scene, source, shot)
    whole = yield from result.sample(scene, frames)
    yield Progress("Planting feet", 0, 1)

    inside = shot.within(frames)
    gait = yield from clip.gait(whole.at(inside))
    touching = gait.contacts(feet.speed, feet.height) if given is None else given
    planted = planting.plant(gait, touching, clip.hips, feet.blend)

    repeats = _repeats(source, shot) and gait.loops
    if repeats:
        whole, frames, inside = whole.at(inside), shot.frames, slice(None)
    before = body.motion(whole).pose
    posed = {bone: before[:, bone].astype(float) for bone in planted.pose}
    for bone, matrices in planted.pose.items():
        posed[bone][inside] = matrices
    channels = body.channels(whole, posed)
    action = result.write("Planted", np.array(frames), channels, shot, repeats=repeats)
    if given is None:
        contacts.store(rig, source, shot, touching)
    contacts.show(rig, source)
    contacts.mark(rig, shot, planted.points, gait.size)

    if not touching.any():
        return Report(f"No foot of '{rig.name}' rests on the ground: raise Speed or Height", True)
    was, now = (gait.slide(points, touching) for points in (gait.points, planted.points))
    text = f"Baked '{action.name}': slide was {was:.4f}, is {now:.4f}"
    if gait.belt.any():
        text += f"; kept in place, as if moving at {length(gait.belt):.3g} a second"
    if now > SLIDE * gait.size:
        return Report(f"{text}; a foot cannot stay down that long: shorten its contact", True)
    return Report(text)


def legs_of(body: Body) -> tuple[int, list[Leg]]:
    """The bone that moves the pelvis, and both legs."""
    rig, skeleton = body.rig, body.skeleton
    pose.check_posable(rig)
    roles = humanoid.roles(rig, skeleton)
    humanoid.require(rig, roles, *(f"{part}.{side}" for part in LEG for side in SIDES), "hips")
    for side in SIDES:
        line = [roles["hips"], roles[f"thigh.{side}"], roles[f"shin.{side}"]]
        for above, below in pairwise(line):
            if above not in skeleton.ancestors(below):
                raise SakugaError(
                    f"'{skeleton.names[below]}' does not hang from '{skeleton.names[above]}': "
                    "correct them in the Humanoid panel"
                )
    return body.mover(roles["hips"]), [Leg.of(skeleton, roles, side) for side in SIDES]


def _range(action: Action) -> tuple[int, int]:
    first, last = action.frame_range
    return floor(first + 1e-3), ceil(last - 1e-3)


def _span(scene: Scene, source: Action | None, shot: Shot) -> range:
    """The frames to key: the legs' curves are replaced whole, so also those round the shot."""
    ends = [shot.start, shot.end, *(_range(source) if source else ())]
    if not source or keys.has_cycles(source):
        ends += [timeline.start(scene), timeline.end(scene)]
    return Shot(min(ends), max(ends), shot.fps).frames


def _cuts(scene: Scene, source: Action | None, shot: Shot) -> tuple[bool, bool]:
    """Whether the motion goes on before the shot, and after it. One frame is a capture's T-pose."""
    if source and _range(source) == (shot.start, shot.end):
        return False, False
    frames = _span(scene, source, shot)
    return frames[0] < shot.start - 1, frames[-1] > shot.end


def _repeats(source: Action | None, shot: Shot) -> bool:
    """Whether the shot is one whole turn of an action that repeats."""
    return bool(source and _range(source) == (shot.start, shot.end) and keys.has_cycles(source))
