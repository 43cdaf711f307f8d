"""Tells sleeves that hang from an arm, and can sway freely, from those that are worn along it."""

from collections.abc import Collection

from ..math.arrays import Floats, across, dot, length, unit
from ..rig.skeleton import Skeleton
from . import detect_by_name


def round_the_arm(
    skeleton: Skeleton, bones: Collection[int], points: Floats, weights: Floats
) -> set[int]:
    """The bones of chains that each deform a whole tube of sleeve, which would swing off the arm.

    `points` (n, 3) are the vertices in armature space, and `weights` (n, bones) their skin weights.
    """
    roots, found = detect_by_name.chain_roots(skeleton, bones), set()
    for root in set(roots.values()):
        chain = [bone for bone in bones if roots[bone] == root]
        vertices, (joint, axis) = points[weights[:, chain].sum(1) > 0.5], _arm(skeleton, root)
        spokes = unit(across(vertices - joint, axis))
        if len(vertices) > 5 and length(spokes.mean(0)) < 0.4:
            found.update(chain)
    return found


def along_the_arm(skeleton: Skeleton, bones: Collection[int]) -> set[int]:
    """The bones of chains that run down the arm, as the panels of a wide cuff do."""
    return {
        bone
        for bone, root in detect_by_name.chain_roots(skeleton, bones).items()
        if dot(unit(skeleton.tips[root] - skeleton.heads[root]), _arm(skeleton, root)[1]) > 0.85
    }


def _arm(skeleton: Skeleton, root: int) -> tuple[Floats, Floats]:
    """A point on the arm that the chain hangs from, and the arm's direction toward the hand.

    The arm is taken to continue through the child that has the most descendants.
    """
    joint = int(skeleton.parents[root]) if skeleton.parents[root] >= 0 else root
    others = [each for each in skeleton.children[joint] if each != root]
    onward = max(others, key=lambda each: len(skeleton.subtree(each)), default=None)
    head = skeleton.heads[joint]
    if onward is None or not length(skeleton.heads[onward] - head):
        return head, skeleton.rest[joint, :3, 1]
    return head, unit(skeleton.heads[onward] - head)
