"""Lays the fallen along the slope, and tips over those that have no clip to fall with."""

from math import pi
from typing import TYPE_CHECKING

import numpy as np

from ...math import rotations
from ...math.arrays import Floats, Ints, X, Y, smoothstep
from ...math.columns import dot, gather, magnitude
from ..agents import to_the_right
from .chart import ANY

if TYPE_CHECKING:
    from .machine import StateMachine

_STRAIGHTEN = 0.8
"""What is left after a step of the tilt of one that has got up."""


def tilt(bank: Floats, dive: Floats) -> Floats:
    """The rotations (..., 3, 3) of bodies that face -Y, by those angles."""
    return rotations.about(X, dive) @ rotations.about(-Y, bank)


class Tipping:
    """For one flock that has a state in which agents lie."""

    def __init__(self, machine: "StateMachine") -> None:
        self._machine, self._agents = machine, machine.agents
        sources = (rule.source for rule in machine.chart.rules if rule.source != ANY)
        self._may_rise = any(machine.lies[source] for source in sources)
        self._at_rest = np.zeros((4, len(self._agents)), np.float32)
        """Each one's bank, dive, change of yaw and lift, once it lies."""
        self._planned = np.full(len(self._agents), -np.inf, np.float32)
        """When it entered the state that those are for."""
        self._yaw, self._turned = np.zeros((2, len(self._agents)), np.float32)
        """Its yaw then, and how far it has turned since."""

    def ends(self, who: Ints) -> Floats:
        """(2 ends, 2, n): where those agents are to lie."""
        machine, ahead = self._machine, self._ahead(who)
        lying = (machine.clip("lying", who).T * machine.size[who]).reshape(2, 2, 1, -1)
        x, y = lying.swapaxes(0, 1)
        return gather(self._agents.position, who) - x * to_the_right(ahead) - y * ahead

    def _ahead(self, who: Ints) -> Floats:
        """The way that they faced before they fell."""
        yaw = self._agents.yaw[who] - self._turned[who]
        return np.array([np.sin(yaw), -np.cos(yaw)])

    def step(self) -> None:
        machine, agents = self._machine, self._agents
        who, heights = machine.among(machine.lies), agents.flock.land.heights
        if self._may_rise:
            self._straighten()
        if not heights:  # One that has come to rest stays as it is.
            who = who[machine.entered[who] > machine.now - 1.5]
        if not len(who):
            return
        if len(new := who[self._planned[who] != machine.entered[who]]):
            self._plan(new)
        falling = np.minimum(machine.clip("seconds", who), 1)
        done = smoothstep(0, 1, (machine.now - machine.entered[who]) / falling)
        bank, dive, turn, lift = gather(self._at_rest, who)
        agents.bank[who], agents.dive[who] = bank * done, dive * done
        self._turned[who], agents.spin[who] = turn * done, 0
        agents.yaw[who] = agents.wanted_yaw[who] = self._yaw[who] + turn * done
        ground = agents.flock.position[who, 2]
        if heights:
            ground = heights.at(gather(agents.position, who))
        agents.height[who] = ground + lift * np.sin(done * pi / 2)

    def _plan(self, who: Ints) -> None:
        machine, agents = self._machine, self._agents
        self._planned[who], self._turned[who] = machine.entered[who], 0
        self._yaw[who] = agents.yaw[who]
        bank, dive, lift = machine.clip("tipped", who).T
        turn, lift = 0 * bank, lift * machine.size[who]
        if heights := agents.flock.land.heights:
            place, ahead = gather(agents.position, who), self._ahead(who)
            slope = heights.with_slope((place + self.ends(who).mean(0)) / 2)[1]
            bank, dive, turn = _on_a_slope(
                bank, dive, dot(slope, to_the_right(ahead)), dot(slope, ahead)
            )
            lift *= np.hypot(1, magnitude(slope))
        self._at_rest[:, who] = bank, dive, turn, lift

    def _straighten(self) -> None:
        """Bring those that have got up back onto their feet."""
        agents, lies = self._agents, self._machine.where(self._machine.lies)
        left = np.where(lies, 1, _STRAIGHTEN)
        agents.bank *= left
        self._turned *= lies
        if not agents.flock.lean:
            agents.dive *= left
        if not agents.flock.land.heights:
            agents.height += (agents.flock.position[:, 2] - agents.height) * (1 - left)


def _on_a_slope(
    bank: Floats, dive: Floats, right: Floats, ahead: Floats
) -> tuple[Floats, Floats, Floats]:
    """The bank, dive and change of yaw of tipped bodies, on ground that rises so on those sides."""
    ground = tilt(-np.arctan(right / np.hypot(1, ahead)), -np.arctan(ahead))
    whole = ground @ tilt(bank, dive)
    x, y, z = whole[:, 2].T
    # One that lies on its back or face dives past the level, and does not roll half round.
    side = np.where((z < 0) & (np.abs(bank) < pi / 4), -1, 1)
    bank, dive = np.arctan2(side * x, side * z), np.arctan2(y, side * np.hypot(x, z))
    turn = whole @ rotations.inverse(tilt(bank, dive))
    return bank, dive, np.arctan2(turn[:, 1, 0], turn[:, 0, 0])
