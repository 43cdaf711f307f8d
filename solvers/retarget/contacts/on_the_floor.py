"""The conditions that keep a figure out of the floor, and on it where the source is."""

from collections.abc import Iterable, Iterator

import numpy as np

from ...humanoid.by_name import SIDES
from ...math import filters
from ...math.arrays import Bools, Floats, Z, length, smoothstep
from . import corrections
from .corrections import FIRM, Corrected, Rows
from .posed_figure import PosedFigure

SLACK = 0.006
"""In heights, as all lengths here: how far a part may be from where it belongs, either way."""
TOUCHING, GUESSED_TOUCHING, LEAVING = 0.015, 0.03, 0.03
"""A part of the source that is this near the floor rests on it; if it has no mesh, this near. Over
the next stretch it counts less and less."""
RELEASE = 0.15
"""How much higher than the source's a part may be by the end of that stretch."""
STRAINED = 0.015
"""A part that hovers by more is pulled down no harder."""
LOWERED = 0.8, 0.65
"""A part may rest on the floor once its joint is down to these shares of its standing height."""
SINKING = 1.2, 0.6
"""In heights a second. What passes through the floor, as the brim of a hat may, carries no weight
until it has slowed from the first speed to the second."""
ALL_BUT_DOWN = 0.015, 0.01
"""In the source's whole height: how near the floor a foot is that is set down on it."""
DANGLING = 0.28, 0.14
"""In leg lengths: how far an ankle has risen whose toes only brush the floor, as in a jump."""
LANDING = 1.0, 0.4
"""In leg lengths a second: how fast an ankle comes down that is still in the air."""
NO_FLOOR = 0.025, 0.055
"""A source whose joints sink from the first depth to the second swims, or goes down stairs."""
STILL, SHORTEST_PLANT = 0.1, 0.15
"""A hand is planted if it is slower than so many heights a second, for so many seconds."""
FREE_LIMB = 6.0
"""The cost of a squared radian by which a limb that is off the floor turns in space."""
_ENDS = ("foot", "hand")


def _is_lowered(source: PosedFigure, name: str, floor: Floats) -> Floats:
    """Whether the part's joint has come down. A chibi's seat is near the floor while she stands."""
    figure = source.figure
    numbers = [
        figure.numbers[each] for each in (("thigh.L", "thigh.R") if name == "pelvis" else (name,))
    ]
    standing = figure.body.skeleton.heads[[figure.parts[each].bone for each in numbers], 2].mean()
    now = source.joints[:, numbers, 2].mean(1) - floor
    return smoothstep(*LOWERED, now / max(standing - figure.floor, 1e-3 * figure.height))


def _is_set_down(source: PosedFigure, name: str, floor: Floats, fps: float) -> Floats:
    """Whether a foot is all but on the floor. A chibi's small lift would be a large one, scaled."""
    figure, number = source.figure, source.figure.numbers[name]
    height = (source.points[number][:, 2].min(1) - floor) / figure.height
    standing = figure.body.skeleton.heads[figure[name].bone, 2] - figure.floor
    rise = (source.joints[:, number, 2] - floor - standing) / figure.body.rest_gait.size
    falling = -np.diff(rise, append=rise[-1]) * fps
    is_settled = smoothstep(*DANGLING, rise) * smoothstep(*LANDING, falling)
    return smoothstep(*ALL_BUT_DOWN, height) * is_settled


def _resting(source: PosedFigure, name: str, floor: Floats, fps: float) -> tuple[Floats, Floats]:
    """How much a part rests on the floor on each frame, and its height in leg lengths."""
    figure = source.figure
    lowest = source.points[figure.numbers[name]][:, 2].min(1) - floor
    height, to_legs = lowest / figure.adult_height, figure.adult_height / figure.body.rest_gait.size
    if name.startswith("foot"):
        is_down = _is_set_down(source, name, floor, fps)
        share = np.maximum(smoothstep(TOUCHING + LEAVING, TOUCHING, height), is_down)
        return share, np.maximum(height, 0) * (1 - is_down) * to_legs
    near = GUESSED_TOUCHING if figure[name].is_guessed else TOUCHING
    sinking = -np.diff(lowest, append=lowest[-1]) * fps / figure.height
    share = smoothstep(near + LEAVING, near, height) * smoothstep(*SINKING, sinking)
    return share * _is_lowered(source, name, floor), np.maximum(height - near, 0) * to_legs


def _has_floor(source: PosedFigure, floor: Floats, fps: float) -> Floats:
    """0 on and round the frames on which an ankle or a hip of the source is below its floor."""
    joints = [
        source.figure.numbers[f"{kind}.{side}"] for kind in ("foot", "thigh") for side in SIDES
    ]
    depths = (floor - source.joints[:, joints, 2].min(1)) / source.figure.height
    return smoothstep(*NO_FLOOR[::-1], filters.envelope(depths, fps / 2))


