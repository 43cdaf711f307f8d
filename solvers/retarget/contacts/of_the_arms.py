"""The conditions that keep hands and forearms out of the body, and on what the source's touch."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...humanoid.by_name import SIDES
from ...ik import hinges
from ...math import filters
from ...math.arrays import (
    Floats,
    dot,
    inverted,
    length,
    smoothstep,
    transformed,
    turned,
    unit,
)
from . import corrections
from .corrections import FIRM, Corrected, Rows
from .posed_figure import PosedFigure

SINKING, SKIRT_ROOM = 0.005, 0.008
"""In heights, as all lengths here: how far skin gives way, and the room for a skirt to sway."""
TOUCHING, APART = 0.015, 0.045
"""The source's hand touches what is nearer than the first, and nothing farther than the second."""
DOUBT = 0.008
"""How much larger than an average one a body without a mesh may be."""
RESTING = 0.25, 0.6
"""In heights a second: up to the first speed a hand rests on the body, and from the second it only
passes by."""
BENT = np.radians(40), np.radians(60)
"""A hand is laid on the body if its elbow is this bent, and on a thigh also if the hip is."""
SLACK, SLIP = 0.004, 0.02
"""How far a touching hand may be off the surface, and along it."""
STRAINED, STRAINED_IN_THE_HEAD = 0.005, 0.02
"""A point that is deeper is pushed out no harder. In the torso it could go the wrong way."""
HAND_POINTS = 7


class _Touch(NamedTuple):
    """A point of a hand that belongs at a point of another part. Arrays are by frame."""

    hand: int
    point: Floats
    other: int
    goal: Floats
    """Where the point belongs while the other part is uncorrected."""
    normal: Floats
    """The direction in which it leaves the other part."""
    weights: Floats


def _spread_out(points: Floats, count: int) -> list[int]:
    """Some of the points (n, 3), each the farthest from those before it."""
    chosen, distances = [], length(points - points.mean(0))
    for _ in range(count):
        chosen.append(int(distances.argmax()))
        own = length(points - points[chosen[-1]])
        distances = np.minimum(distances, own) if chosen[1:] else own
    return chosen


def _along_hand(posed: PosedFigure, side: str) -> Floats:
    """(frames, 3, 3): the heel of the hand, the palm, and the middle of the fingertips."""
    name = f"hand.{side}"
    number, part = posed.figure.numbers[name], posed.figure[name]
    reach = length(part.key_points.points - posed.figure.body.skeleton.heads[part.bone])
    tips = posed.points[number][:, :, reach > 0.85 * reach.max()].mean(2)
    wrist, palm = posed.joints[:, number], posed.middle(name)
    return np.stack([(wrist + palm) / 2, palm, palm + 0.8 * (tips - palm)], 1)


def _nearest_shares(gaps: Floats, fps: float) -> Floats:
    """Weights (frames, n) that favour the smallest gaps, and change smoothly."""
    shares = np.exp((gaps.min(1, keepdims=True) - gaps) / (TOUCHING / 2))
    return filters.smoothed(shares / shares.sum(1, keepdims=True), 0.1 * fps)


def _mixed(points: Floats, shares: Floats) -> Floats:
    return np.einsum("fn,fni->fi", shares, points)


