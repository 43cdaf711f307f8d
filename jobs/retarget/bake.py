"""Converts clips for a character, lays them over its present motion, and writes an action each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from bpy.types import Object, Scene

from ... import properties
from ...bridge import keys, pose
from ...errors import SakugaError
from ...solvers.arrays import Floats, Ints, smoothstep
from ...solvers.motion import planting
from ...solvers.motion.gait import Gait
from ...solvers.progress import Progress, Task
from ...solvers.retarget import layer, pairing, stance, travel
from ...solvers.retarget.layer import Layer, Route
from ...solvers.retarget.pairing import Pairs
from ...solvers.retarget.stance import Stance
from ...solvers.skeleton import Motion
from ...solvers.timing import Shot
from .. import layers, shots
from ..feet import lock
from ..results import ActionResult
from ..runner import Job, Report, counted
from .clips import JOB, Clip
from .pairs import Target

EASE = 0.25
"""Seconds before and after a layer's clip in which it fades."""


@dataclass(frozen=True)
class Request:
    mask: str = "ALL"
    selected: Sequence[str] = ()
    weight: float = 1
    steady: bool = False
    travel: str = "HIPS"
    foot_lock: bool = False
    offset: int = 0
    fit_range: bool = False
    frame_start: int | None = None
    frame_end: int | None = None
    step: int = 1

    @property
    def is_layer(self) -> bool:
        """Whether any of the present motion stays."""
        return self.mask != "ALL" or self.weight < 1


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
    target = Target.of(rig)
    pose.check_posable(rig)
    mask = _mask(target, request)
    clips = yield from reading
    jobs = [_job(clip, request) for clip in clips]
    results = ActionResult.of_jobs(rig, jobs, afresh=not request.is_layer)
    resting = None if request.is_layer else (yield from _resting(scene, rig))

    takes = []
    for clip, result in zip(clips, results, strict=True):
        other = stance.of_clip(clip.skeleton, clip.roles, clip.pose)
        pairs = target.pairs(other, clip.owner, is_partial=request.mask == "SELECTED")
        shot = _shot(scene, clip, request)
        made = _converted(target, other, pairs, clip, request, shot.fps)
        if not made.only(mask).turns:
            raise SakugaError(f"'{clip.owner}' has no partner for a bone in the mask: widen it")
        frames = result.span(scene, shot) if request.is_layer else shot.frames
        base = resting or (yield from result.sample(scene, frames))
        played = np.clip(frames, shot.start, shot.end) - clip.start - request.offset
        made = made.at(played.clip(0, len(clip.pose) - 1))
        channels = _channels(
            target, base, made, mask, _weights(frames, shot, request), request, shot
        )
        takes.append(_Take(clip, result, shot, frames, channels))
        yield Progress("Retargeting", len(takes), len(clips))

    shown = max(takes, key=lambda take: take.clip.is_playing)
    if not request.is_layer:
        keys.keep(keys.action_of(rig))
        pose.forget_action(rig)
    for take in sorted(takes, key=lambda take: take is shown):
        name, frames_keyed = f"{take.clip.name} on {rig.name}", np.array(take.frames)
        action = take.result.write("", frames_keyed, take.channels, take.shot, take is shown, name)
        action.use_fake_user = len(takes) > 1
    target.store(other, pairs)
    if source:
        properties.of(rig).retarget.source = source
    if request.fit_range:
        scene.frame_start, scene.frame_end = shown.shot.start, shown.shot.end
    made_of = counted(len(takes), "clip") if len(takes) > 1 else counted(len(shown.shot), "frame")
    into = "actions of their own" if len(takes) > 1 else f"'{action.name}'"
    return Report(f"Retargeted {made_of} into {into}{target.left_alone(pairs)}")


def _job(clip: Clip, request: Request) -> str:
    """Another clip or mask stacks on a result, and the same replaces it."""
    bones = sorted(request.selected) if request.mask == "SELECTED" else ()
    return ":".join([JOB, clip.owner, clip.name, request.mask, *bones])


