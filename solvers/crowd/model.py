"""The inputs and outputs of a crowd simulation, in world space unless a flock has a `carrier`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ..math import rotations
from ..math.arrays import Floats, Ints, X, Y, Z, inverted
from .flow_field import Trail
from .states.chart import Changes, Chart
from .terrain_map import Land

Track = Floats
"""(frames, ...): a value for each frame, or a single one for all frames."""


@dataclass(frozen=True)
class Flock:
    """One crowd's agents at the start, and its settings. Lengths are in scene units."""

    name: str
    position: Floats
    """(agents, 3)."""
    yaw: Floats
    """(agents,). An agent faces -Y at 0, like Blender's own characters."""
    randoms: Floats
    """(4, agents): random numbers from 0 to 1, which vary each agent's speed and wandering."""
    flies: bool
    radius: float
    """The agents' usual body radius."""
    speed: Track
    walking_speed: float
    """A normal walking speed, at which a standing agent steps aside."""
    perception: float
    field_of_view: float
    turn_rate: float
    """Radians a second."""
    centre: Floats
    axes: Floats
    """(3, 3): as rows, the axes of the box that bounds the flock."""
    half_size: Floats
    weights: Mapping[str, Track] = field(default_factory=dict)
    """Each rule's weight, by its name. A rule that is left out has its default."""
    sizes: Floats | float = 1
    """(agents,): each agent's own radius, as a multiple of `radius`."""
    speed_variety: float = 0.08
    lean: float = 1
    """How much a flier banks, or a walker tips with the slope."""
    land: Land = field(default_factory=Land)
    goal: Track | None = None
    stops: bool = True
    """Whether agents stop at the goal, at the trail's end, or beside a leader that has halted."""
    leader: Track | None = None
    trail: Trail | None = None
    lane: float = 0
    """How far from the trail an agent may be."""
    threat: Track | None = None
    threat_range: float = 0
    hero: Track | None = None
    hero_room: float = 0
    chart: Chart = field(default_factory=Chart)
    carrier: Track | None = None
    """(frames, 4, 4): the motion of what carries the flock, such as a deck.

    The rest of the flock is then given in the space that moves with it, and simulated there.
    """

    @property
    def radii(self) -> Floats:
        return np.full(len(self.yaw), self.radius) * self.sizes

    def to_world(self, points: Track) -> Track:
        """Points (frames, 3, n) of the carrier's space, in the world."""
        return points if self.carrier is None else _moved(self.carrier, points)

    def from_world(self, points: Track) -> Track:
        return points if self.carrier is None else _moved(inverted(self.carrier), points)


def _moved(matrices: Floats, points: Track) -> Track:
    matrices = matrices.astype(points.dtype)
    return matrices[:, :3, :3] @ points + matrices[:, :3, 3:]


@dataclass(frozen=True)
class Traffic:
    """Bodies with given paths, which agents avoid but do not push."""

    position: Track
    """(frames, 3, bodies)."""
    radius: Floats | float
    flies: bool = False

    @property
    def radii(self) -> Floats:
        return np.full(self.position.shape[2], self.radius)


@dataclass(frozen=True)
class Paths:
    """The simulated agents on every frame."""

    states: Floats
    """(frames, 7, agents): position (3), bank, dive, yaw and the distance travelled."""
    changes: Changes | None = None
    resting: Floats | None = None
    """(frames, agents): the phase that one keeps which has tipped over for want of a clip.

    It is NaN for the others, and None if there are only those.
    """

    @property
    def position(self) -> Floats:
        """(frames, agents, 3)."""
        return self.states[:, :3].swapaxes(1, 2)

    @property
    def attitude(self) -> Floats:
        """(frames, agents, 3): bank to the right, dive and yaw, which never wraps."""
        return self.states[:, 3:6].swapaxes(1, 2)

    @property
    def travelled(self) -> Floats:
        """(frames, agents)."""
        return self.states[:, 6]

    def of(self, agents: Ints) -> "Paths":
        if len(agents) == self.states.shape[2]:
            return self
        resting = None if self.resting is None else self.resting[:, agents]
        changes = self.changes and self.changes.of(agents)
        return Paths(self.states.take(agents, 2), changes, resting)

    def with_strides(self, shares: Floats) -> "Paths":
        """With `travelled` counted in strides that are those shares of the usual ones."""
        if shares.min() > 1 - 1e-4:
            return self
        states = self.states.copy()
        states[1:, 6] = states[0, 6] + (np.diff(self.travelled, axis=0) / shares[1:]).cumsum(0)
        return replace(self, states=states)

    def moved(self, motion: Floats) -> "Paths":
        """Moved and turned by a matrix on each frame (frames, 4, 4). The agents do not tilt."""
        states, turn = self.states.copy(), motion[:, :2, :2]
        states[:, :3] = _moved(motion, states[:, :3])
        yaw = np.arctan2(turn[:, 1, 0] - turn[:, 0, 1], turn[:, 0, 0] + turn[:, 1, 1])
        states[:, 5] += np.unwrap(yaw)[:, None]
        return replace(self, states=states)

    def turns(self, agent: int) -> Floats:
        """One agent's rotations (frames, 3, 3), from standing level and facing -Y."""
        bank, dive, yaw = self.attitude[:, agent].astype(float).T
        return rotations.about(Z, yaw) @ rotations.about(X, dive) @ rotations.about(-Y, bank)


def yaw_of(directions: Floats) -> Floats:
    return np.arctan2(directions[..., 0], -directions[..., 1])


def value_at(track: Track, frame: float) -> Floats:
    """The track's value at a frame: interpolated between frames, and clamped at the ends."""
    frame = min(max(frame, 0), len(track) - 1)
    whole = int(frame)
    if whole == frame:
        return track[whole]
    return track[whole] + (track[whole + 1] - track[whole]) * (frame - whole)
