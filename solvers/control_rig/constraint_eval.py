"""What a bone's constraints do to its pose, on all frames at once."""

from collections.abc import Callable, Sequence

from ..math import rotations
from ..math.arrays import Floats, length
from ..rig.skeleton import Skeleton
from . import negative_scale
from .constraint_graph import BoneConstraint, Effect
from .spaces import affine

MIN_LENGTH = 2e-5
"""Of a stretched bone, as a part of the rig's size. It keeps the bone's matrix invertible."""


def constrained(
    rig: Skeleton,
    links: Sequence[BoneConstraint],
    unconstrained: Floats,
    pose: Callable[[int], Floats],
    own: Callable[[int], Floats],
    mirrored_world: Floats | None,
) -> Floats:
    """(frames, 4, 4): the bone's place and axes under its links, in armature space.

    `pose` gives a target's pose, and `own` its own rotation. `mirrored_world` is the armature's
    world matrices, if those mirror it.
    """
    axes, head = rotations.orthonormal(unconstrained), unconstrained[:, :3, 3]
    for link in links:
        if link.effect is Effect.OWN_TURN:
            axes = axes @ rotations.partly(own(link.target), link.influence)
        elif link.effect not in (Effect.OTHER, Effect.ADOPT):
            target, turn = pose(link.target), None
            along = link.along * rig.lengths[link.target]
            point = target[:, :3, 3] + target[:, :3, 1] * along
            if link.effect is Effect.AIM:
                turn = rotations.between(axes @ link.axis, point - head)
            elif link.effect is not Effect.MOVE:
                copied = rotations.orthonormal(target)
                if link.order and mirrored_world is not None:
                    copied = negative_scale.copied(mirrored_world, copied, link.order)
                turn = copied @ rotations.inverse(axes)
            if turn is not None:
                whole = link.influence == 1
                axes = (turn if whole else rotations.partly(turn, link.influence)) @ axes
            if link.effect in (Effect.COPY, Effect.MOVE):
                head = head + (point - head) * link.influence
            if link.stretches and link is links[-1]:
                axes[..., 1] *= length(point - head)[:, None] + MIN_LENGTH * rig.size
    return affine(axes, head)
