"""The state of all agents during a simulation.

Vectors are single-precision columns of shape (axes, agents), with 2 axes for walkers and 3 for
fliers.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..math.arrays import TINY, Bools, Floats
from ..math.columns import magnitude
from .congestion import Guide, Routes
from .flow_field import Trail
from .model import Flock, Track, Traffic, value_at

SMALL = np.float32(1e-18)


class Steering(NamedTuple):
    """What one rule asks of the agents."""

    desired: Floats
    """(axes, agents): the desired direction. Its length is its weight."""
    pace: Floats | None = None
    """What to multiply the speed by."""
    hurry: Floats | None = None
    """A speed not to fall below. It also makes a standing agent move."""


def direction(vectors: Floats) -> Floats:
    return vectors / (magnitude(vectors) + np.float32(TINY))


def to_the_right(vectors: Floats) -> Floats:
    """The horizontal part of the vectors, rotated a quarter turn clockwise."""
    turned = np.zeros_like(vectors)
    turned[0], turned[1] = vectors[1], -vectors[0]
    return turned


class Population:
    """All bodies of one simulation, in shared arrays: the flocks' agents, and then the traffic."""

    def __init__(self, flocks: Sequence[Flock], traffic: Sequence[Traffic], fps: float) -> None:
        self.flies, self.fps, self.seconds = flocks[0].flies, fps, 0.0
        self.axes = 3 if self.flies else 2
        counts = [len(each.yaw) for each in flocks] + [each.position.shape[2] for each in traffic]
        ends = np.cumsum(counts).tolist()
        places = [slice(end - count, end) for count, end in zip(counts, ends, strict=True)]

        def by_body(values: list[float], rest: float = 0) -> Floats:
            return np.array(values + [rest] * (len(counts) - len(values)), np.float32).repeat(
                counts
            )

        self.group = np.arange(len(counts), dtype=np.int16).repeat(counts)
        self.is_mixed = len(counts) > 1
        self.radius = np.hstack(
            [each.radii for each in flocks] + [each.radii for each in traffic], dtype=np.float32
        )
        self.usual_radius = float(np.median(self.radius))
        self.size_ratio = float(self.radius.max() / self.radius.min())
        """Of the largest body to the smallest."""
        self.perception = by_body([each.perception for each in flocks])
        self.view_cosine = by_body([np.cos(each.field_of_view / 2) - 1e-6 for each in flocks])
        self.give = by_body([1] * len(flocks))
        """How readily a body is pushed aside."""
        self.is_solid: Bools | None = None
        """False for those that lie, which are neither seen nor touched. None if there are none."""
        self.state = np.zeros((7, ends[-1]), np.float32)
        """As in `Paths`."""
        self.position = self.state[:3]
        self.heading, self.velocity = np.zeros((2, self.axes, ends[-1]), np.float32)
        self.arrived = np.zeros(ends[-1], bool)
        self.flocks = [Agents(self, *each) for each in zip(flocks, places, strict=False)]
        self._traffic = list(zip(traffic, places[len(flocks) :], strict=True))
        self.go_to(0)

    def __len__(self) -> int:
        return len(self.group)

    def go_to(self, seconds: float) -> None:
        """Set the clock, and move the traffic."""
        self.seconds = seconds
        for traffic, own in self._traffic:
            self.position[:, own] = self.now(traffic.position)
            self.velocity[:, own] = self.rate(traffic.position)[: self.axes]

    @property
    def frame(self) -> float:
        """The time, in frames since the first."""
        return self.seconds * self.fps

    def now(self, track: Track) -> Floats:
        """A track's value at the present time."""
        return value_at(track, self.frame)

    def rate(self, track: Track) -> Floats:
        """A track's change per second at the present time."""
        frame = min(self.frame, len(track) - 2)
        return (value_at(track, frame + 1) - value_at(track, frame)) * self.fps


