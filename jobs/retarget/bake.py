"""Retargets clips, and writes an action for each."""

from dataclasses import asdict, dataclass, replace

import numpy as np
from bpy.types import Object, Scene

from ... import properties
from ...bridge import keys, pose
from ...errors import SakugaError
from ...solvers.progress import Progress, Task
from ...solvers.retarget import calibration
from ...solvers.skeleton import Motion
from ...solvers.timing import Shot
from .. import humanoid, layers, shots
from ..results import ActionResult
from ..runner import Job, Report, counted
from ..upkeep.orders import Order
from .clips import Clip
from .keying import Keyer, Request
from .pairs import Target

__all__ = ["Request", "bake"]


@dataclass(frozen=True)
class _Take:
    clip: Clip
    result: ActionResult
    shot: Shot
    frames: range
    channels: list[keys.Channel]


def bake(
    scene: Scene, rig: Object, reading: Task[list[Clip]], request: Request, source: Object | None
) -> Job:
    """`reading` gives the clips. `source` is the armature that they are from, if it is to stay."""
    target = Target.of(rig)
    pose.check_posable(rig)
    keyer = Keyer(target, request)
    clips = yield from reading
    jobs = [_job(clip, request) for clip in clips]
    results = ActionResult.of_jobs(rig, jobs, afresh=not request.is_layer)
    resting = None if request.is_layer else (yield from _resting(scene, rig))

    takes = []
    for clip, result in zip(clips, results, strict=True):
        other = calibration.stance_in(clip.skeleton, clip.roles, clip.pose)
        pairs = target.pairs(other, clip.owner, is_partial=request.mask == "SELECTED")
        shot = _shot(scene, clip, request)
        frames = result.span(scene, shot) if request.is_layer else shot.frames
        pose.check_length(rig, max(frames, range(len(clip.pose)), key=len))
        made = keyer.converted(clip, other, pairs, shot.fps)
        base = resting or (yield from result.sample(scene, frames))
        played = np.clip(frames, shot.start, shot.end) - clip.start - request.offset
        channels = keyer.channels(made.at(played.clip(0, len(clip.pose) - 1)), base, frames, shot)
        takes.append(_Take(clip, result, shot, frames, channels))
        yield Progress("Retargeting", len(takes), len(clips))

    if request.fit_range and (first := min(take.shot.start for take in takes)) < 0:
        raise SakugaError(
            f"The scene's range cannot start at {first}: raise the Offset by {-first}"
        )
    text = _write(scene, rig, takes, request, is_file=source is None)
    target.store(other, pairs)
    if source:
        properties.of(rig).retarget.choose(source)
    followed = (pair.source for pair in pairs.values())
    text += humanoid.guesses(rig, target.body.skeleton, target.stance.roles, pairs)
    text += humanoid.guesses(source or clip.owner, clip.skeleton, clip.roles, followed)
    return Report(text + target.left_alone(pairs))


def _job(clip: Clip, request: Request) -> str:
    """Another clip or mask stacks on a result, and the same replaces it."""
    bones = sorted(request.selected) if request.mask == "SELECTED" else ()
    return ":".join(["retarget", clip.owner, clip.name, request.mask, *bones])


def _shot(scene: Scene, clip: Clip, request: Request) -> Shot:
    first = clip.start + request.offset
    start = first if request.frame_start is None else request.frame_start
    end = first + len(clip.pose) - 1 if request.frame_end is None else request.frame_end
    shot = shots.of(scene, start, end, request.step)
    return (
        shots.in_time(scene, shot)
        if request.frame_start is None and not request.fit_range
        else shot
    )


def _order(scene: Scene, clip: Clip, request: Request, is_file: bool) -> Order:
    step = None if request.step == shots.step(scene) else request.step
    given = {"source": clip.owner, "is_file": is_file, "clip": clip.name}
    return Order(None, step, given | {"request": asdict(replace(request, fit_range=False))})


def _resting(scene: Scene, rig: Object) -> Task[Motion]:
    """One frame of the rig without its action."""

    def prepare(stand_in: Object) -> None:
        layers.leave_out(stand_in)
        pose.forget_action(stand_in)

    return pose.sample(scene, rig, [scene.frame_current], prepare)


def _write(scene: Scene, rig: Object, takes: list[_Take], request: Request, is_file: bool) -> str:
    """The rig then plays the clip that the source does, or the first."""
    shown = max(takes, key=lambda take: take.clip.is_playing)
    if not request.is_layer:
        keys.keep(keys.action_of(rig))
        pose.forget_action(rig)
    for take in sorted(takes, key=lambda take: take is shown):
        name, frames = f"{take.clip.name} on {rig.name}", np.array(take.frames)
        is_whole = len(frames) == len(take.clip.pose)
        repeats = take.clip.repeats and is_whole and not request.is_layer
        action = take.result.write(
            "", frames, take.channels, take.shot, take is shown, name, repeats
        )
        action.use_fake_user = True
        _order(scene, take.clip, request, is_file).write(properties.of(action))
    if request.fit_range:
        scene.frame_start, scene.frame_end = shown.shot.start, shown.shot.end
    if len(takes) > 1:
        return f"Retargeted {counted(len(takes), 'clip')}, and '{action.name}' plays"
    return f"Retargeted {counted(len(shown.shot), 'frame')} into '{action.name}'"
