"""Moving planes that approximate a mesh collider between two queries of it."""

from typing import NamedTuple

import numpy as np

from ..math.arrays import Bools, Floats, Ints
from ..math.columns import ONE, ZERO, clamp, dot, gather, norm
from .integrator import Points

FLATTEST, SHARPEST = 0.85, -0.3
"""The range of cosines between two planes' normals for which they form a ridge.

Planes at a sharper angle would meet too far from the mesh.
"""


class ContactPlanes(NamedTuple):
    """One moving plane for each of m particles. Time runs from 0 to 1 in the frame."""

    indices: Ints
    """(m,): the particles."""
    normal: Floats
    """(3, m), pointing away from the mesh."""
    offset: Floats
    """(m,): the least allowed value of normal · position at time 0, including the margin."""
    velocity: Floats
    """(3, m): the surface's move in one frame."""
    normal_speed: Floats
    """(m,): the component of `velocity` along the normal."""

    def only(self, wanted: Bools) -> "ContactPlanes":
        return ContactPlanes(*(each.compress(wanted, -1) for each in self))

    def depth(self, position: Floats, time: float) -> Floats:
        """How far each position (3, m) is behind its plane. In front of it, this is negative."""
        return self.offset + self.normal_speed * time - dot(self.normal, position)


def corrections(
    normal: Floats, depth: Floats, slide: Floats, friction: Floats
) -> tuple[Floats, Floats]:
    """The corrections (3, m) to the previous and to the current positions, with friction.

    `slide` is how far the particles went in this substep, relative to their planes.
    """
    normal_move = dot(slide, normal)
    # Only penetration from this substep changes the velocity. Any more comes from a change of
    # plane, and is removed from the previous position too.
    new_depth = clamp(-normal_move, ZERO, depth)
    slide = slide - normal * normal_move
    slide *= np.minimum(friction * new_depth / norm(slide), ONE)
    return normal * (depth - new_depth), normal * depth - slide


class RidgeContacts(NamedTuple):
    """Keeps edges off the line where the planes of their two ends meet, as at a table's rim."""

    planes: ContactPlanes
    """One plane for each edge. Its `indices` are both ends, (2, edges)."""
    weights: Floats
    """(2, edges): the barycentric weights of the point where each edge crosses its ridge."""
    friction: Floats

    @classmethod
    def find(
        cls,
        edges: Ints,
        planes: ContactPlanes,
        position: Floats,
        margin: Floats,
        friction: Floats,
        time: float,
    ) -> "RidgeContacts | None":
        """The contacts of those `edges` (2, m) that lie across a ridge of `planes`, if any do."""
        row = np.full(len(margin), -1)
        row[planes.indices] = np.arange(len(planes.indices))
        rows = gather(row, edges)
        rows = rows.compress(np.minimum(*rows) >= 0, 1)
        cosine = dot(gather(planes.normal, rows[0]), gather(planes.normal, rows[1]))
        rows = rows.compress((cosine < FLATTEST) & (cosine > SHARPEST), 1)
        if not rows.size:
            return None

        # Over a ridge, each end is above its own plane and below the other's.
        ends, normals = planes.indices[rows], gather(planes.normal, rows)
        offsets, end_positions = planes.offset[rows] - margin[ends], gather(position, ends)
        above_own, above_other = (
            dot(normals, each) - offsets - planes.normal_speed[rows] * time
            for each in (end_positions, end_positions[:, ::-1])
        )
        over = (above_own > above_other).all(0) & (above_own > above_other[::-1]).all(0)
        if not over.any():
            return None
        rows, ends, above_own, above_other = (
            each[:, over] for each in (rows, ends, above_own, above_other)
        )
        weights = (above_own - above_other[::-1])[::-1]
        weights /= weights.sum(0)

        # The contact plane is the blend of the two planes that is parallel to the edge.
        blend = (above_own - above_other)[::-1]
        blend /= norm((normals[..., over] * blend).sum(1))
        normal = (normals[..., over] * blend).sum(1)
        offset = (offsets[:, over] * blend).sum(0) + margin[ends[0]]
        normal_speed = (planes.normal_speed[rows] * blend).sum(0)
        velocity = gather(planes.velocity, rows).mean(1)
        return cls(
            ContactPlanes(ends, normal, offset, velocity, normal_speed), weights, friction[ends[0]]
        )

    def push(self, particles: Points, time: float, duration: float, transport: Floats) -> None:
        """Correct the positions for one substep. See `CapsuleContacts.push` for the arguments."""
        ends, count = self.planes.indices, particles.position.shape[1]
        position = (gather(particles.position, ends) * self.weights).sum(1)
        depth = np.maximum(self.planes.depth(position, time), ZERO)
        if not np.count_nonzero(depth):
            return
        move = position + (
            (gather(transport, ends) - gather(particles.previous, ends)) * self.weights
        ).sum(1)
        slide = move - self.planes.velocity * duration
        pushes = np.concatenate(corrections(self.planes.normal, depth, slide, self.friction))
        # A particle at the end of several such edges takes the mean of their corrections.
        load = np.bincount(ends.ravel(), (self.weights * (depth > 0)).ravel(), count)
        levers = self.weights / np.maximum(load[ends], (self.weights**2).sum(0))
        pushes = (pushes[:, None] * levers).reshape(6, -1)
        for axis, row in zip((*particles.previous, *particles.position), pushes, strict=True):
            np.add.at(axis, ends.ravel(), row.astype(axis.dtype))
