"""Tells hair, skirts, capes and tails from the body by where they hang.

A chain is taken only for being like one of these, so an odd rig loses a chain and never a limb.
"""

import numpy as np

from ..math.arrays import Bools, Floats, fraction_along, length, unit
from ..rig.skeleton import Skeleton


def chains(skeleton: Skeleton, known: Bools) -> dict[int, str]:
    """The root bone and kind of each chain among the bones that are not `known`."""
    figure = _NormalizedSkeleton(skeleton)
    trunk = figure.trunk()
    if len(trunk) < 2:
        return {}
    hips, head = trunk[0], trunk[-1]
    legs = [bone for bone in skeleton.subtree(hips) if figure.stands[bone] and bone not in trunk]
    found, hanging = {}, []
    for parent in (*trunk, *legs):
        for root in figure.strands(parent):
            members = skeleton.subtree(root)
            if root in trunk or figure.stands[root] or known[members].any():
                continue
            start = figure.heads[root] - figure.heads[parent]
            span = figure.span(root)
            _, forward, up = unit(span)
            long = len(members) > 1 and length(span) > 0.04
            if parent == head:
                if (long or length(span) > 0.08) and (
                    forward < -0.3 or (up < -0.5 and forward < 0.5)
                ):
                    found[root] = "LONG_HAIR"
            elif figure.heads[root, 2] > 0.7:
                if long and start[1] < -0.025 and up < -0.7:
                    found[root] = "CAPE"
            elif length(span) > 0.05 and not figure.inside_limb(root, legs):
                if up < -0.4:
                    hanging.append(root)
                if long and forward < -0.15 and abs(start[0]) < 0.01 and parent in trunk:
                    found[root] = "TAIL"
    if len(hanging) >= 4:
        found.update(dict.fromkeys(hanging, "SKIRT"))
    return found


class _NormalizedSkeleton:
    """A skeleton as (left, forward, up), standing on 0 and 1 tall."""

    def __init__(self, skeleton: Skeleton) -> None:
        self.skeleton = skeleton
        axes = np.array([np.cross(skeleton.up, skeleton.forward), skeleton.forward, skeleton.up])
        points = np.stack([skeleton.heads, skeleton.tips]) @ axes.T
        flesh = points[:, skeleton.deforms] if skeleton.deforms.any() else points
        points[..., 2] -= flesh[..., 2].min()
        self.heads, self.tips = points / (np.ptp(flesh[..., 2]) + 1e-3 * skeleton.size)
        low = skeleton.deforms & (np.minimum(self.heads[:, 2], self.tips[:, 2]) < 0.08)
        self.stands = np.array([low[skeleton.subtree(bone)].any() for bone in range(len(low))])
        """Whether each bone leads to the floor."""

    def trunk(self) -> list[int]:
        """From the hips to the head, or nothing if the skeleton has no two legs."""
        children = self.skeleton.children
        if self.skeleton.hips is None:
            return []
        trunk = [self.skeleton.hips[0]]
        # The spine may be the child of the hips, or their sibling.
        above = self.skeleton.ancestors(trunk[0])[:1]
        options = [child for bone in (*trunk, *above) for child in children[bone]]
        while rising := [child for child in options if self._rises(trunk[-1], child)]:
            trunk.append(max(rising, key=lambda child: len(self.skeleton.subtree(child))))
            options = children[trunk[-1]]
        # What rises from a head that has other children is hair, or a mark of the head's top.
        while len(trunk) > 3 and len(children[trunk[-1]]) < 2 and self._on_head(trunk):
            trunk.pop()
        return trunk

    def _rises(self, bone: int, child: int) -> bool:
        left, forward, up = self.heads[child] - self.heads[bone]
        highest = self.tips[self.skeleton.subtree(child), 2].max()
        in_line = abs(left) < 0.01 and abs(forward) < 0.015 + 0.45 * up
        return bool(not self.stands[child] and in_line and highest > self.heads[bone, 2] + 0.03)

    def _on_head(self, trunk: list[int]) -> bool:
        """Whether the trunk's last bone is above a fork that is itself above the arms' fork."""
        forks = [bone for bone in trunk[1:-1] if len(self.skeleton.children[bone]) > 1]
        return (
            len([bone for bone in forks if self.heads[bone, 2] > 0.6]) > 1
            and self.heads[forks[-1], 2] > 0.8
            and self.heads[trunk[-1], 2] > 0.93
        )

    def strands(self, bone: int) -> list[int]:
        """The bone's children, with any short hub replaced by the chains that it gathers."""
        found = []
        for child in self.skeleton.children[bone]:
            below = self.skeleton.children[child]
            at_joint = length(self.heads[child] - self.heads[bone])[()] < 0.1
            is_hub = len(below) > 2 and at_joint and not self.stands[child]
            found += [child, *below] if is_hub else [child]
        return found

    def span(self, root: int) -> Floats:
        """From the root's head to the farthest tip below it."""
        spans = self.tips[self.skeleton.subtree(root)] - self.heads[root]
        return spans[length(spans).argmax()]

    def inside_limb(self, root: int, limb: list[int]) -> bool:
        """Whether the chain lies along a limb, as twist bones do."""
        points = np.stack([self.heads[root], self.heads[root] + self.span(root) / 2])[:, None]
        starts, ends = self.heads[limb], self.tips[limb]
        nearest = starts + (ends - starts) * fraction_along(points, starts, ends)[..., None]
        return bool((length(points - nearest).min(1, initial=1) < 0.02).all())
