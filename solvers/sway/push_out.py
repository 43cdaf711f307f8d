"""Corrects the simulated rotations, so that the swaying surface stays outside the body's."""

from functools import partial
from math import radians
from typing import NamedTuple

import numpy as np

from ...messages import Message
from .. import threads
from ..math import rotations
from ..math.arrays import (
    Bools,
    Floats,
    Ints,
    across,
    dot,
    inverted,
    length,
    smoothstep,
    transformed,
    turned,
    unit,
)
from ..memo import Memo
from ..particles.preroll_loop import Take
from ..progress import Task
from ..skin.contacts import Contacts, ContactSearch
from ..skin.corrections import INFLUENCES, Corrections, Linkage
from ..skin.parts import PosedParts
from .fitted_skin import FittedSkin

ROUNDS = 4
"""How often contacts are searched for and resolved."""
WINDOW, OVERLAP = 120, 8
"""Frames are corrected in windows, which bounds the memory. Neighbours overlap and cross-fade."""
MAX_ANGLE, MAX_ANGLE_KEEPING_SHAPE = radians(30), radians(20)
MAX_FORCE, MAX_PRESSING_FORCE = 0.3, 0.04
"""The most that one contact bends its chain, in radians. An arm presses a skirt less hard than a
leg lifts it, so that the leg stays covered."""
WRONG_SIDE_DEPTH = 0.02
"""The depth, in metres, that is added for a skirt beside an arm. Outside the arm it is doubled."""


class Poses(NamedTuple):
    """The simulation's result on each frame, in armature space."""

    animated: Floats
    """(frames, the skeleton's bones, 4, 4), without sway."""
    swayed: Floats
    """(frames, swaying bones, 4, 4)."""
    floors: Floats | None
    """(frames, swaying bones, 4), as `floors.under` gives them. Heights are in metres."""


def corrections(skin: FittedSkin, poses: Poses, take: Take, memo: Memo) -> Task[Floats]:
    """The rotations (frames, swaying bones, 3, 3) to add on `take`, in each bone's own space.

    `memo` is for this skin alone.
    """
    count, cycle = take.frames.stop - take.frames.start, take.cycle
    lead = 2 * OVERLAP if cycle else 0
    frames = take.frames.start + (cycle.padded(count, lead) if cycle else np.arange(count))
    memo = memo.given(take.timing.fps)
    solver = memo.recalled(partial(_Solver, skin, take.timing.fps))

    def solved(frames: Ints) -> Floats:
        inputs = (None if each is None else np.ascontiguousarray(each[frames]) for each in poses)
        return memo.given(frames, *inputs).recalled(partial(solver.solve, poses, frames))

    starts = range(0, len(frames), WINDOW)
    windows = [
        np.arange(max(each - OVERLAP, 0), min(each + WINDOW + OVERLAP, len(frames)))
        for each in starts
    ]
    calls = [partial(solved, frames[rows]) for rows in windows]
    solutions = yield from threads.in_parallel(Message("Keeping out of the body"), calls)
    total = np.zeros((len(frames), len(skin.chains.bones), 3, 3))
    for start, rows, solution in zip(starts, windows, solutions, strict=True):
        fade_in, fade_out = (
            smoothstep(-OVERLAP / 2, OVERLAP / 2, rows - edge) for edge in (start, start + WINDOW)
        )
        fade = (fade_in if start else 1) - fade_out * (start + WINDOW < len(frames))
        total[rows] += fade[:, None, None, None] * solution
    found = rotations.orthonormal(total[lead : lead + count])
    return cycle.repeated(found) if cycle else found


