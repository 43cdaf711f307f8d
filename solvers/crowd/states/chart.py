"""A crowd's states and the rules between them, as the solver gets them. Times are in seconds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ...math.arrays import Floats, Ints
from .volume import Volume

ANY = -1
"""As a rule's source: every state but its destination and those in which agents lie."""
GAIT = -1
"""Stands for the gait where the number of another clip is expected."""


def fade_of(seconds: Any) -> Any:
    """How long a clip of that length takes to come in, and to go out."""
    return np.minimum(0.2, seconds / 4)


@dataclass(frozen=True)
class State:
    name: str = ""
    playback: str = "LOOP"
    """LOOP, ONCE or HOLD."""
    movement: str = "STEER"
    """A key of `MOVEMENTS`."""
    speed: float = 1
    """A factor on the crowd's speed."""
    facing: str = "WAY"
    """What an agent turns to while it stands: nothing but its WAY, the TARGET, or its ENEMY."""
    target: Floats | None = None
    """(frames, 3): what agents face or flee."""
    strikes: bool = False


@dataclass(frozen=True)
class StateRule:
    """Moves agents from one state to another. Each condition reads only some of the settings."""

    source: int
    destination: int
    condition: str
    """A key of `CONDITIONS`."""
    chance: float = 1
    delay: float = 0
    """The longest that an agent takes to respond."""
    wave: float = 0
    """How much later the last agent across the crowd responds than the first."""
    distance: float = 0
    seconds: float = 0
    frame: float = 0
    """Counted from the bake's first."""
    blows: float = 0
    neighbour: str = ""
    """The name of a state, of this crowd or of another."""
    target: Floats | None = None
    volume: Volume | None = None


class StateClip(NamedTuple):
    """What the simulation needs to know of a clip. Lengths are at its character's own size."""

    number: int = GAIT
    """As in `Playing`."""
    seconds: float = 0.8
    impact: float = 0.3
    """When it reaches farthest forward."""
    reach: float = 0
    """How far from an opponent's middle to stand for that to land."""
    lying: tuple[float, float, float, float] = (0, 0, 0, 0)
    """The two ends of its last pose, as X and Y."""
    tipped: tuple[float, float, float] = (0, 0, 0)
    """The bank, the dive and the lift that lay the body down, if the clip does not."""
    resting: float = 0
    """The phase of its idle that a tipped body keeps."""


@dataclass(frozen=True)
class Chart:
    """Agents begin in the first state."""

    states: Sequence[State] = (State(),)
    rules: Sequence[StateRule] = ()
    clips: Sequence[Sequence[Sequence[StateClip]]] = ()
    """For each character and each state, the clips to pick from: at least one."""
    character: Ints | int = 0
    """Each agent's index into `clips`."""
    size: Floats | float = 1
    """Each agent's size against its character's."""
    triggers: Floats = field(default_factory=lambda: np.zeros(0))
    """The times at which the trigger turns on."""
    side: int = 0
    """Crowds of different sides are enemies. One of side 0 has none."""
    strength: float = 1
    seed: int = 0

    @property
    def steers(self) -> bool:
        """Whether agents may go by the crowd's own targets."""
        return any(state.movement == "STEER" for state in self.states)


class Changes(NamedTuple):
    """Each time that an agent takes up a state or a clip, in order. Each array is (changes,)."""

    seconds: Floats
    agent: Ints
    state: Ints
    clip: Ints
    """As in `Playing`."""

    def of(self, agents: Ints) -> "Changes":
        """Those of some agents, which are given in order and are numbered anew."""
        own = np.isin(self.agent, agents)
        numbers = agents.searchsorted(self.agent[own])
        return Changes(self.seconds[own], numbers, self.state[own], self.clip[own])
