"""Keeps one flock's agents in their states, and moves them on by the rules."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...math.arrays import Bools, Floats, Ints
from ...math.columns import gather
from ..agents import Agents
from ..model import Paths
from .chart import ANY, GAIT, Changes, StateClip, StateRule, fade_of
from .conditions import CONDITIONS
from .movements import MOVEMENTS

if TYPE_CHECKING:
    from .behaviour import Behaviour

_STOPPING = 0.35
"""Seconds before a state that stands at which an agent begins to stop for it."""


class StateMachine:
    def __init__(self, agents: Agents, behaviour: "Behaviour") -> None:
        self.agents, self.behaviour, self.chart = agents, behaviour, agents.flock.chart
        chart, count = self.chart, len(agents)
        self.movements = [MOVEMENTS[state.movement] for state in chart.states]
        self.travels = np.array([each.travels for each in self.movements])
        self.lies = np.array([each.lies for each in self.movements])
        self.is_fixed = np.array([each.is_fixed for each in self.movements])
        self.charges = np.array([state.movement == "CHARGE" for state in chart.states])
        self.state = np.zeros(count, np.intp)
        self._counts = np.bincount(self.state, minlength=len(chart.states))
        self.occupied = [0]
        """The states that have any agents."""
        self._by_agent: dict[Any, NDArray[Any]] = {}
        """The answers of `where` since an agent last changed its state."""
        self.entered, self.ends, self.lands = np.zeros((3, count), np.float32)
        """When each agent entered its state, when its clip is over, and when its blow lands."""
        self.size = np.broadcast_to(chart.size, count)
        self.random = np.random.default_rng([chart.seed, chart.side, 2])
        self.before = -np.inf
        """The time of the last update."""

        self._character = np.broadcast_to(chart.character, count)
        by_character = chart.clips or [[[StateClip()]] * len(chart.states)]
        self._choices = np.array([[len(own) for own in each] for each in by_character])
        self._first = self._choices.cumsum().reshape(self._choices.shape) - self._choices
        flat = [clip for each in by_character for own in each for clip in own]
        self._clips = dict(
            zip(StateClip._fields, map(np.array, zip(*flat, strict=True)), strict=True)
        )
        self._clip = np.zeros(count, int)
        self._plays_once = np.zeros(count, bool)
        self._was_met = np.zeros((len(chart.rules), count), bool)
        self._due = np.full(self._was_met.shape, np.inf, np.float32)
        self._next_due = np.inf
        """No rule is due before this time."""
        self._destinations = np.array([rule.destination for rule in chart.rules], int)
        self._sources = np.array(list(map(self._sources_of, chart.rules)), bool)
        self._sources = self._sources.reshape(-1, len(chart.states))
        self._applies = np.zeros_like(self._was_met)
        """(rules, agents): whether the agent is in a state from which the rule leads."""
        self._changes: list[Changes] = []
        self._enter(np.arange(count), self.state.copy())
        self._across = self._order_across()

    def _sources_of(self, rule: StateRule) -> Bools:
        states = np.arange(len(self.chart.states))
        return (
            ~self.lies & (states != rule.destination)
            if rule.source == ANY
            else states == rule.source
        )

    def _order_across(self) -> Floats:
        """From 0 to 1: each agent's place round what the crowd faces, or else along its X axis."""
        agents, target = self.agents, self.chart.states[0].target
        if target is None:
            place = agents.flock.position @ agents.flock.axes[0]
        else:
            x, y = agents.position[:2] - target[0, :2, None]
            angles = np.sort(place := np.arctan2(y, x))
            widest_gap = np.diff(angles, prepend=angles[-1] - 2 * np.pi).argmax()
            place = (place - angles[widest_gap]) % (2 * np.pi)
        return (place - place.min()) / (np.ptp(place) or 1)

    @property
    def now(self) -> float:
        return self.agents.population.seconds

    def where(self, by_state: Any) -> Any:
        """For each agent, its state's value; or just one value, if that holds for all."""
        values = np.asarray(by_state)
        if len({by_state[state] for state in self.occupied}) == 1:
            return values[self.occupied[0]]
        if (key := (values.dtype, values.tobytes())) not in self._by_agent:
            self._by_agent[key] = gather(values, self.state)
        return self._by_agent[key]

    def has_any(self, by_state: Any) -> bool:
        """Whether an agent is in one of the states that are marked."""
        return any(by_state[state] for state in self.occupied)

    def among(self, by_state: Any) -> Ints:
        """The agents of the states that are marked."""
        if not self.has_any(by_state):
            return np.zeros(0, int)
        is_marked = self.where(by_state)
        return is_marked.nonzero()[0] if is_marked.ndim else np.arange(len(self.state))

    def heeds(self, rule: str) -> Any:
        """Whether each agent, or all alike, heed a steering rule."""
        return self.where([rule in each.heeds for each in self.movements])

    def clip(self, field: str, who: Ints) -> NDArray[Any]:
        """That field of the `StateClip` that each of those agents plays."""
        return self._clips[field][self._clip[who]]

    def reach(self) -> Floats:
        """The distance at which each agent's blows land, on average; 0 if it has none."""
        striking = [number for number, state in enumerate(self.chart.states) if state.strikes]
        reaches = [
            np.mean([clip.reach for number in striking for clip in own[number]] or 0)
            for own in self.chart.clips
        ]
        return np.append(reaches, 0)[self._character] * self.size

    def update(self, looks: bool) -> None:
        """Apply the rules. Slow conditions are tested only when the agents look round."""
        for number, rule in enumerate(self.chart.rules):
            condition = CONDITIONS[rule.condition]
            if (looks or not condition.is_slow) and self.has_any(self._sources[number]):
                self._schedule(number, rule)
        self.before = now = self.now
        if self._next_due <= now + 1e-4:
            first = self._due.min(0)
            if len(who := np.flatnonzero(first <= now + 1e-4)):
                self._enter(who, self._destinations[gather(self._due, who).argmin(0)])
                first[who] = np.inf
            self._next_due = float(first.min())
        if len(who := np.flatnonzero(self._plays_once & (self.ends <= now))):
            self._plays_once[who] = False
            self._record(who, np.full(len(who), GAIT))

    def _schedule(self, number: int, rule: StateRule) -> None:
        """Give each agent one chance to respond whenever the condition comes true for it."""
        condition, due = CONDITIONS[rule.condition], self._due[number]
        is_met = condition.test(self, rule)
        if is_met is not False:
            is_met = self._applies[number] & is_met
            if len(who := (is_met > self._was_met[number]).nonzero()[0]):
                who = who[self.random.random(len(who)) < rule.chance]
                late = rule.delay * self.random.random(len(who)) + rule.wave * self._across[who]
                due[who] = np.minimum(due[who], self.now + late)
                self._next_due = self.now
        if condition.lapses:
            due[self._was_met[number] > is_met] = np.inf
        self._was_met[number] = is_met

    def _enter(self, who: Ints, state: Ints) -> None:
        states, character, now = self.chart.states, self._character[who], self.now
        self._counts -= np.bincount(self.state[who], minlength=len(states))
        self._counts += np.bincount(state, minlength=len(states))
        self.state[who], self.entered[who] = state, now
        self.occupied = self._counts.nonzero()[0].tolist()
        self._was_met[:, who], self._due[:, who] = False, np.inf
        self._by_agent.clear()
        self._applies[:, who] = gather(self._sources, state)
        picks = self.random.integers(self._choices[character, state])
        self._clip[who] = self._first[character, state] + picks

        self._plays_once[who] = once = np.array([each.playback == "ONCE" for each in states])[state]
        seconds, strikes = self.clip("seconds", who), np.array([each.strikes for each in states])
        self.ends[who] = now + seconds - once * fade_of(seconds)
        self.lands[who] = np.where(strikes[state], now + self.clip("impact", who), np.inf)
        self._record(who, self.clip("number", who))

    def _record(self, who: Ints, clips: Ints) -> None:
        self._changes.append(Changes(np.full(len(who), self.now), who, self.state[who], clips))

    def paths(self, states: Floats) -> Paths:
        """From the flock's `states` on every frame."""
        changes = Changes(*map(np.concatenate, zip(*self._changes, strict=True)))
        tips = self.lies[changes.state] & (changes.clip == GAIT)
        if not tips.any():
            return Paths(states, changes)
        clips = self._first[self._character[changes.agent], changes.state]
        phases = np.where(tips, self._clips["resting"][clips], np.nan)
        resting = np.empty((len(states), len(self.agents)), np.float32)
        times = np.arange(len(states)) / self.agents.population.fps
        ends = changes.seconds.searchsorted(times + 1e-6, "right").tolist()
        for frame, due in enumerate(map(slice, [0, *ends], ends)):
            resting[frame] = resting[frame - 1]
            resting[frame, changes.agent[due]] = phases[due]
        return Paths(states, changes, resting)

    def pace(self) -> Floats:
        """The factor on each agent's speed: its state's, or 0 if it is about to stand."""
        speeds = np.array([state.speed for state in self.chart.states], np.float32)
        is_stopping = (self._due[~self.travels[self._destinations]] < self.now + _STOPPING).any(0)
        return self.where(speeds * self.travels) * ~is_stopping
