"""Foot lock: find the contacts, plant the feet, and key the rig's controls."""

from dataclasses import replace
from itertools import pairwise
from math import ceil, floor

import numpy as np
from bpy.types import Action, Object, Scene

from ...bridge.animation import pose
from ...bridge.data import actions, timeline
from ...errors import SakugaError
from ...messages import Message, counted
from ...properties.foot_lock import FootLockSettings
from ...properties.sequence import BakedSequence
from ...solvers.foot_lock import contact_detection, footskate
from ...solvers.foot_lock.gait import Gait, Leg
from ...solvers.frames import FrameRange
from ...solvers.humanoid.by_name import LEG, SIDES
from ...solvers.math.arrays import length
from ...solvers.progress import Progress, Task
from ...solvers.rig.skeleton import Motion
from ..core import frame_ranges, selection
from ..core.runner import Job, Report
from ..results.action_result import ActionResult
from ..rig import humanoid
from ..rig.rig_adapter import RigAdapter
from . import contacts, ground, shoes

SLIDE = 4e-3
"""The remaining slide that gets a warning, in leg lengths."""


def clip_of(rig: Object) -> Action | None:
    """The action that foot lock starts from."""
    return ActionResult(rig, contacts.JOB).source


def default_range(scene: Scene, clip: Action | None) -> FrameRange:
    """The clip's range, or the scene's if there is no clip."""
    if clip:
        return frame_ranges.of(scene, *_range(clip), frame_ranges.step(scene))
    return frame_ranges.whole(scene)


def stored_ground(rig: Object) -> str:
    return selection.name_of(FootLockSettings.of(rig).ground)


class _FootClip:
    """The motion that foot lock starts from, and the legs in it."""

    def __init__(
        self,
        scene: Scene,
        rig: Object,
        frame_range: FrameRange,
        ground_name: str,
        may_stack: bool = True,
    ) -> None:
        self._scene, self._frame_range, self._ground = scene, frame_range, ground_name
        self.result = ActionResult(rig, contacts.JOB, frame_range if may_stack else None)
        self.body = RigAdapter.of(rig)
        self.hips, legs = legs_of(self.body)
        self._legs = shoes.put_on(scene, self.body, legs)

    def gait(self, rig_motion: Motion) -> Task[Gait]:
        """The legs' motion and their ground, from the whole rig's motion over the range."""
        body, frame_range = self.body, self._frame_range
        gait = Gait(body.motion(rig_motion).inbetweened(frame_range), self._legs, frame_range.fps)
        for bone in (bone for leg in self._legs for bone in leg.bones):
            pose.checked(body.skeleton.names[bone], gait.motion.pose[:, bone])
        under = yield from ground.of(self._scene, body.rig, self._ground, frame_range.frames, gait)
        source = self.result.source
        if under is None and source and BakedSequence.stored(source).climbs:
            under = ground.climbed(self._scene, frame_range.start, gait)
        return replace(gait, ground=under, cuts=_cuts(self._scene, source, frame_range))


def find(scene: Scene, rig: Object, frame_range: FrameRange, ground_name: str) -> Job:
    """Detect the contacts and list them, without baking."""
    clip, feet = _FootClip(scene, rig, frame_range, ground_name), FootLockSettings.of(rig)
    gait = yield from clip.gait((yield from clip.result.sample(scene, frame_range.frames)))
    contacts.store(
        rig,
        clip.result.source,
        frame_range,
        contact_detection.detect(gait, feet.speed, feet.height),
    )
    contacts.mark(rig, frame_range, gait.points, gait.size)
    return Report("Found {}", counted(len(feet.contacts), "contact"))


def bake(
    scene: Scene, rig: Object, frame_range: FrameRange, ground_name: str, may_stack: bool = True
) -> Job:
    """Bake planted feet. With `may_stack`, an earlier bake outside the range is built on."""
    clip = _FootClip(scene, rig, frame_range, ground_name, may_stack)
    feet = FootLockSettings.of(rig)
    result, body, source = clip.result, clip.body, clip.result.source
    given = contacts.corrected(rig, source, frame_range)
    frames = _span(scene, source, frame_range)
    rig_motion = yield from result.sample(scene, frames)
    yield Progress(Message("Planting feet"), 0, 1)

    inside = frame_range.within(frames)
    gait = yield from clip.gait(rig_motion.at(inside))
    touching = contact_detection.detect(gait, feet.speed, feet.height) if given is None else given
    planted = footskate.plant(gait, touching, clip.hips, feet.blend)

    repeats = _repeats(source, frame_range) and gait.loops
    if repeats:
        rig_motion, frames, inside = rig_motion.at(inside), frame_range.frames, slice(None)
    before = body.motion(rig_motion).pose
    posed = {bone: before[:, bone].astype(float) for bone in planted.pose}
    for bone, matrices in planted.pose.items():
        posed[bone][inside] = matrices
    channels = body.channels(rig_motion, posed)
    action = result.write("Planted", np.array(frames), channels, frame_range, repeats=repeats)
    if given is None:
        contacts.store(rig, source, frame_range, touching)
    contacts.show(rig, source)
    contacts.mark(rig, frame_range, planted.points, gait.size)

    if not touching.any():
        return Report(
            "No foot of '{}' rests on the ground: raise Speed or Height", rig.name, warning=True
        )
    was, now = footskate.slide(gait, touching), footskate.slide(gait, touching, planted)
    report = Report("Baked '{}': slide was {}, is {}", action.name, f"{was:.4f}", f"{now:.4f}")
    if gait.belt.any():
        speed = f"{length(gait.belt):.3g}"
        report = report.with_notes(Message("kept in place, as if moving at {} a second", speed))
    if now > SLIDE * gait.size:
        return report.with_warnings(
            Message("a foot cannot stay down that long: shorten its contact")
        )
    return report


def legs_of(body: RigAdapter) -> tuple[int, list[Leg]]:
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
                    "'{}' does not hang from '{}': correct them in the Humanoid panel",
                    skeleton.names[below],
                    skeleton.names[above],
                )
    return body.mover(roles["hips"]), [Leg.of(skeleton, roles, side) for side in SIDES]


def _range(action: Action) -> tuple[int, int]:
    first, last = action.frame_range
    return floor(first + 1e-3), ceil(last - 1e-3)


def _span(scene: Scene, source: Action | None, frame_range: FrameRange) -> range:
    """The frames to key. The legs' curves are replaced whole, so they cover the input too."""
    ends = [frame_range.start, frame_range.end, *(_range(source) if source else ())]
    if not source or actions.has_cycles(source):
        ends += [timeline.start(scene), timeline.end(scene)]
    return FrameRange(min(ends), max(ends), frame_range.fps).frames


def _cuts(scene: Scene, source: Action | None, frame_range: FrameRange) -> tuple[bool, bool]:
    """Whether the clip continues before the range, and after it.

    A single frame before it is ignored, since that is usually a capture's T-pose.
    """
    if source and _range(source) == (frame_range.start, frame_range.end):
        return False, False
    frames = _span(scene, source, frame_range)
    return frames[0] < frame_range.start - 1, frames[-1] > frame_range.end


def _repeats(source: Action | None, frame_range: FrameRange) -> bool:
    """Whether the range is exactly one cycle of a cyclic action."""
    return bool(
        source
        and _range(source) == (frame_range.start, frame_range.end)
        and actions.has_cycles(source)
    )
