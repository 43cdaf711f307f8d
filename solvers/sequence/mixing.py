"""Plays the parts of a sequence one after another, and cross-fades them at the joins."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from ..math import filters
from ..math.arrays import Bools, Floats, Z
from . import transforms
from .joins import Part
from .route import Travel

_DECIDES = 0.75
"""The weight from which a clip alone decides whether a foot is down."""


def frame_count(parts: Sequence[Part]) -> int:
    return parts[-1].frames.stop


def values(parts: Sequence[Part], tables: Iterable[Floats]) -> Floats:
    """(frames, ...), from a table for each part with a row for each of its times."""
    tables = list(tables)
    mixed = np.zeros((frame_count(parts), *tables[0].shape[1:]))
    for part, table in zip(parts, tables, strict=True):
        weights = np.append(part.fade, np.ones(len(table) - len(part.fade)))
        weights = weights.reshape(-1, *[1] * (table.ndim - 1))
        mixed[part.frames] += (table - mixed[part.frames]) * weights
    return mixed


def constants(parts: Sequence[Part], each: Iterable[Floats | float]) -> Floats:
    """Like `values`, from one value for each part."""
    rows = zip(parts, each, strict=True)
    return values(parts, (np.multiply.outer(np.ones(len(part.times)), row) for part, row in rows))


def poses(parts: Sequence[Part]) -> Floats:
    """(frames, moving bones, 10), relative to the root."""
    mixed = np.zeros((frame_count(parts), *parts[0].clip.poses.shape[1:]))
    for part in parts:
        own, fade = part.clip.at(part.clip.poses, part.times), part.fade
        if len(fade):
            own[: len(fade)] = transforms.cross_faded(mixed[part.join], own[: len(fade)], fade)
        mixed[part.frames] = own
    return mixed


def travel(parts: Sequence[Part]) -> Travel:
    courses = constants(parts, (part.clip.course for part in parts))
    # While she starts or stops, a step is as much shorter as her pose is blended.
    steps = constants(parts, (part.clip.step_length for part in parts))
    return Travel(
        _moves(parts), courses, steps, constants(parts, (each.clip.flight for each in parts))
    )


def _moves(parts: Sequence[Part]) -> Floats:
    """(frames, 3): the root's move along its own X and Y since the frame before, and its turn.

    Between two clips in which she stands, the root also moves so that her feet need not.
    """
    travels = (part.clip.travel(part.times) for part in parts)
    mixed = values(parts, (np.diff(each, axis=0, prepend=each[:1]) for each in travels))
    for old, new in pairwise(parts):
        times = old.times[-len(new.fade) :], new.times[: len(new.fade)]
        middle = [each[len(each) // 2, None] for each in times]
        if old.clip.is_moving_at(times[0][0]) or new.clip.is_moving_at(times[1][-1]):
            continue
        clips = list(zip((old.clip, new.clip), middle, strict=True))
        feet = [clip.at(clip.feet, time)[0] for clip, time in clips]
        down = np.logical_and(
            *(clip.nearest(clip.contacts, time)[0].any(1) for clip, time in clips)
        )
        if down.any():
            apart = (feet[1] - feet[0])[down].mean((0, 1)) * (1 - Z)
            mixed[new.join] -= np.outer(np.diff(new.fade, prepend=0), apart)
    return mixed


def contacts(parts: Sequence[Part]) -> Bools:
    """(frames, legs, heel and toe). In a join, a foot is down if it is in both clips.

    A step of one clip is left out if that clip has hardly any weight while it lasts.
    """
    mixed = np.zeros((frame_count(parts), *parts[0].clip.contacts.shape[1:]), bool)
    for part in parts:
        own, fade = part.clip.nearest(part.clip.contacts, part.times), part.fade
        old, new = (
            _without_faint(mixed[part.join], 1 - fade),
            _without_faint(own[: len(fade)], fade),
        )
        own[: len(fade)] = old & new
        mixed[part.frames] = own
    return mixed


def _without_faint(touching: Bools, weights: Floats) -> Bools:
    touching = touching.copy()
    for leg, point in np.ndindex(touching.shape[1:]):
        for gap in filters.spans(~touching[:, leg, point]):
            touching[gap, leg, point] = weights[gap].max() < 1 - _DECIDES
    return touching
