"""A character's clips as tables of poses, with their stride lengths, and blends between them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from math import cos, sin
from typing import Any, Literal, NamedTuple

import numpy as np

from ..cycles.stride import root_motion
from ..math.arrays import Floats, Ints, Y
from .model import yaw_of
from .states.chart import GAIT

LOOPS = ("idle", "walk", "run")
"""The names of the clips that make up the gait, among which an agent's speed chooses."""

Kind = Literal["loop", "stride", "once"]
"""A loop that keeps time, one that keeps pace with the ground, or a clip with two ends."""


class Playing(NamedTuple):
    """What agents play: the gait or another clip, which may be fading in. All have one shape."""

    phase: Floats
    gear: Floats
    """With `phase`, the gait's pose: 0 is its first loop, and 0.5 an even blend with the next."""
    clip: Ints
    """An index into `ClipSet.others`, or `GAIT`."""
    part: Floats
    """The fraction of that clip that has been played."""
    former: Ints
    former_part: Floats
    weight: Floats
    """How much of the pose is the clip's. The rest is the former clip's."""

    @classmethod
    def of_gait(cls, phase: Floats, gear: Floats) -> "Playing":
        gait = np.broadcast_to(np.int16(GAIT), phase.shape)
        zero, one = (np.broadcast_to(np.float32(each), phase.shape) for each in (0, 1))
        return cls(phase, gear, gait, zero, gait, zero, one)

    @classmethod
    def side_by_side(cls, parts: Sequence["Playing"]) -> "Playing":
        """The agents of all the parts (frames, agents)."""
        arrays: list[Any] = list(zip(*parts, strict=True))
        return cls(*map(np.hstack, arrays)) if parts[1:] else parts[0]

    def at(self, index: Any) -> "Playing":
        """With each of its arrays indexed."""
        arrays: list[Any] = [each[index] for each in self]
        return Playing(*arrays)


class Blends(NamedTuple):
    """Poses as weighted sums of the sampled poses of clips."""

    clips: Mapping[str, Floats]
    """By name, the sampled poses of each clip that is used."""
    samples: Ints
    """(poses, terms): indices that count through all those clips' poses."""
    weights: Floats

    def of_points(self, points: Ints) -> Floats:
        """(poses, ..., 3): where those points are."""
        sampled = np.concatenate([poses[:, points] for poses in self.clips.values()])
        return np.einsum("pt...,pt->p...", sampled[self.samples], self.weights)


@dataclass(frozen=True)
class PoseClip:
    poses: Floats
    """(poses, ...), evenly spaced from its first frame to its last: points, or any values that
    blend.
    """
    seconds: float
    stride: float = 0
    """How far a cycle carries the character; 0 if it goes nowhere."""
    shift: float = 0
    """The fraction of a cycle by which it is played early, to be in step with the walk."""
    surge: Floats | None = None
    """(poses,): the offset along Y that has been added to keep the planted foot still."""
    window: tuple[float, float] = (0, 1)
    """The fractions of its action's range at which it starts and ends."""
    kind: Kind = "loop"

    @property
    def speed(self) -> float:
        return self.stride / self.seconds

    @property
    def nbytes(self) -> int:
        return self.poses.nbytes

    def at(self, part: Floats) -> Floats:
        """The interpolated poses at those fractions of its length."""
        place = np.clip(part, 0, 1) * (len(self.poses) - 1)
        before = place.astype(int)
        after = np.minimum(before + 1, len(self.poses) - 1)
        return _mixed(self.poses[before], self.poses[after], place - before)

    def looped(self, phase: Floats) -> Floats:
        return self.at((phase + self.shift) % 1)


def _mixed(first: Floats, second: Floats, amount: Floats) -> Floats:
    amount = amount.astype(first.dtype).reshape(-1, *[1] * (first.ndim - 1))
    return first + (second - first) * amount


def facing_front(points: Floats, forward: Floats) -> Floats:
    """The points (..., 3) of a character that faces that way, turned to face -Y."""
    x, y, z = np.moveaxis(points.astype(np.float32, copy=False), -1, 0)
    yaw = float(yaw_of(forward))
    return np.stack([x * cos(yaw) + y * sin(yaw), y * cos(yaw) - x * sin(yaw), z], -1)


def closed(poses: Floats) -> Floats:
    """The cycle without its drift: one that travels is then in place, and none has a seam."""
    return poses - _mixed(0 * poses[:1], poses[-1:] - poses[:1], np.linspace(0, 1, len(poses)))


