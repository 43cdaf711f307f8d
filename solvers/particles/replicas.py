"""Simulates a long track from many of its frames at once, with replicas of one system.

A small system spends its time in numpy's cost per call, which replicas share. Only the first
starts from the true state. But damping makes a chain forget how it started, so each replica runs on
into the frames of the next until the two agree, and fades into it there. If they never agree it
takes the other's place. So at worst the result is that of one replica alone.

A replica's states do not depend on which others are computed with it. They are kept in a `Memo`,
and after an edit only those that have passed through changed frames are computed again.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from math import inf, sqrt

import numpy as np

from ...messages import Message
from ..math.arrays import Floats, smoothstep
from ..math.columns import norm
from ..memo import Memo, digest
from ..progress import Progress, Task
from .animated_input import AnimatedInput
from .simulation import REAL, ParticleSimulation, ParticleSystem, about_pins, substep_counts

SHORTEST_SPLIT, FEWEST = 10, 4
"""The seconds of a track, and the number of replicas, below which one replica is as quick."""
TOLERANCE, TOLERANCE_PER_METRE = 0.005, 0.03
"""How far apart a particle may be in two replicas that agree: in metres, and for each metre from
its pin."""
LEAST_TOLERANCE, TOLERANCE_SECONDS, SPEED_HALF_LIFE = 0.0005, 0.1, 0.5
"""A fade would show in a slow particle. So the tolerance is also no more than the least, and what
the particle has lately moved in those seconds."""
AGREEMENT = 1 / 3
"""For how many seconds two replicas must agree. The fade between them takes those same frames."""
USUAL_OVERLAP, LONGEST_OVERLAP = 2.2, 8
"""The seconds that replicas take to agree. After the longest, only the earliest one moves."""
PARTICLES_PER_CALL = 500
"""The number of particles whose arithmetic takes as long as the calls to numpy do."""


@dataclass(eq=False)
class _Replica:
    frame: int
    state: Floats
    """(2, 3, n): the positions and velocities on that frame."""
    history: bytes
    """A hash of the inputs on all of its frames so far."""
    steps: int = 0
    speed: Floats | float = 0
    """(n,): each particle's recent top speed relative to its goal."""
    agreed: list[Floats] = field(default_factory=list)
    """The later replica's positions on the last frames, as far back as the two have agreed."""


def simulate(
    replicated: Callable[[int], ParticleSystem],
    memo: Memo,
    track: AnimatedInput,
    fps: float,
    damped_frames: int,
) -> Task[Floats]:
    """Like `simulation.simulate`, for a system without mesh colliders.

    `replicated` builds the system with a number of replicas, and `memo` is for that system alone.
    """
    system = replicated(1)
    track, origin = about_pins(system, track)
    stepper = _Stepper(replicated, memo, track, origin, fps, damped_frames)
    starts = _starts(len(track), len(system.weight), fps)
    running = [stepper.started(frame) for frame in starts if frame < len(track) - 1]
    output = _Output(system, track.goal, fps)
    patience = starts.step + LONGEST_OVERLAP * fps
    while running:
        moved = stepper.advance(_free(running, patience, output.fade_frames) or running[:1])
        ended = [each for each in moved if not output.add(each)]
        running = [each for each in running if each not in ended]
        if running[1:] and running[0].frame == running[1].frame:
            running[0].agreed.clear()
            del running[1]
        yield Progress(
            Message("Simulating"), running[0].frame if running else len(track), len(track)
        )
    return output.positions + origin[..., None]


def _free(running: Sequence[_Replica], patience: float, fade_frames: int) -> list[_Replica]:
    """The replicas that have taken fewer steps than `patience`, and may take one in any order.

    Each stays behind the frames that the next one may still fade, so the order changes no result.
    """
    limits = [*(each.frame - fade_frames for each in running[1:]), inf]
    return [
        each
        for each, limit in zip(running, limits, strict=True)
        if each.steps < patience and each.frame < limit
    ]


