"""Poses a skeleton's neck, head and eyes for a look."""

from dataclasses import dataclass

import numpy as np

from ..math import filters, rotations
from ..math.arrays import Bools, Floats, inverted, transformed, turned
from ..rig.skeleton import Motion
from . import angles, follow
from .body_axes import BodyAxes
from .follow import HeadMotion, LookSettings

NECK_SHARE = 0.4
EYES_LET_GO = 0.25
"""Seconds. The eyes let go before the head does, and find the target before it has turned."""


@dataclass(frozen=True)
class Head:
    """The bones that turn, and where the look starts."""

    bone: int
    neck: int | None
    eyes: Floats
    """(3,): the point between the eyes, in the head's space."""


class Look:
    """The motion with its head turned toward `target` (frames, 3), in armature space."""

    def __init__(
        self,
        motion: Motion,
        axes: BodyAxes,
        head: Head,
        target: Floats,
        weight: Floats,
        settings: LookSettings,
        fps: float,
    ) -> None:
        self._motion, self._axes, self._head, self._target = motion, axes, head, target
        self._weight, self._limits, self._fade = weight, settings.eye_range, EYES_LET_GO * fps
        lowest = head.bone if head.neck is None else head.neck
        chest = int(motion.skeleton.parents[lowest])
        chest_turns = axes.turns(motion, chest) if chest >= 0 else np.eye(3)[None]
        to_chest = rotations.inverse(chest_turns) @ axes.space
        joint, base = motion.pose[:, head.bone, :3, 3], motion.pose[:, lowest, :3, 3]
        points = (
            joint + NECK_SHARE * (base - joint),
            transformed(motion.pose[:, head.bone], head.eyes),
            target,
        )
        pivot, eyes, goal = (turned(to_chest, each - base) for each in points)
        animated = HeadMotion(
            rotations.inverse(chest_turns) @ axes.turns(motion, head.bone), pivot, eyes
        )
        added, is_seen = follow.turn_head(animated, goal, weight, settings, fps)
        added = rotations.inverse(to_chest) @ added @ to_chest

        self.is_seen: Bools = is_seen
        """(frames,): whether the target is within her reach."""
        self.pose = {head.bone: _rotated(motion.pose[:, head.bone], added)}
        """The new matrices (frames, 4, 4) of the head and neck."""
        if head.neck is not None:
            share = rotations.partly(added, NECK_SHARE)
            self.pose[head.neck] = _rotated(motion.pose[:, head.neck], share)
            self.pose[head.bone][:, :3, 3] = base + turned(share, joint - base)
        self._to_head = (
            rotations.inverse(axes.space @ added @ axes.space.T @ axes.turns(motion, head.bone))
            @ axes.space
        )

    @property
    def attention(self) -> Floats:
        """(frames,): how far the look has taken the place of the eyes' own animation."""
        seen = filters.faded(np.ones((len(self.is_seen), 1)), self.is_seen, self._fade)
        return seen[:, 0] * self._weight

    def gaze(self, eye: Floats | None = None) -> Floats:
        """The yaw and pitch (frames, 2), times `attention`, of an eye at that point of the head.

        By default that is the point between the eyes.
        """
        eye = self._head.eyes if eye is None else eye
        direction = self._target - transformed(self.pose[self._head.bone], eye)
        aimed = angles.clipped(angles.of(turned(self._to_head, direction)), self._limits)
        return filters.faded(aimed, self.is_seen, self._fade) * self._weight[:, None]

    def eye_pose(self, eye: int) -> Floats:
        """The new matrices (frames, 4, 4) of an eye bone."""
        motion, head = self._motion, self._head.bone
        in_head = inverted(motion.pose[:, head].astype(float)) @ motion.pose[:, eye]
        present = self._axes.gaze(motion, head, eye)
        new = self.gaze(in_head[:, :3, 3]) + (1 - self.attention)[:, None] * present
        change = angles.rotation(new) @ rotations.inverse(angles.rotation(present))
        return _rotated(
            self.pose[head] @ in_head, rotations.inverse(self._to_head) @ change @ self._to_head
        )


def _rotated(pose: Floats, turns: Floats) -> Floats:
    """The poses (frames, 4, 4), each turned about its own origin."""
    new = pose.astype(float)
    new[:, :3, :3] = turns @ new[:, :3, :3]
    return new
