"""Brings points on a skeleton to their targets, with any solver and on all frames at once.

To the solvers that move a whole body, an arm or leg is a rope of its length. They draw the trunk
only as far as the ropes need, and each limb then bends at its one joint, the way it was bending.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from .. import rotations
from ..arrays import Floats, length, transformed, turned
from ..skeleton import Motion, Skeleton
from . import SOLVERS, chain, iterative, jacobian, limbs, steady, two_bone
from .chain import Problem
from .posing import Posing
from .stretching import Stretch
from .tree import Pull, State, Tree

PASSES = 24
STANDING = 4.0
"""How much more a leg's goal counts, so that feet stay down when not all can be had."""


@dataclass(frozen=True)
class Aim:
    """Places and rotations are in armature space."""

    bone: int
    point: Floats
    """(3,), in the bone's own space: what goes to the target."""
    target: Floats
    """(frames, 3)."""
    weight: Floats
    """(frames,), from 0 to 1: how much of the way it goes."""
    turn: Floats | None = None
    """(frames, 3, 3): the rotation that the bone is to have."""
    pole: Floats | None = None
    """(frames, 3): a place for the knee or elbow to point at."""
    chain: Sequence[int] | None = None
    """The bones that turn, root first. By default all from the hips, or below the root."""
    softness: float = 0
    """The last part of a limb's reach, in which it eases toward straight."""

    def rest_end(self, skeleton: Skeleton) -> Floats:
        return transformed(skeleton.rest[self.bone], self.point)


def solve(
    motion: Motion,
    aims: Sequence[Aim],
    solver: str = "JACOBIAN",
    hips: int | None = None,
    stretch: float = 0,
) -> dict[int, Floats]:
    """The new poses (frames, 4, 4) of the bones that turn. With `hips`, that bone moves too."""
    posing = Posing(motion, [aim.bone for aim in aims])
    stretches = reach(posing, aims, solver, hips, stretch)
    poses = {bone: posing[bone] for bone in sorted(posing.moved)}
    for each in filter(None, stretches):
        poses |= each.spread(posing)
    return poses


def reach(
    posing: Posing, aims: Sequence[Aim], solver: str, hips: int | None, stretch: float = 0
) -> list[Stretch | None]:
    """Turn the bones. Returns how each aim's limb is to grow, by `stretch` of its shortfall."""
    aims = [_plain(posing.skeleton, aim, hips) for aim in aims]
    starts = [posing.place(aim.bone, aim.point) for aim in aims]
    animated = _joints(posing, aims[0], _chain(aims[0]))
    method = SOLVERS[solver]
    arms = [_limb(posing.skeleton, aim, aims) if method.on_tree else _chain(aim) for aim in aims]
    growing = [
        arm or (_chain(aim) if len(aims) == 1 and hips not in _chain(aim) else [])
        for aim, arm in zip(aims, arms, strict=True)
    ]
    longest = [
        _longest(posing, aim, bones, stretch) if bones else aim.weight * 0
        for aim, bones in zip(aims, growing, strict=True)
    ]
    if method.on_tree:
        _trunk(posing, aims, arms, longest, method.on_tree, hips)

    for aim in (aim for aim, arm in zip(aims, arms, strict=True) if not arm):
        _orient(posing, aim)
    for number, arm in enumerate(arms):
        if arm:
            aims[number] = _along(posing, aims[number], arm, method.on_chain or two_bone.solve)
        else:
            aims[number] = _resolved(aims[number], starts[number])

    bones = sorted({bone for aim in aims for bone in _chain(aim)})
    is_exact = all(arms) and method.on_chain in (None, two_bone.solve)
    if bones and (posing.is_limited(bones) or (len(aims) == 1 and not is_exact)):
        _finish(posing, aims, bones, hips, animated)
    for aim in aims:
        _orient(posing, aim)
    return [
        Stretch.of(bones, aim.bone, _joints(posing, aim, bones), aim.target, most)
        if stretch and bones
        else None
        for aim, bones, most in zip(aims, growing, longest, strict=True)
    ]


def _chain(aim: Aim) -> list[int]:
    return list(aim.chain or ())


def _plain(skeleton: Skeleton, aim: Aim, hips: int | None) -> Aim:
    """With its chain; and with the bone's head as its point, if that bone's rotation is given."""
    bones = _chain(aim)
    if aim.chain is None:
        bones = [*skeleton.ancestors(aim.bone)[::-1], aim.bone]
        bones = bones[bones.index(hips) if hips in bones else 1 :]
        bones = bones if aim.point.any() or aim.bone == hips else bones[:-1]
    if aim.turn is None or not aim.point.any():
        return replace(aim, chain=bones)
    target = aim.target - turned(aim.turn, aim.point)
    bones = [bone for bone in bones if bone != aim.bone or bone == hips]
    return replace(aim, chain=bones, point=np.zeros(3), target=target)


