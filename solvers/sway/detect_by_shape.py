"""Recognises hair, skirts, capes and tails by where they are attached and which way they hang.

A chain is accepted only if it resembles one of these. On an unusual rig a chain may be missed, but
a limb is not made to sway.
"""

import numpy as np

from ..math.arrays import Bools, Floats, fraction_along, length, unit
from ..rig.skeleton import Skeleton


def chains(skeleton: Skeleton, known: Bools) -> dict[int, str]:
    """The preset's key for each chain, by its root bone. Chains with a `known` bone are skipped."""
    body = _NormalizedSkeleton(skeleton)
    torso = body.torso()
    if len(torso) < 2:
        return {}
    hips, head = torso[0], torso[-1]
    legs = [
        bone for bone in skeleton.subtree(hips) if body.reaches_floor[bone] and bone not in torso
    ]
    found, hanging = {}, []
    for parent in (*torso, *legs):
        for root in body.chain_roots(parent):
            members = skeleton.subtree(root)
            if root in torso or body.reaches_floor[root] or known[members].any():
                continue
            start = body.heads[root] - body.heads[parent]
            span = body.span(root)
            _, forward, up = unit(span)
            long = len(members) > 1 and length(span) > 0.04
            if parent == head:
                if (long or length(span) > 0.08) and (
                    forward < -0.3 or (up < -0.5 and forward < 0.5)
                ):
                    found[root] = "LONG_HAIR"
            elif body.heads[root, 2] > 0.7:
                if long and start[1] < -0.025 and up < -0.7:
                    found[root] = "CAPE"
            elif length(span) > 0.05 and not body.inside_limb(root, legs):
                if up < -0.4:
                    hanging.append(root)
                if long and forward < -0.15 and abs(start[0]) < 0.01 and parent in torso:
                    found[root] = "TAIL"
    if len(hanging) >= 4:
        found.update(dict.fromkeys(hanging, "SKIRT"))
    return found


class _NormalizedSkeleton:
    """Bone heads and tips in (left, forward, up) axes, with the floor at 0 and the top at 1."""

    def __init__(self, skeleton: Skeleton) -> None:
        self.skeleton = skeleton
        axes = np.array([np.cross(skeleton.up, skeleton.forward), skeleton.forward, skeleton.up])
        points = np.stack([skeleton.heads, skeleton.tips]) @ axes.T
        deforming = points[:, skeleton.deforms] if skeleton.deforms.any() else points
        points[..., 2] -= deforming[..., 2].min()
        self.heads, self.tips = points / (np.ptp(deforming[..., 2]) + 1e-3 * skeleton.size)
        low = skeleton.deforms & (np.minimum(self.heads[:, 2], self.tips[:, 2]) < 0.08)
        self.reaches_floor = np.array(
            [low[skeleton.subtree(bone)].any() for bone in range(len(low))]
        )
        """Whether each bone leads to the floor."""

    def torso(self) -> list[int]:
        """The bones from the hips to the head, or an empty list if there is no pair of legs."""
        children = self.skeleton.children
        if self.skeleton.hips is None:
            return []
        torso = [self.skeleton.hips[0]]
        # The spine may be the child of the hips, or their sibling.
        above = self.skeleton.ancestors(torso[0])[:1]
        options = [child for bone in (*torso, *above) for child in children[bone]]
        while rising := [child for child in options if self._rises(torso[-1], child)]:
            torso.append(max(rising, key=lambda child: len(self.skeleton.subtree(child))))
            options = children[torso[-1]]
        # What rises from a head that has other children is hair, or a mark of the head's top.
        while len(torso) > 3 and len(children[torso[-1]]) < 2 and self._on_head(torso):
            torso.pop()
        return torso

    def _rises(self, bone: int, child: int) -> bool:
        """Whether `child` continues the spine upward from `bone`."""
        left, forward, up = self.heads[child] - self.heads[bone]
        highest = self.tips[self.skeleton.subtree(child), 2].max()
        in_line = abs(left) < 0.01 and abs(forward) < 0.015 + 0.45 * up
        return bool(
            not self.reaches_floor[child] and in_line and highest > self.heads[bone, 2] + 0.03
        )

    def _on_head(self, torso: list[int]) -> bool:
        """Whether the torso's last bone is above a fork that is itself above the arms' fork."""
        forks = [bone for bone in torso[1:-1] if len(self.skeleton.children[bone]) > 1]
        return (
            len([bone for bone in forks if self.heads[bone, 2] > 0.6]) > 1
            and self.heads[forks[-1], 2] > 0.8
            and self.heads[torso[-1], 2] > 0.93
        )

    def chain_roots(self, bone: int) -> list[int]:
        """The bone's children, and the children of any nearby hub bone that groups chains."""
        found = []
        for child in self.skeleton.children[bone]:
            below = self.skeleton.children[child]
            at_joint = length(self.heads[child] - self.heads[bone])[()] < 0.1
            is_hub = len(below) > 2 and at_joint and not self.reaches_floor[child]
            found += [child, *below] if is_hub else [child]
        return found

    def span(self, root: int) -> Floats:
        """The vector from the root's head to the farthest tip below it."""
        spans = self.tips[self.skeleton.subtree(root)] - self.heads[root]
        return spans[length(spans).argmax()]

    def inside_limb(self, root: int, limb: list[int]) -> bool:
        """Whether the chain lies along a limb, as twist bones do."""
        points = np.stack([self.heads[root], self.heads[root] + self.span(root) / 2])[:, None]
        starts, ends = self.heads[limb], self.tips[limb]
        nearest = starts + (ends - starts) * fraction_along(points, starts, ends)[..., None]
        return bool((length(points - nearest).min(1, initial=1) < 0.02).all())
