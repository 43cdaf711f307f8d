"""The room that the agents who lie on the ground take."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...math.arrays import Floats, Ints
from ...math.columns import dot, gather, magnitude
from ..agents import SMALL, Population
from ..grid import Field, Lattice
from .tipping import Tipping

if TYPE_CHECKING:
    from .machine import StateMachine

SEEN = 6
"""In body radii: how far from the fallen their distance is known."""
_THICKNESS = 0.8
"""A lying body's half-width, in body radii."""
_TRUNK, _TRUNK_DEPTH = 1.4, 5
"""In body radii, the size of a body's middle; and how much faster the field falls there. So one
that must step over a body does so at its ends."""
_MARGIN = 60
"""In body radii: the field's room for more, past those that have fallen."""
_MAX_NODES = 2_000_000


class Fallen:
    def __init__(self, population: Population, machines: Sequence["StateMachine"]) -> None:
        self._population = population
        self._tippings = {each: Tipping(each) for each in machines if each.lies.any()}
        self._radius = population.usual_radius
        self._is_down, self._is_drawn = np.zeros((2, len(population)), bool)
        self._ends = np.zeros((2, 2, len(population)), np.float32)
        self.clearance: Field | None = None
        """The distance from the nearest of them."""

    def look(self) -> None:
        """Take in those that have gone down, or got up."""
        if not self._tippings:
            return
        is_sliding = np.zeros_like(self._is_down)
        for machine, tipping in self._tippings.items():
            agents = machine.agents
            self._is_down[agents.own] = machine.where(machine.lies)
            is_sliding[agents.own] = agents.speed > 0.3 * agents.flock.walking_speed
            who = np.flatnonzero(self._is_down[agents.own] & ~self._is_drawn[agents.own])
            if len(who):
                self._ends[..., who + agents.own.start] = tipping.ends(who)
        lies = self._is_down & ~is_sliding
        new = np.flatnonzero(lies & ~self._is_drawn)
        if (self._is_drawn & ~lies).any() or not self._covers(new):
            new = np.flatnonzero(lies)
            self.clearance = self._empty_field(new) if len(new) else None
        if len(new):
            self._draw(new)
        self._is_drawn = lies
        self._population.is_solid = ~lies if lies.any() else None

    def _covers(self, bodies: Ints) -> bool:
        if not len(bodies) or self.clearance is None:
            return not len(bodies)
        lattice = self.clearance.lattice
        steps = lattice.steps(np.hstack(list(self._ends[..., bodies])))
        border = 2 * SEEN * self._radius / lattice.cell
        return bool(((steps > border) & (steps < lattice.last - border)).all())

    def _empty_field(self, bodies: Ints) -> Field:
        ends, margin = self._ends[..., bodies], _MARGIN * self._radius
        box = ends.min((0, 2)) - margin, ends.max((0, 2)) + margin
        lattice = Lattice.over(*box, 0.6 * self._radius, _MAX_NODES)
        return Field(lattice, np.full(lattice.shape, SEEN * self._radius, np.float32))

    def _draw(self, bodies: Ints) -> None:
        """Lower the field to the distance from each body, which is a capsule."""
        assert self.clearance is not None
        lattice, (start, end) = self.clearance.lattice, self._ends[..., bodies, None]
        axis = end - start
        half = int((magnitude(axis).max() / 2 + (SEEN + 1) * self._radius) / lattice.cell) + 1
        window = np.mgrid[-half : half + 1, -half : half + 1].reshape(2, 1, -1)
        nodes = np.array(lattice.nearest((start + end)[..., 0] / 2))[..., None] + window
        offset = lattice.origin[..., None] + lattice.cell * nodes - start
        along = np.clip(dot(offset, axis) / (dot(axis, axis) + SMALL), 0, 1)
        radius = self._population.radius[bodies, None]
        room = magnitude(offset - axis * along) - _THICKNESS * radius
        room = np.minimum(room, _TRUNK_DEPTH * (magnitude(offset - axis / 2) - _TRUNK * radius))
        flat = np.ravel_multi_index(tuple(nodes), lattice.shape, "clip").ravel()
        np.minimum.at(self.clearance.values.reshape(-1), flat, room.astype(np.float32).ravel())

    def room(self, points: Floats) -> Floats:
        """The distance of points (2, ...) from the fallen, to the nearest node."""
        assert self.clearance is not None
        lattice, values = self.clearance.lattice, self.clearance.values.reshape(-1)
        x, y = lattice.nearest(points.reshape(2, -1))
        return gather(values, x * lattice.shape[1] + y).reshape(points.shape[1:])

    def tip(self) -> None:
        for tipping in self._tippings.values():
            tipping.step()