def _starts(frames: int, particles: int, fps: float) -> range:
    """The replicas' first frames. More of them take fewer steps, but repeat more frames."""
    spacing = round(sqrt(frames * USUAL_OVERLAP * fps * max(particles / PARTICLES_PER_CALL, 0.05)))
    is_split = frames >= max(SHORTEST_SPLIT * fps, FEWEST * spacing)
    return range(0, frames - spacing // 2, spacing) if is_split else range(0, 1, frames)


class _Output:
    """The positions (frames, 3, n). Each replica writes over those of the later ones."""

    def __init__(self, system: ParticleSystem, goal: Floats, fps: float) -> None:
        self.positions = goal.astype(REAL, order="C")
        self._goal_moves = np.diff(self.positions, axis=0, prepend=self.positions[:1])
        self._fps, self._decay = fps, 0.5 ** (1 / (SPEED_HALF_LIFE * fps))
        self._is_simulated = np.zeros(len(goal), bool)
        reach = norm(goal[0] - goal[0][:, system.anchors])
        self._tolerance = TOLERANCE + TOLERANCE_PER_METRE * reach
        self.fade_frames = count = max(round(AGREEMENT * fps), 2)
        self._fade = smoothstep(0, count + 1, np.arange(1.0, count + 1))[:, None, None]

    def add(self, replica: _Replica) -> bool:
        """Write the replica's frame. Returns whether it must go on."""
        frame, own, later = replica.frame, replica.state[0], self.positions[replica.frame].copy()
        move = own - self.positions[frame - 1] - self._goal_moves[frame]
        replica.speed = np.maximum(replica.speed * self._decay, norm(move) * self._fps)
        tolerance = np.minimum(self._tolerance, LEAST_TOLERANCE + TOLERANCE_SECONDS * replica.speed)
        if self._is_simulated[frame] and (norm(own - later) < tolerance).all():
            replica.agreed.append(later)
        else:
            replica.agreed.clear()
        self.positions[frame], self._is_simulated[frame] = own, True
        if len(replica.agreed) < self.fade_frames:
            return frame < len(self.positions) - 1
        faded = self.positions[frame + 1 - self.fade_frames : frame + 1]
        faded += (np.array(replica.agreed) - faded) * self._fade
        return False


class _Stepper:
    """Takes replicas to their next frames: from the memo, or else by simulating them together."""

    def __init__(
        self,
        replicated: Callable[[int], ParticleSystem],
        memo: Memo,
        track: AnimatedInput,
        origin: Floats,
        fps: float,
        damped_frames: int,
    ) -> None:
        self._track, self._memo = track, memo.given(fps, damped_frames)
        self._origin_moves = np.diff(origin, axis=0, prepend=origin[:1])
        self._damped_frames = damped_frames
        self._substeps = substep_counts(replicated(1), track, fps)
        self._digests = [digest(*each) for each in zip(track.rows(), origin.tolist(), strict=True)]
        shape = track.goal[0].astype(REAL)
        self._simulation = cache(
            lambda count: ParticleSimulation(replicated(count), np.tile(shape, count), fps)
        )

    def started(self, frame: int) -> _Replica:
        """A replica in the animated pose of that frame."""
        goal = self._track.goal[frame]
        return _Replica(
            frame, np.array([goal, 0 * goal], REAL), digest(frame, self._digests[frame])
        )

    def advance(self, replicas: Sequence[_Replica]) -> Sequence[_Replica]:
        """Move the replicas whose next state is in the memo or, if there are none, all of them.

        So after an edit, all that pass through it get there first, and are simulated together.
        Returns those that have moved.
        """
        steps = [(each, digest(each.history, self._digests[each.frame + 1])) for each in replicas]
        found = [(each, history, self._memo.get(history)) for each, history in steps]
        moves = [move for move in found if move[2] is not None] or found
        unknown = defaultdict(list)
        for each, history, state in moves:
            each.frame, each.steps, each.history = each.frame + 1, each.steps + 1, history
            if state is None:
                unknown[self._substeps[each.frame], each.steps == 1].append(each)
            else:
                each.state = state
        for (substeps, are_new), alike in unknown.items():
            self._simulate(alike, substeps, are_new)
        return [each for each, _, _ in moves]

    def _simulate(self, replicas: Sequence[_Replica], substeps: int, are_new: bool) -> None:
        simulation, frames = self._simulation(len(replicas)), [each.frame for each in replicas]
        points, simulation.has_started = simulation.points, not are_new
        points.position, points.velocity = np.concatenate([each.state for each in replicas], 2)
        simulation.advance(self._track, np.array(frames), substeps, self._origin_moves[frames])
        states = np.array([points.position, points.velocity, simulation.goal_velocity])
        states = states.reshape(3, 3, len(replicas), -1)
        for number, each in enumerate(replicas):
            rows = (0, 2) if each.frame <= self._damped_frames else (0, 1)
            each.state = states[:, :, number].take(rows, 0)
            self._memo.keep(each.state, each.history)
