"""Poses the bones that follow a humanoid's body: twist bones and props."""

from collections.abc import Iterator
from itertools import pairwise, product

import numpy as np

from ..humanoid import by_shape
from ..humanoid.by_name import ARM, LEG, SIDES
from ..ik.limbs import TWIST
from ..math import rotations
from ..math.arrays import (
    Bools,
    Floats,
    dot,
    fraction_along,
    inverted,
    length,
    smoothstep,
    times,
    transformed,
    turned,
    unit,
)
from . import pairing
from .pairing import Pairs
from .reference_pose import ReferencePose

HELD = 0.2, 0.45
"""In leg lengths from a wrist: within the first a hand holds a prop, and beyond the second not."""
MOVING = 2e-3
"""In leg lengths and in radians: a source bone that strays less from its rest does not move."""


def _delta(body: ReferencePose, pose: Floats, bone: int) -> Floats:
    """(frames, 4, 4): from the reference pose to the pose. The identity for a bone of -1."""
    if bone < 0:
        return np.broadcast_to(np.eye(4), (len(pose), 4, 4))
    return times(pose[:, bone], inverted(body.skeleton.rest[bone]))


def _turn(body: ReferencePose, pose: Floats, bone: int, base: int) -> Floats:
    """(frames, 3, 3): how a bone has turned against another since the reference pose."""
    own, other = (rotations.orthonormal(_delta(body, pose, each)) for each in (bone, base))
    return rotations.inverse(other) @ own


def _roll(turn: Floats, axis: Floats) -> Floats:
    """(frames,): the angle of the rotations about the axis, without jumps."""
    quaternions = rotations.to_quaternion(turn)
    angles = 2 * np.arctan2(dot(quaternions[:, 1:], axis), quaternions[:, 0])
    unwrapped = np.unwrap(angles)
    unwrapped -= 2 * np.pi * np.round(np.median(unwrapped) / (2 * np.pi))
    # A limb that circles its opposite direction winds up by whole turns, which no skin does.
    is_wound = np.abs(unwrapped).max() > 1.3 * np.pi
    return angles * smoothstep(np.pi, np.pi / 2, np.abs(angles)) if is_wound else unwrapped


def share_rolls(
    target: ReferencePose,
    source: ReferencePose,
    pairs: Pairs,
    pose: Floats,
    source_pose: Floats,
    is_free: Bools,
) -> list[int]:
    """Roll the twist bones, in place, by where they sit on their limbs. Returns them.

    One whose partner turns in the source follows that. `is_free` marks bones without constraints.
    """
    skeleton, rolled = target.skeleton, []
    is_twist = skeleton.saying(TWIST) & is_free
    is_twist[list(target.roles.values())] = False
    for bone in [each for each in pairs if is_twist[each]]:
        partner = pairs[bone].source
        turn = _turn(source, source_pose, partner, source.skeleton.parents[partner])
        is_twist[bone] = np.abs(turn - np.eye(3)).max() < MOVING
    for side, limb in product(SIDES, (ARM, LEG)):
        joints = [target.roles.get(f"{part}.{side}") for part in limb]
        for number, (first, last) in enumerate(pairwise(joints)):
            if first is None or last is None:
                continue
            own = [
                each
                for each in skeleton.subtree(first)
                if is_twist[each] and each not in skeleton.subtree(last)
            ]
            rolled += _rolled(target, pose, first, last, own, number == 0) if own else []
    return rolled


def _rolled(
    body: ReferencePose, pose: Floats, first: int, last: int, twists: list[int], is_upper: bool
) -> list[int]:
    """An upper arm's roll is its own, which grows from the shoulder. A forearm's is the hand's."""
    skeleton = body.skeleton
    start, end = skeleton.heads[[first, last]]
    turning, base = (first, skeleton.parents[first]) if is_upper else (last, first)
    roll = _roll(_turn(body, pose, turning, base), unit(end - start))
    in_line = by_shape.path(skeleton, first, last)
    # Where a twist bone carries the elbow, the bone above it is the one at the shoulder.
    bones = [first] * (is_upper and not set(twists).isdisjoint(in_line)) + twists
    kept, heads = {*skeleton.subtree(last)}, pose[..., :3, 3]
    shares = np.full(len(skeleton.names), float(is_upper))  # How much of the roll each has so far.
    for bone in bones:
        carries_elbow = is_upper and bone in in_line[1:]
        share = 1.0 if carries_elbow else float(fraction_along(skeleton.heads[bone], start, end))
        # One that carries the next joint turns about the line to that, which so stays in its place.
        is_apart = length(end - skeleton.heads[bone]) > 0.05 * length(end - start)
        axis = unit(heads[:, last] - heads[:, bone if bone in in_line and is_apart else first])
        turn = rotations.about(axis, (share - shares[bone]) * roll)[:, None]
        below, head = (
            [each for each in skeleton.subtree(bone) if each not in kept],
            heads[:, [bone]],
        )
        pose[:, below, :3, :3] = turn @ pose[:, below, :3, :3]
        heads[:, below], shares[below] = head + turned(turn, heads[:, below] - head), share
    return bones


def move_props(
    target: ReferencePose, source: ReferencePose, pairs: Pairs, pose: Floats, source_pose: Floats
) -> list[int]:
    """Move, in place, the bones outside the body whose partners leave their place. Returns them."""
    scale, moved = target.rest_gait.size / source.rest_gait.size, []
    for bone, partner in _outside_the_body(target, source, pairs):
        above = _delta(source, source_pose, source.skeleton.parents[partner])
        place = source_pose[:, partner, :3, 3]
        offset = place - transformed(above, source.skeleton.heads[partner])
        if length(offset).max() < MOVING * source.rest_gait.size:
            continue
        shift, hips = scale * offset, (target.roles["hips"], source.roles["hips"])
        if hips[0] not in target.skeleton.ancestors(bone):  # Nothing else takes it along.
            beside = (pose[:, hips[0], :3, 3] - scale * source_pose[:, hips[1], :3, 3]) * (1, 1, 0)
            shift = beside + scale * place - pose[:, bone, :3, 3]
        for hand in (f"hand.{side}" for side in SIDES):
            own, other = target.roles.get(hand), source.roles.get(hand)
            if own is not None and other is not None and _is_loose(source, partner):
                from_hand = place - source_pose[:, other, :3, 3]
                held = smoothstep(*HELD[::-1], length(from_hand) / source.rest_gait.size)
                in_hand = pose[:, own, :3, 3] + scale * from_hand - pose[:, bone, :3, 3]
                shift += (in_hand - shift) * held[:, None]
        pose[..., :3, 3][:, target.skeleton.subtree(bone)] += shift[:, None]
        moved.append(bone)
    return moved


def _is_loose(body: ReferencePose, bone: int) -> bool:
    """Whether it hangs from the root or the torso, and so is in a hand only by its keys."""
    return body.skeleton.parents[bone] in {-1, *pairing.torso(body)} - {body.roles.get("head")}


def _outside_the_body(
    target: ReferencePose, source: ReferencePose, pairs: Pairs
) -> Iterator[tuple[int, int]]:
    own, other = (set(each.skeleton.carrying(each.roles.values())) for each in (target, source))
    for bone, pair in pairs.items():
        if bone not in own and pair.source not in other:
            yield bone, pair.source