class _Solver:
    """Corrects one window of frames at a time."""

    def __init__(self, skin: FittedSkin, fps: float) -> None:
        chains, count = skin.chains, len(skin.chains.bones)
        self._skin, self._fps, self._to_metres = skin, fps, np.diag([*[skin.scale] * 3, 1])
        self._from_rest = inverted(self._to_metres @ chains.skeleton.rest)
        self._moved, self._movers = np.nonzero(chains.moved_by)
        shares = skin.surface.samples.weights @ chains.moved_by
        self._bones = np.argsort(-shares, 1)[:, :INFLUENCES]
        self._weights = np.take_along_axis(shares, self._bones, 1)

        rest = chains.skeleton.rest[chains.bones]
        sizes = skin.scale * length(turned(rest, chains.tips))
        levers = skin.swaying.points - skin.scale * rest[skin.owners, :3, 3]
        np.maximum.at(sizes, skin.owners, length(levers))
        above = np.append(chains.skeleton.nearest_above(chains.bones), -1)
        parents = above[chains.skeleton.parents[chains.bones]]
        angle_limits = chains.setting("angle_limit")[:count].clip(1e-3)
        kept = np.minimum(angle_limits, MAX_ANGLE_KEEPING_SHAPE)
        limits = np.where(chains.setting("keep_shape")[:count], kept, MAX_ANGLE)
        # A bone that may hardly swing is hardly corrected, and those below it do the work.
        sizes /= np.clip(angle_limits / limits, 0.1, 1) ** 2
        self._linkage = Linkage(np.where(parents < 0, np.arange(count), parents), sizes, limits)
        self._pressed = np.array(
            [
                np.broadcast_to(each, count)
                for each in (*(part.presses for part in skin.parts), False)
            ]
        )

    @property
    def nbytes(self) -> int:
        """About how much memory it holds, besides the skin's."""
        return self._skin.surface.samples.weights.nbytes * 2

    def solve(self, poses: Poses, frames: Ints) -> Floats:
        """Like `corrections`, for the given `frames` alone."""
        skin, moved, movers = self._skin, self._moved, self._movers
        pose, swayed = poses.animated[frames].astype(float), poses.swayed[frames]
        floors = None if poses.floors is None else poses.floors[frames] @ inverted(self._to_metres)
        pose[:, moved] = (swayed @ inverted(pose[:, skin.chains.bones]))[:, movers] @ pose[:, moved]
        pose[..., :3, :] *= skin.scale
        skinning = (pose @ self._from_rest).astype(np.float32)
        parts = PosedParts(skin.parts, skinning, frames) if skin.parts else None
        found = Corrections(self._linkage, self._to_metres @ swayed, self._fps)
        search = ContactSearch(skin.surface, parts, floors, len(frames), self._fps)
        corrected = skinning.copy()
        for _ in range(ROUNDS):
            contacts = search.contacts(corrected)
            if contacts.depths.max(initial=0) <= 0:
                break
            bones, weights = self._bones[contacts.samples], self._weights[contacts.samples]
            pressed = self._pressed[contacts.parts, bones[:, 0]]
            contacts = self._pressing_inward(contacts, pressed, bones[:, 0], skinning)
            found.resolve(
                contacts, bones, weights, np.where(pressed, MAX_PRESSING_FORCE, MAX_FORCE)
            )
            corrected[:, moved] = found.matrices()[:, movers] @ skinning[:, moved]
        return found.local()

    def _pressing_inward(
        self, contacts: Contacts, pressed: Bools, bones: Ints, skinning: Floats
    ) -> Contacts:
        """Make the `pressed` contacts push toward the body, on whichever side of the arm they are.

        An arm belongs outside a skirt, even where the animation has put it through.
        """
        chains = self._skin.chains
        attachments = chains.attachments[chains.anchors[bones] - len(chains.bones)]
        carriers = skinning[contacts.frames, attachments]
        centres = transformed(carriers, self._skin.scale * chains.skeleton.heads[attachments])
        up = unit(turned(carriers, chains.skeleton.up))
        inward = unit(across(centres - contacts.positions, up))
        is_turned = pressed & (contacts.depths > 0)
        farther = WRONG_SIDE_DEPTH * (1 - dot(inward, contacts.normals))
        return contacts._replace(
            normals=np.where(pressed[:, None], inward, contacts.normals),
            depths=contacts.depths + farther * is_turned,
        )
