"""The agents that lie on the ground: how they tip, and the room that they take."""

from collections.abc import Sequence
from math import pi
from typing import TYPE_CHECKING

import numpy as np

from ...math.arrays import Bools, Floats, Ints, smoothstep
from ...math.columns import dot, gather, magnitude
from ..agents import SMALL, Agents, Population, to_the_right
from ..grid import Field, Lattice
from .chart import ANY

if TYPE_CHECKING:
    from .machine import StateMachine

SEEN = 6
"""In body radii: how far from the fallen their distance is known."""
_THICKNESS = 0.8
"""A lying body's half-width, in body radii."""
_MARGIN = 60
"""In body radii: the field's room for more, past those that have fallen."""
_STRAIGHTEN = 0.8
"""What is left after a step of the tilt of one that has got up."""
_MAX_NODES = 2_000_000


class Fallen:
    def __init__(self, population: Population, machines: Sequence["StateMachine"]) -> None:
        self._population = population
        self._machines = [each for each in machines if each.lies.any()]
        self._may_rise = {
            each: any(rule.source != ANY and each.lies[rule.source] for rule in each.chart.rules)
            for each in self._machines
        }
        self._radius = population.usual_radius
        self.is_down, self._is_drawn = np.zeros((2, len(population)), bool)
        self._ends = np.zeros((2, 2, len(population)), np.float32)
        self.clearance: Field | None = None
        """The distance from the nearest of them."""

    def look(self) -> None:
        """Take in those that have gone down, or got up."""
        if not self._machines:
            return
        is_sliding = np.zeros_like(self.is_down)
        for machine in self._machines:
            agents = machine.agents
            self.is_down[agents.own] = machine.where(machine.lies)
            is_sliding[agents.own] = agents.speed > 0.3 * agents.flock.walking_speed
            who = np.flatnonzero(self.is_down[agents.own] & ~self._is_drawn[agents.own])
            if not len(who):
                continue
            left, ahead = -to_the_right(gather(agents.heading, who)), gather(agents.heading, who)
            x, y = (
                (machine.clip("lying", who).T * machine.size[who])
                .reshape(2, 2, 1, -1)
                .swapaxes(0, 1)
            )
            self._ends[..., who + agents.own.start] = (
                gather(agents.position, who) + x * left - y * ahead
            )
        lies = self.is_down & ~is_sliding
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
        room = magnitude(offset - axis * along) - _THICKNESS * self._population.radius[bodies, None]
        flat = np.ravel_multi_index(tuple(nodes), lattice.shape, "clip").ravel()
        np.minimum.at(self.clearance.values.reshape(-1), flat, room.astype(np.float32).ravel())

    def room(self, points: Floats) -> Floats:
        """The distance of points (2, ...) from the fallen, to the nearest node."""
        assert self.clearance is not None
        lattice, values = self.clearance.lattice, self.clearance.values.reshape(-1)
        x, y = lattice.nearest(points.reshape(2, -1))
        return gather(values, x * lattice.shape[1] + y).reshape(points.shape[1:])

    def tip(self) -> None:
        """Lay them along the slope, and tip over those that have no clip to fall with."""
        for machine in self._machines:
            agents, who = machine.agents, machine.among(machine.lies)
            if self._may_rise[machine]:
                self._straighten(agents, ~machine.where(machine.lies))
            if not agents.flock.land.heights:  # One that has come to rest stays as it is.
                who = who[machine.entered[who] > machine.now - 2]
            if not len(who):
                continue
            bodies, (bank, dive, lift) = who + agents.own.start, machine.clip("tipped", who).T
            falling = machine.clip("seconds", who).clip(max=1)
            done = smoothstep(0, 1, (machine.now - machine.entered[who]) / falling)
            ground = agents.flock.position[who, 2]
            if heights := agents.flock.land.heights:
                place, ahead = gather(agents.position, who), gather(agents.heading, who)
                middle = np.where(self.is_down[bodies], self._ends[..., bodies].mean(0), place)
                ground, slope = heights.at(place), heights.with_slope((place + middle) / 2)[1]
                dive = dive - np.arctan(dot(slope, ahead))
                bank = bank - np.arctan(dot(slope, to_the_right(ahead)))
            agents.bank[who], agents.dive[who] = bank * done, dive * done
            agents.height[who] = ground + lift * machine.size[who] * np.sin(done * pi / 2)

    def _straighten(self, agents: Agents, stands: Bools) -> None:
        """Bring those that have got up back onto their feet."""
        left = np.where(stands, _STRAIGHTEN, 1)
        agents.bank *= left
        if not agents.flock.lean:
            agents.dive *= left
        if not agents.flock.land.heights:
            agents.height += (agents.flock.position[:, 2] - agents.height) * (1 - left)