def _limb(skeleton: Skeleton, aim: Aim, aims: Sequence[Aim]) -> list[int]:
    """The aim's arm or leg, if it has one that no other aim turns."""
    limb = limbs.limb_in(skeleton, _chain(aim), aim.rest_end(skeleton)) if aim.chain else []
    others = {bone for other in aims if other is not aim for bone in (other.bone, *_chain(other))}
    return limb if others.isdisjoint(limb) else []


def _joints(posing: Posing, aim: Aim, bones: Sequence[int]) -> Floats:
    heads = (posing[bone][:, :3, 3] for bone in bones)
    return np.stack([*heads, posing.place(aim.bone, aim.point)], 1)


def _problem(posing: Posing, aim: Aim, bones: Sequence[int]) -> Problem:
    hint = limbs.rest_bend(posing.skeleton, bones, aim.rest_end(posing.skeleton))
    bends_toward = turned(posing[bones[0]], hint)
    return Problem(_joints(posing, aim, bones), aim.target, bends_toward, aim.pole, aim.weight)


def _resolved(aim: Aim, start: Floats) -> Aim:
    """With the target that its weight leaves, coming from `start`."""
    return replace(aim, target=start + (aim.target - start) * aim.weight[:, None])


def _until_settled(posing: Posing, aims: Sequence[Aim], one_pass: Callable[[], None]) -> None:
    """One pass is exact, unless uneven scale or an inherit option changes bones as they turn."""
    one_pass()
    for _ in range(0 if posing.is_rigid else PASSES):
        before = [posing.place(aim.bone, aim.point) for aim in aims]
        one_pass()
        moves = [posing.place(aim.bone, aim.point) for aim in aims] - np.array(before)
        if np.abs(moves).max() < 1e-6 * posing.skeleton.size:
            break


def _along(posing: Posing, aim: Aim, bones: list[int], method: Callable[[Problem], Floats]) -> Aim:
    """Solve one chain. Returns the aim with the target that weight and softness leave."""
    aim = _resolved(aim, posing.place(aim.bone, aim.point))
    if aim.softness:
        aim = replace(aim, target=two_bone.softened(_problem(posing, aim, bones), aim.softness))
    passes = iter(
        [
            aim,
            *[replace(aim, pole=None if aim.pole is None or (aim.weight < 1).any() else aim.pole)]
            * PASSES,
        ]
    )

    def one_pass() -> None:
        problem = _problem(posing, next(passes), bones)
        if len(bones) == 1:
            turns = rotations.between(problem.bones[:, 0], problem.aim)[:, None]
        else:
            turns = method(problem)
            turns = steady.rolls(problem, turns)[:, None] @ turns
        # Near full reach, a gap that is only rounding would still bend a knee by a visible angle.
        is_off = length(problem.target - problem.joints[:, -1]) > jacobian.TOLERANCE * problem.reach
        wanted = (aim.weight > 0) & (is_off | (problem.pole is not None))
        posing.turn(bones, np.where(wanted[:, None, None, None], turns, np.eye(3)))

    _until_settled(posing, [aim], one_pass)
    return aim


def _pull(posing: Posing, aim: Aim) -> Pull:
    place = posing.place(aim.bone, aim.point)
    return Pull(aim.bone, place, aim.target, np.zeros(len(place)), aim.weight)


def _longest(posing: Posing, aim: Aim, bones: list[int], stretch: float) -> Floats:
    """(frames,): how far a limb or chain may reach."""
    joints = _joints(posing, aim, bones)
    is_limb = len(limbs.segments(posing.skeleton, bones)) == 2
    problem = Problem(joints, _resolved(aim, joints[:, -1]).target, joints[:, 0])
    most = two_bone.reach(problem) if is_limb else problem.reach
    return most + stretch * np.maximum(length(problem.target - joints[:, 0]) - most, 0)


