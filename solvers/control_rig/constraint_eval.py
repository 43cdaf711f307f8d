"""Evaluates a simplified model of a bone's constraints, on all frames at once."""

from collections.abc import Callable, Sequence

from ..math import rotations
from ..math.arrays import Floats, length
from ..rig.skeleton import Skeleton
from . import negative_scale
from .constraint_graph import BoneConstraint, Effect
from .spaces import affine

MIN_LENGTH = 2e-5
"""Added to a stretched bone's length, as a fraction of the rig's size, to keep it invertible."""


def constrained_pose(
    rig: Skeleton,
    constraints: Sequence[BoneConstraint],
    unconstrained: Floats,
    pose: Callable[[int], Floats],
    local_rotation: Callable[[int], Floats],
    mirrored_world: Floats | None,
) -> Floats:
    """(frames, 4, 4): a bone's armature-space pose after its constraints.

    Scale is left out, except for a final Stretch To. `pose` gives a target's pose, and
    `local_rotation` its local rotation. `mirrored_world` holds the armature's world matrices if
    they have negative scale.
    """
    axes, head = rotations.orthonormal(unconstrained), unconstrained[:, :3, 3]
    for constraint in constraints:
        if constraint.effect is Effect.OWN_TURN:
            axes = axes @ rotations.partly(local_rotation(constraint.target), constraint.influence)
        elif constraint.effect not in (Effect.OTHER, Effect.ADOPT):
            target, delta = pose(constraint.target), None
            along = constraint.head_tail * rig.lengths[constraint.target]
            point = target[:, :3, 3] + target[:, :3, 1] * along
            if constraint.effect is Effect.AIM:
                delta = rotations.between(axes @ constraint.axis, point - head)
            elif constraint.effect is not Effect.MOVE:
                copied = rotations.orthonormal(target)
                if constraint.copy_order and mirrored_world is not None:
                    copied = negative_scale.copied_rotation(
                        mirrored_world, copied, constraint.copy_order
                    )
                delta = copied @ rotations.inverse(axes)
            if delta is not None:
                is_full = constraint.influence == 1
                axes = (delta if is_full else rotations.partly(delta, constraint.influence)) @ axes
            if constraint.effect in (Effect.COPY, Effect.MOVE):
                head = head + (point - head) * constraint.influence
            if constraint.stretches and constraint is constraints[-1]:
                axes[..., 1] *= length(point - head)[:, None] + MIN_LENGTH * rig.size
    return affine(axes, head)