@dataclass(frozen=True)
class ClipSet:
    """A character's clips by their use: `walk`, perhaps `idle` and `run`, and any others.

    The gait's loops share one phase, so that a blend of two has its feet in step.
    """

    clips: Mapping[str, PoseClip]

    @classmethod
    def of(cls, clips: Mapping[str, PoseClip], flies: bool) -> "ClipSet":
        """From clips of points that face -Y."""
        made, soles = dict(clips), _soles(clips["walk"].poses)
        for name in (name for name, clip in clips.items() if clip.kind != "once"):
            if name not in LOOPS:
                made[name] = _settled(made[name])
            poses = closed(made[name].poses)
            made[name] = replace(made[name], poses=poses)
            if not flies and made[name].kind == "stride":
                stride, surge = root_motion(poses if name == "walk" else poses[:, soles])
                poses[..., 1] += surge[:, None]
                made[name] = replace(made[name], stride=stride, surge=surge)
        if "run" in made:
            made["run"] = replace(made["run"], shift=_shift(made["run"], made["walk"]))
        return cls(made)

    def of_poses(self, tables: Mapping[str, Floats]) -> "ClipSet":
        """The same clips with other tables of values, such as bone channels in place of points."""
        return ClipSet(
            {
                name: replace(
                    clip, poses=tables[name] if clip.kind == "once" else closed(tables[name])
                )
                for name, clip in self.clips.items()
            }
        )

    def surges(self, playing: Playing) -> Floats:
        """(entries, 3): what a rig that plays the clips must be moved by, to match their points."""
        tables = {
            name: np.outer(np.zeros(len(clip.poses)) if clip.surge is None else clip.surge, Y)
            for name, clip in self.clips.items()
        }
        return self.of_poses(tables).posed(playing)

    @property
    def walk(self) -> PoseClip:
        return self.clips["walk"]

    @cached_property
    def loops(self) -> dict[str, PoseClip]:
        clips = dict(self.clips)
        if self.walk.stride:  # Without an idle, it would stand frozen in mid-stride.
            clips.setdefault("idle", PoseClip(self.walk.poses[:-1].mean(0, keepdims=True), 1))
        return {name: clips[name] for name in LOOPS if name in clips}

    @cached_property
    def others(self) -> list[PoseClip]:
        """The clips that states play."""
        return [clip for name, clip in self.clips.items() if name not in LOOPS]

    def posed(self, playing: Playing) -> Floats:
        """A pose for each entry."""
        poses = self._gait(playing.phase, playing.gear)
        former = poses.copy()
        for number, clip in enumerate(self.others):
            own, was = playing.clip == number, playing.former == number
            poses[own], former[was] = clip.at(playing.part[own]), clip.at(playing.former_part[was])
        return _mixed(poses, former, 1 - playing.weight)

    def _gait(self, phase: Floats, gear: Floats) -> Floats:
        poses = np.zeros((len(phase), *self.walk.poses.shape[1:]), self.walk.poses.dtype)
        gear = np.clip(gear, 0, len(self.loops) - 1)
        for number, clip in enumerate(self.loops.values()):
            share = 1 - np.abs(gear - number)
            some = np.flatnonzero(share > 0)
            own = clip.looped(phase[some])
            poses[some] += _mixed(0 * own, own, share[some])
        return poses

    def blends(self, playing: Playing) -> Blends:
        """Like `posed`, but as weighted sums of the sampled poses."""
        clips = {**self.clips, **self.loops}
        counts = [len(clip.poses) for clip in clips.values()]
        units = np.split(np.eye(sum(counts)), np.cumsum(counts))
        probe = {
            name: replace(clips[name], poses=own) for name, own in zip(clips, units, strict=False)
        }
        weights = ClipSet(probe).posed(playing)
        weights[weights < 1e-6] = 0
        is_used = np.logical_or.reduceat(weights.any(0), np.cumsum(counts) - counts)
        weights = weights[:, is_used.repeat(counts)]
        heaviest = np.argsort(-weights, 1)[:, : np.count_nonzero(weights, axis=1).max()]
        used = {name: clips[name].poses for name in compress(clips, is_used)}
        return Blends(used, heaviest, np.take_along_axis(weights, heaviest, 1))


def _settled(loop: PoseClip) -> PoseClip:
    """The loop, or just its last pose if it is no cycle but sits, lies or stands up."""
    first, last = loop.poses[[0, -1], :, 2]
    if abs(np.median(last - first)) <= 0.1 * np.ptp(first):
        return loop
    return replace(loop, poses=loop.poses[[-1, -1]], window=(loop.window[1],) * 2)


def _soles(walk: Floats) -> Ints:
    """The points that a walk puts on the floor, and its highest, which gives the scale.

    In a clip that leans or crouches, long hair or a weapon may be lower than the feet.
    """
    heights = walk[..., 2]
    floor = np.quantile(heights.min(1), 0.25)
    is_low = heights.min(0) <= floor + 0.04 * np.ptp(heights[0])
    return np.append(np.flatnonzero(is_low), heights[0].argmax())


def _shift(clip: PoseClip, walk: PoseClip) -> float:
    """The phase offset at which the clip swings its limbs as the walk does."""
    phases, some = np.arange(24) / 24, slice(None, None, walk.poses.shape[1] // 500 + 1)
    own, other = (replace(each, poses=each.poses[:, some, 1]).at(phases) for each in (clip, walk))
    own, other = own - own.mean(0), other - other.mean(0)
    return float(phases[np.argmax([(np.roll(own, -step, 0) * other).sum() for step in range(24)])])


def anchor_of(poses: Floats, flies: bool) -> Floats:
    """The character's point that follows an agent's path: its origin, unless that is far off."""
    low, high = poses.min(0).min(0), poses.max(0).max(0)
    middle, size = (low + high) / 2, high - low
    anchor = np.where(np.abs(middle) > size.max(), middle, 0)
    if not flies and (anchor[2] or low[2] < -0.2 * size[2]):
        anchor[2] = low[2]  # It would walk sunk into the ground, or far above it.
    return anchor


def body_size(points: Floats, flies: bool) -> tuple[float, float]:
    """A character's radius and its longest side, from its points in one or more poses."""
    longest = float(np.ptp(points, axis=0).max())
    if flies:
        return 0.4 * longest, longest
    x, y = (points[:, :2] - np.quantile(points[:, :2], (0.05, 0.95), axis=0).mean(0)).T
    # Hands and wands may pass each other. A hat's brim, which reaches out all round, may not.
    reach, around = np.hypot(x, y), np.zeros(12)
    np.maximum.at(around, (np.arctan2(y, x) * 6 // np.pi).astype(int) % 12, reach)
    return float(max(np.quantile(reach, 0.9), np.quantile(around, 0.3), 0.15 * longest)), longest
