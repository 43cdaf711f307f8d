"""Finds the smallest and smoothest bone rotations that resolve contacts on all frames at once.

It is a quadratic program, solved for the contacts' forces by accelerated projected gradient ascent
(FISTA; Beck and Teboulle 2009). A force bends a chain as it would a taut string, and acts on the
frames around its own, so a correction eases in and out.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..math import columns, rotations
from ..math.arrays import (
    Floats,
    Ints,
    cross,
    dot,
    gaussian,
    inverted,
    joined,
    length,
    smoothstep,
    taken,
    turned,
    unit,
)
from ..threads import product
from .contacts import Contacts

EASE = 0.045
"""The standard deviation, in seconds, of the Gaussian that spreads a force over time."""
ITERATIONS = 15
SOFTNESS = 0.005
"""The depth, in metres, that a contact yields for each radian of force. Without it, one that is
next to a bone's pivot would turn the bone far to gain very little."""
INFLUENCES = 2
"""The number of swaying bones to which a contact's force is passed."""


@dataclass(frozen=True)
class Linkage:
    """The swaying bones, which may be listed in any order."""

    parents: Ints
    """(bones,), the nearest swaying ancestor, or the bone itself if it is a root."""
    sizes: Floats
    """(bones,), how far what each bone carries extends from its head."""
    limits: Floats
    """(bones,), the largest correction of each, in radians."""

    @cached_property
    def ancestry(self) -> Floats:
        """(bones, bones): 1 where the column's bone is the row's, or an ancestor of it."""
        table, above = np.eye(len(self.parents), dtype=np.float32), self.parents
        while not table[np.arange(len(above)), above].all():
            table[np.arange(len(above)), above] = 1
            above = self.parents[above]
        return table


class _Rows(NamedTuple):
    """The contacts as linear inequalities."""

    cells: Ints
    """(contacts, INFLUENCES), flat indices of (bone, frame)."""
    gradients: Floats
    """(contacts, INFLUENCES, 6), by the displacement of the bone's head and by its rotation."""
    targets: Floats
    max_forces: Floats
    forces: Floats


class _Jacobian(NamedTuple):
    """The rows' gradients as a sparse matrix. Both arrays are (contacts, INFLUENCES × 6)."""

    columns: Ints
    """Flat indices of (6, bones, frames)."""
    values: Floats


def _summed(table: Floats, vectors: Floats) -> Floats:
    """For each row of the `table` (bones, bones), the sum of its `vectors` (3, bones, frames)."""
    sums = np.empty_like(vectors)
    for axis, out in zip(vectors, sums, strict=True):
        product(table, axis, out)
    return sums