class ArmContacts:
    def __init__(self, target: PosedFigure, source: PosedFigure, fps: float) -> None:
        self._target, self._source, self._fps = target, source, fps
        figure = target.figure
        self._probes = dict(self._points_with_radii())
        shapes = [(*each, -SINKING) for each in figure.shapes.items()]
        shapes += [(*each, SKIRT_ROOM) for each in figure.skirts.items()]
        self._obstacles = [
            (figure.numbers[name], shape, room, target.carrying(name))
            for name, shape, room in shapes
        ]
        sides = [
            side
            for side in SIDES
            if all(f"hand.{side}" in each.figure.numbers for each in (target, source))
        ]
        self._hands = {
            side: (_along_hand(target, side), _along_hand(source, side)) for side in sides
        }
        names = [name for name in figure.shapes if name in source.figure.shapes]
        touches = [each for side in sides for each in self._on_the_body(side, names)]
        touches += [self._between_the_hands()] if len(sides) == 2 else []
        self._touches = [each for each in touches if each.weights.max() > 0.01]

    def _points_with_radii(self) -> Iterator[tuple[int, tuple[Floats, Floats]]]:
        """For each forearm and hand, the points (frames, n, 3) that stay out of the body."""
        target, figure = self._target, self._target.figure
        for number, part in enumerate(figure.parts):
            if part.name.startswith("forearm"):
                elbow, shares = target.joints[:, number, None], np.array([[0.3], [0.65], [1.0]])
                points = elbow + (target.end_of(part.name)[:, None] - elbow) * shares
                yield number, (points, figure.radius(part.name) * shares[:, 0])
            elif part.name.startswith("hand"):
                outer = target.points[number][
                    :, :, _spread_out(part.key_points.points, HAND_POINTS)
                ]
                points = np.concatenate(
                    [outer.swapaxes(1, 2), target.middle(part.name)[:, None]], 1
                )
                yield number, (points, np.append(np.zeros(HAND_POINTS), figure.radius(part.name)))

    def _on_the_body(self, side: str, names: list[str]) -> Iterator[_Touch]:
        target, source, fps, hand = self._target, self._source, self._fps, f"hand.{side}"
        (own, theirs), height = self._hands[side], source.figure.adult_height
        found = {}
        for name in names:
            local = transformed(inverted(source.carrying(name))[:, None], theirs)
            gaps = (source.figure.shapes[name].gaps(local)[0] - source.figure.radius(hand)) / height
            found[name] = local, gaps - DOUBT * source.figure[name].is_guessed
        nearest = np.min([gaps.min(1) for _, gaps in found.values()], 0, initial=np.inf)
        for name, (local, gaps) in found.items():
            gap, palm = gaps.min(1), filters.smoothed(local[:, 1], 0.1 * fps)
            speed = length(np.gradient(palm, axis=0)) * fps / height if len(palm) > 1 else 0 * gap
            weights = smoothstep(APART, TOUCHING, gap) * smoothstep(*RESTING[::-1], speed)
            weights *= smoothstep(TOUCHING, 0, gap - nearest) * self._reaches_for(side, name)
            if not weights.any():
                continue
            shares, shape = _nearest_shares(np.abs(gaps), fps), target.figure.shapes[name]
            surface = shape.surface(source.figure.shapes[name].to_unit(_mixed(local, shares)))
            normal, carrying = shape.gaps(surface)[1], target.carrying(name)
            off = (
                target.figure.radius(hand)
                + (np.maximum(gap - TOUCHING, 0) - SINKING) * target.figure.adult_height
            )
            if skirt := target.figure.skirts.get("pelvis"):  # A hand rests on what covers the part.
                on_pelvis = inverted(target.carrying("pelvis")) @ carrying
                off += np.maximum(-skirt.gaps(transformed(on_pelvis, surface))[0], 0)
            goal = transformed(carrying, surface + normal * off[:, None])
            shoulder = target.joints[:, target.figure.numbers[f"upper_arm.{side}"]]
            weights *= smoothstep(1.25, 1.0, length(goal - shoulder) / target.arm_length(side))
            numbers = (target.figure.numbers[each] for each in (hand, name))
            yield _Touch(
                next(numbers),
                _mixed(own, shares),
                next(numbers),
                goal,
                unit(turned(carrying, normal)),
                filters.smoothed(weights, 0.1 * fps),
            )

    def _reaches_for(self, side: str, name: str) -> Floats:
        """0 where the source's arm only hangs beside a part, as a chibi's always does."""
        source, numbers = self._source, self._source.figure.numbers
        _, flexion = source.hinges[numbers[f"forearm.{side}"]]
        is_bent = smoothstep(*BENT, np.abs(flexion))
        if not name.startswith("thigh"):
            return is_bent
        shoulder, hip, knee = (
            source.joints[:, numbers[each]]
            for each in (f"upper_arm.{side}", name, name.replace("thigh", "shin"))
        )
        return np.maximum(is_bent, smoothstep(*BENT, hinges.bend(hip - shoulder, knee - hip)))

    def _between_the_hands(self) -> _Touch:
        """The left hand's offset from the right is the source's, scaled by the hands' size."""
        target, source = self._target, self._source
        (own_left, left), (own_right, right) = self._hands.values()
        radius = source.figure.radius("hand.L")
        gaps = (length(left[:, :, None] - right[:, None]) - 2 * radius) / source.figure.height
        shares = _nearest_shares(gaps.reshape(-1, 9), self._fps).reshape(-1, 3, 3)
        offset = _mixed(left, shares.sum(2)) - _mixed(right, shares.sum(1))
        spans = (float(length(each[0, 1] - each[0, 0])) for each in (own_left, left))
        scale = min(next(spans) / next(spans), target.figure.radius("hand.L") / radius)
        goal = _mixed(own_right, shares.sum(1)) + offset * scale
        weights = smoothstep(2 * APART, APART / 2 + TOUCHING, gaps.min((1, 2)))
        first, second = (target.figure.numbers[f"hand.{side}"] for side in SIDES)
        return _Touch(first, _mixed(own_left, shares.sum(2)), second, goal, 0 * goal, weights)

    def conditions(self, state: Corrected) -> Iterator[Rows]:
        yield from self._out_of_the_body(state)
        for touch in self._touches:
            yield from self._touching(state, touch)

    def _out_of_the_body(self, state: Corrected) -> Iterator[Rows]:
        """Each point leaves along the mean normal of the obstacles that it is in or near."""
        if not self._probes:
            return
        own = [state.placed(part, each[state.frames]) for part, (each, _) in self._probes.items()]
        points, radii = (
            np.concatenate(own, 1),
            np.concatenate([each for _, each in self._probes.values()]),
        )
        margins, pushes = np.full(points.shape[:2], np.inf), np.zeros(points.shape)
        strained = np.full(margins.shape, STRAINED)
        for part, shape, room, carrying in self._obstacles:
            matrices = state.matrices[part] @ carrying[state.frames]
            centres = transformed(matrices, shape.centre)[:, None]
            near = np.nonzero(length(points - centres) < shape.reach + radii + 0.01 * state.height)
            matrices = matrices[near[0]]
            gaps, normals = shape.gaps(
                turned(matrices.swapaxes(1, 2), points[near] - matrices[:, :3, 3])
            )
            gaps = (gaps - radii[near[1]]) / state.height - room
            is_deepest = gaps < margins[near]
            own_strain = STRAINED if shape.is_tube else STRAINED_IN_THE_HEAD
            strained[near] = np.where(is_deepest, own_strain, strained[near])
            margins[near] = np.minimum(margins[near], gaps)
            pushes[near] += (
                turned(matrices, normals) * np.maximum(corrections.NEAR - gaps, 0)[:, None] ** 2
            )
        ends = np.cumsum([each.shape[1] for each in own])[:-1]
        pieces = (np.split(each, ends, 1) for each in (points, unit(pushes), margins, strained))
        for part, *piece, margin, strain in zip(self._probes, *pieces, strict=True):
            yield corrections.if_in_reach(state.moving(part, *piece), margin, FIRM, strain)

    def _touching(self, state: Corrected, touch: _Touch) -> Iterator[Rows]:
        weights = touch.weights[state.frames, None] ** 2 * FIRM / (4 if touch.normal.any() else 1)
        point, goal = (
            state.placed(part, each[state.frames, None])
            for part, each in ((touch.hand, touch.point), (touch.other, touch.goal))
        )
        normal = turned(state.matrices[touch.other], touch.normal[state.frames])[:, None]
        error = (goal - point) / state.height
        aside = error - normal * dot(error, normal)[..., None]
        slip = SLIP if touch.normal.any() else SLACK
        directions = np.concatenate([-normal, unit(aside)], 1)
        margins = np.hstack([SLACK + dot(error, normal), slip - length(aside)])
        jacobian = state.moving(touch.hand, point, directions)
        yield corrections.at_least(
            jacobian - state.moving(touch.other, goal, directions), margins, weights
        )
        for part in (touch.hand, touch.other)[: 1 if touch.normal.any() else 2]:
            yield state.unturned(part, 3 * touch.weights[state.frames])