def _rope(posing: Posing, aim: Aim, limb: list[int], longest: Floats) -> Pull:
    """What a limb asks of the trunk."""
    skeleton, root = posing.skeleton, posing[limb[0]][:, :3, 3]
    # As the weight fades, so does the goal's hold on a trunk that others move.
    slack = longest * (1 + (1 - aim.weight) ** 4)
    is_leg = skeleton.hips is not None and any(
        leg in (limb[0], *skeleton.ancestors(limb[0])) for leg in skeleton.hips[1]
    )
    weight = aim.weight * (STANDING if is_leg else 1)
    return Pull(int(skeleton.parents[limb[0]]), root, aim.target, slack, weight)


def _trunk(
    posing: Posing,
    aims: Sequence[Aim],
    arms: Sequence[list[int]],
    longest: Sequence[Floats],
    method: Callable[[Tree, State], State],
    hips: int | None,
) -> None:
    """Solve all that is above the limbs."""
    aims = [_resolved(aim, posing.place(aim.bone, aim.point)) for aim in aims]
    above = [
        _chain(aim)[: _chain(aim).index(arm[0]) if arm else None]
        for aim, arm in zip(aims, arms, strict=True)
    ]
    bones = sorted({bone for own in above for bone in own})
    pulling = list(compress(zip(aims, arms, longest, strict=True), above))
    if is_one_chain := len(aims) == 1 and not arms[0] and len(bones) > 1 and bones[0] != hips:
        posing.turn(bones, iterative.bow(_problem(posing, aims[0], bones)))
    methods = iter([method, *[None] * PASSES])

    def one_pass() -> None:
        pulls = [
            _rope(posing, aim, arm, most) if arm else _pull(posing, aim)
            for aim, arm, most in pulling
        ]
        tree = Tree.of(posing, bones, pulls, bones[0] == hips)
        state, first = tree.start, next(methods)
        if first and first is not jacobian.solve:
            frames = np.flatnonzero(tree.misses(state) > jacobian.TOLERANCE)
            if len(frames):
                state.angles[frames], state.shift[frames] = first(
                    tree.at(frames), tree.at(frames).start
                )
        tree.apply(jacobian.solve(tree, state), posing, bones)

    if bones:
        _until_settled(posing, aims, one_pass)
    if is_one_chain:
        _until_settled(
            posing, aims, lambda: posing.turn(bones, _tidied(_problem(posing, aims[0], bones)))
        )


def _tidied(problem: Problem) -> Floats:
    """Turns that face a solved chain to its pole, and quite straighten one that falls short."""
    root, end = problem.joints[:, :1], problem.joints[:, -1]
    along = length(problem.bones).cumsum(1)
    straight = np.concatenate([root, root + problem.aim[:, None] * along[..., None]], 1)
    falls_short = length(problem.target - root[:, 0]) > (1 - 1e-5) * problem.reach
    turns = chain.turns_to(problem.joints, straight)
    turns = np.where(falls_short[:, None, None, None], turns, np.eye(3))
    reached = replace(problem, target=np.where(falls_short[:, None], problem.target, end))
    return chain.roll_to_pole(reached, turned(turns[:, 0], problem.side))[:, None] @ turns


def _finish(
    posing: Posing, aims: Sequence[Aim], bones: list[int], hips: int | None, animated: Floats
) -> None:
    """Win back what the limits took, and take out switches between solutions."""

    def one_pass() -> None:
        pulls = [_pull(posing, aim) for aim in aims if aim.chain]
        tree = Tree.of(posing, bones, pulls, bones[0] == hips)
        if len(pulls) > 1 or tree.is_free:
            state = jacobian.solve(tree, tree.start)
        else:
            state = steady.without_switches(
                tree, animated, jacobian.with_restarts(tree, tree.start)
            )
        tree.apply(state, posing, bones)

    _until_settled(posing, aims, one_pass)
    # A hinge that bends the other way has taken the knee off its pole.
    for aim in (aim for aim in aims if aim.pole is not None and len(_chain(aim)) > 1):
        limb = _limb(posing.skeleton, aim, aims)
        if limb and posing.is_limited(limb[1:]) and not posing.is_limited(limb[:1]):
            problem = _problem(posing, replace(aim, target=posing.place(aim.bone, aim.point)), limb)
            roll = chain.roll_to_pole(replace(problem, pole_weight=aim.weight == 1), problem.side)
            turns = np.repeat(roll[:, None], len(limb), 1)
            posing.turn(limb, steady.rolls(problem, turns)[:, None] @ turns)


def _orient(posing: Posing, aim: Aim) -> None:
    if aim.turn is not None:
        change = aim.turn @ rotations.inverse(rotations.orthonormal(posing[aim.bone]))
        posing.turn([aim.bone], rotations.partly(change, aim.weight)[:, None])