class Corrections:
    """Rotations of the swaying bones about their heads, on a number of frames.

    A bone's rotation moves the bones below it, but does not turn them.
    """

    def __init__(self, linkage: Linkage, matrices: Floats, fps: float) -> None:
        """`matrices` (frames, bones, 4, 4) are the bones' poses before any correction."""
        self._linkage, self._heads = linkage, matrices[..., :3, 3].astype(np.float32)
        self._axes = rotations.inverse(unit(rotations.inverse(matrices[..., :3, :3]))).astype(
            np.float32
        )
        self._spans = self._heads - self._heads[:, linkage.parents]
        # The iterations work on columns (3, bones, frames), which is several times as quick.
        self._span_columns = np.ascontiguousarray(self._spans.T)
        self._axis_columns = np.ascontiguousarray(self._axes.transpose(2, 3, 1, 0))
        self._to_parents = np.eye(len(linkage.parents), dtype=np.float32)[:, linkage.parents]
        self._compliance = (1 / linkage.sizes[:, None]).astype(np.float32)
        self._kernel = gaussian(len(matrices), EASE * fps)
        self._vectors = np.zeros_like(self._span_columns)
        self._rows: list[_Rows] = []

    def local(self) -> Floats:
        """(frames, bones, 3, 3): the rotation to add to each bone, in its own space."""
        turns, parents = self._turns(), self._linkage.parents
        is_root = (parents == np.arange(len(parents)))[:, None, None]
        turns = np.where(is_root, turns, rotations.inverse(turns[:, parents]) @ turns)
        return inverted(self._axes) @ turns @ self._axes

    def _turns(self) -> Floats:
        return rotations.about(unit(self._vectors.T), length(self._vectors.T))

    def matrices(self) -> Floats:
        """(frames, bones, 4, 4) that move each bone from its given pose to its corrected one."""
        turns, linkage = self._turns(), self._linkage
        shifts = linkage.ancestry @ (turned(turns[:, linkage.parents], self._spans) - self._spans)
        matrices = np.zeros((*turns.shape[:2], 4, 4), np.float32)
        matrices[..., :3, :3], matrices[..., 3, 3] = turns, 1
        matrices[..., :3, 3] = self._heads + shifts - turned(turns, self._heads)
        return matrices

    def resolve(self, contacts: Contacts, bones: Ints, weights: Floats, max_forces: Floats) -> None:
        """Add contacts that were found in the corrected pose, and solve for all so far.

        `bones` and `weights`, both (contacts, INFLUENCES), are those that move each contact.
        A force is the angle, in radians, by which it bends the chain above it.
        """
        cells = bones * len(self._heads) + contacts.frames[:, None]
        levers = contacts.positions[:, None] - self._heads[contacts.frames[:, None], bones]
        normals = contacts.normals[:, None] * weights[..., None]
        gradients = np.concatenate([normals, cross(levers, normals)], -1).astype(np.float32)
        # A root cannot yield to a push toward its own pivot, and would only be turned aside.
        sines = length(cross(unit(levers[:, 0]), contacts.normals))
        is_root = self._linkage.parents[bones[:, 0]] == bones[:, 0]
        max_forces = max_forces * np.where(is_root, smoothstep(0.25, 0.6, sines), 1)
        new = _Rows(cells, gradients, contacts.depths, max_forces, 0 * contacts.depths)
        rows = joined(
            [*self._rows, new._replace(targets=new.targets + self._moves(self._jacobian(new)))]
        )

        steps, forces, jacobian = self._steps(rows), rows.forces, self._jacobian(rows)
        ahead = forces
        for iteration in range(ITERATIONS):
            self._vectors = self._bent_by(jacobian, ahead)
            last, error = forces, rows.targets - self._moves(jacobian) - SOFTNESS * ahead
            forces = columns.clamp(ahead + steps * error, 0, rows.max_forces)
            ahead = forces + (forces - last) * (iteration / (iteration + 3))
        vectors, limits = self._bent_by(jacobian, forces), self._linkage.limits[:, None]
        self._vectors = vectors * (limits / np.maximum(columns.magnitude(vectors), limits)).astype(
            np.float32
        )
        self._rows = [_Rows(*taken(rows._replace(forces=forces), np.flatnonzero(forces)))]

    def _jacobian(self, rows: _Rows) -> _Jacobian:
        index = rows.cells[..., None] + np.arange(6) * self._vectors[0].size
        return _Jacobian(
            index.reshape(-1, INFLUENCES * 6), rows.gradients.reshape(-1, INFLUENCES * 6)
        )

    def _moves(self, jacobian: _Jacobian) -> Floats:
        """How far the rotations move each contact along its normal, to first order."""
        linkage, vectors = self._linkage, self._vectors
        turns = columns.cross(vectors.take(linkage.parents, 1), self._span_columns)
        shifts = _summed(linkage.ancestry, turns)
        twists = np.concatenate([shifts, vectors]).ravel()
        return dot(jacobian.values, columns.gather(twists, jacobian.columns))

    def _bent_by(self, jacobian: _Jacobian, forces: Floats) -> Floats:
        """The rotation vectors (3, bones, frames) that the contacts' forces cause."""
        _, count, frames = self._vectors.shape
        active = np.flatnonzero(forces)
        index, values = taken(jacobian, active)
        pushes = values * forces[active, None].astype(np.float32)
        wrenches = np.zeros((6, count, frames), np.float32)
        np.add.at(wrenches.reshape(-1), index.ravel(), pushes.ravel())
        carried = _summed(self._linkage.ancestry.T, wrenches[:3])
        torques = wrenches[3:] + _summed(
            self._to_parents, columns.cross(self._span_columns, carried)
        )
        # Spread over time in each bone's own axes, which turn with her.
        local = np.einsum("ijbf,ibf->jbf", self._axis_columns, torques * self._compliance)
        eased = product(local.reshape(-1, frames), self._kernel).reshape(local.shape)
        return np.einsum("ijbf,jbf->ibf", self._axis_columns, eased)

    def _steps(self, rows: _Rows) -> Floats:
        """A safe step for each force, from a bound on how much the contacts of a chain interact."""
        linkage, (frames, count) = self._linkage, self._heads.shape[:2]
        bones = rows.cells // frames
        above = linkage.ancestry @ (
            dot(self._spans[0], self._spans[0]) / linkage.sizes[linkage.parents]
        )
        force, torque = rows.gradients[..., :3], rows.gradients[..., 3:]
        own = dot(force, force) * above[bones] + dot(torque, torque) / linkage.sizes[bones]
        gains = np.sqrt(own).sum(1) + 1e-3
        roots = (linkage.ancestry * (linkage.parents == np.arange(count))).argmax(1)
        chains = roots[bones[:, 0]] * frames + rows.cells[:, 0] % frames
        loads = np.bincount(chains, gains, count * frames).astype(np.float32)
        totals = product(loads.reshape(count, frames), self._kernel)
        return (1 / (gains * totals.ravel()[chains] + SOFTNESS)).astype(np.float32)
