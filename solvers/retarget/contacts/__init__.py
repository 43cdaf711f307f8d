"""Corrects a retargeted motion so that it keeps the source's contacts.

As in ReConForM (Cheynel et al., 2025), only a few key points of the skin are looked at. The figure
is first lifted. Where that is not enough, its whole body bends to the floor. Last, its arms leave
the body and reach for what the source's touch. If a hand is planted, these steps are done
again with it held.
"""

from collections.abc import Iterator

import numpy as np

from ...math import filters
from ...math.arrays import Floats, Ints
from . import corrections
from .corrections import Corrected, Rows, Stage
from .of_the_arms import ArmContacts
from .on_the_floor import FloorContacts
from .posed_figure import PosedFigure

DEEPEST = 0.015
"""In heights: what is still deeper than this in the floor at the end lifts the whole figure."""
LEAD = 4 * corrections.EASE
"""Seconds before and after a missed condition that are solved with it."""
BODY_RATE = 15
"""About how many times a second the whole body is first solved, which is the dearest step. It is
solved on every frame only where that is too coarse."""
_ARM = ("upper_arm", "forearm", "hand")


def keep(target: PosedFigure, source: PosedFigure, floor: Floats, fps: float) -> Floats:
    """Correct the target's pose in place, and return how far it was lifted on each frame.

    `floor` has the height of the source's.
    """
    figure, count = target.figure, len(target.pose)
    on_floor, of_arms = FloorContacts(target, source, floor, fps), ArmContacts(target, source, fps)
    every = range(len(figure.parts))
    arms = [number for number in every if figure.parts[number].name.startswith(_ARM)]

    def body_conditions(state: Corrected) -> Iterator[Rows]:
        yield from on_floor.heights(state, every)
        yield from on_floor.places(state, every)
        yield from on_floor.free_limbs(state)

    def arm_conditions(state: Corrected) -> Iterator[Rows]:
        yield from of_arms.conditions(state)
        yield from on_floor.heights(state, arms)
        yield from on_floor.places(state, arms)

    # A loop is solved with some of the laps beside it, so that its ends still meet.
    lead = round(2 * LEAD * fps) * _is_loop(source)
    frames: Ints = np.arange(-lead, count + lead)
    frames = np.where((frames < 0) | (frames >= count), frames % max(count - 1, 1), frames)
    values: Floats = np.zeros((len(frames), 1 + 3 * len(every)))
    lift, body, arm = (
        corrections.unknowns(target, *each) for each in (((), True), (every, True), (arms, False))
    )
    stages = (
        Stage(lift, lambda state: on_floor.heights(state, every), 1, 4),
        Stage(body, body_conditions, max(round(fps / BODY_RATE), 1), 10),
        Stage(body, body_conditions, 1, 8, tolerance=0.005),
        Stage(arm, arm_conditions, 1, 7),
    )
    for stage in (each for each in stages if len(each.free)):
        values = _solved(Corrected(target, frames, values, lift), stage, fps)
    if on_floor.plant_hands(Corrected(target, frames, values, lift)):
        for stage in stages[1:]:
            values = _solved(Corrected(target, frames, values, lift), stage, fps)
    values = values[lead : lead + count]
    if lead:
        values += np.linspace(0.5, -0.5, count)[:, None] * (values[-1] - values[0])
    matrices = Corrected(target, np.arange(count), values, lift).matrices
    for bone in np.flatnonzero(figure.owners >= 0):
        target.pose[:, bone] = matrices[figure.owners[bone]] @ target.pose[:, bone]
    # Skin that several parts share is not quite where the rigid parts would have it.
    depths = on_floor.depths(PosedFigure(figure, target.pose))[frames]
    raised = filters.envelope(np.maximum(depths - DEEPEST, 0), 0.1 * fps)[lead : lead + count]
    target.pose[..., 2, 3][:, figure.owners >= 0] += raised[:, None] * figure.height
    return (values[:, 0] + raised) * figure.height


def _is_loop(source: PosedFigure) -> bool:
    ends = source.joints[[0, -1]] - source.joints[[0, -1], :1] * (1, 1, 0)
    return len(source.joints) > 2 and bool(
        np.ptp(ends, axis=0).max() < 0.003 * source.figure.height
    )


def _solved(start: Corrected, stage: Stage, fps: float) -> Floats:
    """The values of `start`, changed round the frames that miss a condition."""
    missed, stride = np.zeros(len(start.values)), stage.stride
    for rows in stage.conditions(start):
        costs = rows.errors**2 * rows.weights / corrections.FIRM
        missed = np.maximum(missed, costs.max(1))
    is_missed = missed > stage.tolerance**2
    if not is_missed.any():
        return start.values
    every = np.arange(len(missed))
    frames = every[(filters.envelope(is_missed * 1.0, LEAD * fps / 2) > 0) & (every % stride == 0)]
    frames = frames if len(frames) else every[:1]
    change = np.zeros_like(start.values[::stride])
    solved = corrections.solve(start, frames, stage, fps)
    change[frames // stride] = solved - start.values[frames]
    if stride > 1:
        change = np.column_stack([np.interp(every, every[::stride], each) for each in change.T])
        change = filters.smoothed(change, stride // 2)
    return start.values + change