def _plants(palm: Floats, is_down: Bools, fps: float) -> Iterator[slice]:
    """The stretches of frames on which the source's hand stays at one place on the floor."""
    is_still = is_down[1:] & is_down[:-1] & (length(np.diff(palm, axis=0)) * fps < STILL)
    for span in filters.spans(is_still):
        if span.stop - span.start >= SHORTEST_PLANT * fps:
            yield slice(span.start, span.stop + 1)


class FloorContacts:
    def __init__(self, target: PosedFigure, source: PosedFigure, floor: Floats, fps: float) -> None:
        """`floor` (frames,) is the height of the source's."""
        self._target, figure = target, source.figure
        self._has_floor = _has_floor(source, floor, fps)
        leg = target.figure.body.rest_gait.size / target.figure.height
        self._resting: dict[int, tuple[Floats, Floats]] = {}
        """By part, how much it rests on the floor on each frame, and how high it may be."""
        self._held: dict[int, tuple[Floats, Floats, Floats]] = {}
        """By foot or hand: its middle, where that belongs, and the weight of that condition."""
        self._planted: list[tuple[int, slice]] = []
        for name in filter(target.figure.numbers.__contains__, figure.numbers):
            is_foot, number = name.startswith("foot"), target.figure.numbers[name]
            share, above = _resting(source, name, floor, fps)
            share *= self._has_floor
            if share.any():
                self._resting[number] = share, above * leg + RELEASE * (1 - share) ** 2
            if share.any() and name.startswith(_ENDS):
                middle = target.middle(name)
                self._held[number] = middle, middle.copy(), share * FIRM / (40 if is_foot else 400)
                if not is_foot:
                    palm = source.middle(name) / figure.adult_height
                    self._planted += [(number, each) for each in _plants(palm, share > 0.9, fps)]

    def plant_hands(self, state: Corrected) -> bool:
        """From now on, hold each planted hand where it has come down. Returns whether any is."""
        for part, span in self._planted:
            middle, places, weights = self._held[part]
            now = state.placed(part, middle[state.frames, None])[:, 0]
            is_within = (state.frames >= span.start) & (state.frames < span.stop)
            places[span], weights[span] = now[is_within].mean(0), 10 * FIRM
        return bool(self._planted)

    def _lowest(self, state: Corrected, part: int) -> tuple[Floats, Floats]:
        """The lowest key point (frames, 2, 3) of each half of a part, and its height."""
        points, matrices = self._target.points[part][state.frames], state.matrices[part]
        heights = (matrices[:, 2:3, :3].astype(np.float32) @ points)[:, 0]
        half = heights.shape[1] // 2
        lowest = np.column_stack([heights[:, :half].argmin(1), half + heights[:, half:].argmin(1)])
        found = state.placed(part, points[np.arange(len(points))[:, None], :, lowest])
        return found, (found[..., 2] - self._target.figure.floor) / state.height

    def depths(self, posed: PosedFigure) -> Floats:
        """(frames,): how far the target is in the floor in that pose."""
        lowest = np.min([points[:, 2].min(1) for points in posed.points], 0)
        return np.maximum(posed.figure.floor - lowest, 0) / posed.figure.height * self._has_floor

    def heights(self, state: Corrected, parts: Iterable[int]) -> Iterator[Rows]:
        """The conditions on how high the parts are."""
        for part in parts:
            points, heights = self._lowest(state, part)
            share, wanted = (
                each[state.frames]
                for each in self._resting.get(part, np.zeros((2, len(self._has_floor))))
            )
            if not share.any() and heights.min() > 0:
                continue
            jacobian = state.moving(part, points, Z)
            yield corrections.at_least(
                jacobian, heights + SLACK, 5 * FIRM * self._has_floor[state.frames, None]
            )
            lower = np.arange(len(heights))[:, None], heights.argmin(1)[:, None]
            margins = wanted[:, None] + SLACK - heights[lower]
            yield corrections.if_in_reach(
                -jacobian[lower], margins, share[:, None] ** 2 * FIRM, STRAINED
            )

    def places(self, state: Corrected, parts: Iterable[int]) -> Iterator[Rows]:
        """The conditions that feet and hands on the floor neither slide nor tip."""
        for part in filter(self._held.__contains__, parts):
            middle, place, weights = (each[state.frames] for each in self._held[part])
            now = state.placed(part, middle[:, None])
            errors = (place - now[:, 0])[:, :2] / state.height
            yield Rows(
                state.moving(part, now, np.eye(3)[:2]), errors, weights[:, None] + 0 * errors
            )
            yield state.unturned(part, 10 * self._resting[part][0][state.frames])

    def free_limbs(self, state: Corrected) -> Iterator[Rows]:
        """The conditions that limbs in the air keep their directions when the torso is turned."""
        figure = self._target.figure
        for number, part in enumerate(figure.parts):
            if part.kind in ("thigh", "upper_arm"):
                shares = [
                    share[state.frames]
                    for each, (share, _) in self._resting.items()
                    if figure.is_carried[each, number]
                ]
                resting = np.max([np.zeros(len(state.frames)), *shares], 0)
                yield state.unturned(number, FREE_LIMB * (1 - resting))