def _mask(target: Target, request: Request) -> set[int]:
    skeleton, rig = target.stance.skeleton, target.body.rig
    everything = set(np.flatnonzero(target.body.posable).tolist())
    if request.mask == "ALL":
        return everything
    if request.mask == "SELECTED":
        if not request.selected:
            raise SakugaError(f"No bone of '{rig.name}' is selected: select some in Pose Mode")
        return everything & set(map(target.body.bone_for, request.selected))
    if not (target.stance.legs and (spine := pairing.spine(target.stance))):
        raise SakugaError(
            f"'{rig.name}' has no hips, legs and spine to tell its upper body by: "
            "choose them in the Humanoid panel, or mask by selected bones"
        )
    upper = set(skeleton.subtree(spine[0]))
    upper -= {bone for leg in target.stance.legs for bone in skeleton.subtree(leg.bones[0])}
    return everything & upper if request.mask == "UPPER" else everything - upper


def _shot(scene: Scene, clip: Clip, request: Request) -> Shot:
    first = clip.start + request.offset
    start = first if request.frame_start is None else request.frame_start
    end = first + len(clip.pose) - 1 if request.frame_end is None else request.frame_end
    return shots.of(scene, start, end, request.step)


def _weights(frames: range, shot: Shot, request: Request) -> Floats:
    outside: Ints = np.abs(np.array(frames) - np.clip(frames, shot.start, shot.end))
    return request.weight * smoothstep(max(EASE * shot.fps, 1), 0, outside.astype(float))


def _resting(scene: Scene, rig: Object) -> Task[Motion]:
    """One frame of the rig without its action."""

    def prepare(stand_in: Object) -> None:
        layers.leave_out(stand_in)
        pose.forget_action(stand_in)

    return pose.sample(scene, rig, [scene.frame_current], prepare)


def _converted(
    target: Target, source: Stance, pairs: Pairs, clip: Clip, request: Request, fps: float
) -> Layer:
    posed = source.space @ clip.pose
    for bone in {pair.source for pair in pairs.values()}:
        pose.checked(source.skeleton.names[bone], posed[:, bone])
    route = _route(target, source, pairs, request.travel)
    return layer.converted(target.stance, source, pairs, posed, route, fps)


def _route(target: Target, source: Stance, pairs: Pairs, way: str) -> Route | None:
    skeleton = target.stance.skeleton
    is_humanoid = pairing.are_humanoids(target.stance, source)
    hips = target.stance.roles["hips"] if is_humanoid else travel.carrier(skeleton, pairs)
    if hips is None or hips not in pairs:
        return None
    hips = target.body.mover(hips)
    roots = [bone for bone in skeleton.ancestors(hips)[-1:] if target.body.posable[bone]]
    if way == "ROOT" and not roots:
        raise SakugaError(
            f"'{target.body.rig.name}' has no root bone above '{skeleton.names[hips]}': "
            "add one, or let the hips travel"
        )
    return Route(hips, roots[0] if way == "ROOT" else hips if way == "HIPS" else None)


def _channels(
    target: Target,
    base: Motion,
    made: Layer,
    mask: set[int],
    weight: Floats,
    request: Request,
    shot: Shot,
) -> list[keys.Channel]:
    body, own = target.body, target.stance
    present = body.motion(base)
    moved = made.only(mask)
    for bone in own.skeleton.carrying(moved.turns):
        pose.checked(own.skeleton.names[bone], present.pose[:, bone])
    posed = layer.laid(present, moved, weight)
    if len(base.world) < len(weight):
        base = base.at(np.zeros(len(weight), int))
        present = present.at(np.zeros(len(weight), int))

    if request.steady and request.mask in ("UPPER", "LOWER") and own.roles["hips"] in made.turns:
        hips = own.roles["hips"]
        own_hips = present.pose[:, hips]
        if request.mask == "UPPER":
            own_hips = layer.laid(present, made.only({hips}), np.ones(len(weight)))[hips]
        posed = _with(
            present, posed, lambda now: layer.steadied(own, now, own_hips, weight, shot.fps)
        )
    if request.foot_lock:
        hips, legs = lock.legs_of(body)

        def planted(now: Motion) -> dict[int, Floats]:
            gait = Gait(now, legs, shot.fps)
            return planting.plant(gait, gait.contacts(), hips).pose

        posed = _with(present, posed, planted)
    return body.channels(base, posed)


def _with(
    present: Motion, posed: dict[int, Floats], change: Callable[[Motion], dict[int, Floats]]
) -> dict[int, Floats]:
    """The poses after a further change, with which the bones below it go along."""
    now = layer.reposed(present, posed)
    changed = change(now)
    after = layer.reposed(now, changed).pose
    return {bone: after[:, bone] for bone in sorted(posed.keys() | changed.keys())}