class Agents:
    """One flock's views into the population's arrays, and its steering state."""

    def __init__(self, population: Population, flock: Flock, own: slice) -> None:
        self.population, self.flock, self.own = population, flock, own
        state = population.state[:, own]
        state[:3], state[5] = flock.position.T, flock.yaw
        self.position, self.height = state[: population.axes], state[2]
        self.bank, self.dive, self.yaw, self.travelled = state[3:]
        self.heading, self.velocity = population.heading[:, own], population.velocity[:, own]
        self.arrived, self.radius = population.arrived[own], population.radius[own]
        self.randoms = flock.randoms.astype(np.float32)
        self._briskness = 1 + flock.speed_variety * (2 * self.randoms[0] - 1)
        self.pace: Floats | float = 1
        """The factor that each agent's state puts on its speed."""
        self.has_own_course = np.zeros_like(self.arrived)
        """Whether its state takes it elsewhere than to the flock's goal or leader."""
        self.speed = self.cruise
        self.spin, self.wanted_yaw, self.wanted_dive, self.wanted_speed = np.zeros_like(
            self.randoms
        )
        self.trail = flock.trail
        """The curve to follow, where it is now."""
        self.station = flock.trail.nearest(self.position) if flock.trail else np.zeros(0)
        """Each agent's position along the trail."""
        self.shove = np.zeros_like(self.heading)
        """How fast each has lately been pushed off its course."""
        self.into_lane = np.zeros_like(self.heading)
        """Each agent's steering toward its own crowd's lanes, when it passes another crowd."""
        self.haste = np.ones_like(self.speed)
        """The factor on its speed while it does so."""
        self.may_queue: Bools | np.bool_ = np.True_
        """Whether it slows down for what is in its way. One that fights goes round instead."""
        self.is_queueing = np.zeros_like(self.arrived)
        self._guides: dict[int, Guide] = {}
        self.face()
        self.stand()

    def __len__(self) -> int:
        return len(self.yaw)

    @property
    def cruise(self) -> Floats:
        """Each agent's preferred speed now."""
        return self._briskness * self.pace * float(self.population.now(self.flock.speed))

    def place_of(self, track: Track) -> Floats:
        """A track's position now, as a column (axes, 1)."""
        return self.population.now(track)[: self.population.axes, None].astype(np.float32)

    def velocity_of(self, track: Track) -> Floats:
        return self.population.rate(track)[: self.population.axes, None].astype(np.float32)

    def update_trail(self) -> None:
        if (first := self.flock.trail) and first.track is not None:
            self.trail = Trail.through(self.population.now(first.track).T, first.is_closed)

    def face(self) -> None:
        """Bring heading and velocity up to date with the angles and the speed."""
        self.heading[0], self.heading[1] = np.sin(self.yaw), -np.cos(self.yaw)
        if self.flock.flies:
            self.heading[:2] *= np.cos(self.dive)
            self.heading[2] = -np.sin(self.dive)
        np.multiply(self.heading, self.speed, out=self.velocity)

    def stand(self) -> None:
        """Put the agents at the terrain's height."""
        if heights := self.flock.land.heights:
            self.height[:] = heights.at(self.position)

    def route_to(self, track: Track) -> Routes | None:
        """The flow field to a target. None for fliers, and where there are no obstacles."""
        clearance = self.flock.land.clearance
        if clearance is None or self.flock.flies:
            return None
        if (guide := self._guides.get(id(track))) is None:
            guide = self._guides[id(track)] = Guide(clearance, self.flock.radius, self.radius)
        held_up = self.is_queueing & ~self.arrived
        if self.flock.land.moving:
            guide.avoid(self.flock.land.moving, self.population.seconds, self.population.fps)
        return guide.route(
            self.place_of(track)[:, 0], self.population.seconds, self.position, held_up
        )

    def way_to(self, track: Track) -> Floats:
        """The direction in which each agent sets off for an object."""
        straight = direction(self.place_of(track) - self.position)
        route = self.route_to(track)
        return direction(route.way(self.position) + 0.01 * straight) if route else straight
