"""Finds each agent's pose and footing on every frame.

Crowds of the same characters that are made together share one table of poses.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object, Scene

from ...properties.crowd import CrowdSettings
from ...solvers.crowd import clip_state, footing, pose_table, short_strides
from ...solvers.crowd.deformation import Deformation
from ...solvers.crowd.model import Paths
from ...solvers.crowd.pose_clips import Playing
from ...solvers.crowd.variation import Variation
from ...solvers.crowd.walkers import Footing, Walkers
from ...solvers.math.arrays import Floats, Ints
from ...solvers.progress import Task
from . import agent_mesh, pose_instances
from .agent_model import AgentModel
from .character_poses import CrowdCharacter
from .environment import Environment


class MovingAgents(NamedTuple):
    """A crowd's agents, and where they go."""

    crowd: Object
    environment: Environment
    characters: list[CrowdCharacter]
    who: Ints
    """Each agent's index in `characters`."""
    variation: Variation
    scale: Floats
    """(agents, 3). X is negative in a mirrored crowd."""
    paths: Paths
    terrain: footing.Terrain | None
    """What the feet are to be fitted to."""
    deformation: Deformation | None


@dataclass
class Table:
    """Each character has a row for its stand-in, and then one for each of its poses."""

    scene: Scene
    name: str
    is_tinted: bool
    models: list[AgentModel]
    has_footing: bool = False

    @property
    def rows(self) -> int:
        return sum(1 + len(each.playing.phase) for each in self.models)

    @cached_property
    def obj(self) -> Object:
        """It is added to the file when it is first asked for."""
        poses = [each.poses(self.scene, self.is_tinted, self.has_footing) for each in self.models]
        recipes = [np.pad(np.column_stack(each.playing), ((1, 0), (0, 0))) for each in self.models]
        return pose_instances.pose_table(self.name, poses, np.vstack(recipes))


class AgentPoses:
    """Of one crowd. `rows` (frames, agents) and `stand_ins` (agents,) are rows of `table`."""

    def __init__(self, moving: MovingAgents, table: Table) -> None:
        self.table, shape = table, moving.paths.travelled.shape
        self.rows, self.stand_ins = np.empty(shape, np.float32), np.empty(shape[1], int)
        self.footing = Footing(np.zeros(shape, np.complex64)) if moving.terrain else None

    @cached_property
    def footing_values(self) -> dict[str, Ints]:
        return agent_mesh.footing_values(self.footing)


def find(scene: Scene, crowds: Sequence[MovingAgents]) -> Task[dict[Object, AgentPoses]]:
    """By crowd. It adds nothing to the file."""
    alike: dict[Any, list[MovingAgents]] = defaultdict(list)
    for moving in crowds:
        is_tinted = bool(CrowdSettings.of(moving.crowd).colour_variety)
        alike[is_tinted, *map(id, moving.characters)].append(moving)
    found: dict[Object, AgentPoses] = {}
    for (is_tinted, *_), own in alike.items():
        table = Table(scene, f"{own[0].crowd.name} Poses", is_tinted, [])
        found |= {moving.crowd: AgentPoses(moving, table) for moving in own}
        for number in range(len(own[0].characters)):
            if parts := [_Part(each, number) for each in own if number in each.who]:
                yield from _add(table, parts, found)
        table.has_footing = any(found[moving.crowd].footing_values for moving in own)
    return found


class _Part:
    """The agents of one character in one crowd."""

    def __init__(self, moving: MovingAgents, number: int) -> None:
        self.moving, self.character = moving, moving.characters[number]
        self.agents = np.flatnonzero(moving.who == number)
        self.paths, self.fps = moving.paths.of(self.agents), moving.environment.frame_range.fps
        self.scale = moving.scale[self.agents] * moving.environment.scale
        self.strides: Floats = np.ones((len(self.paths.states), 1), np.float32)
        if moving.terrain and self.character.landmarks.joints:
            self.strides = moving.terrain.strides(self.paths, self.fps)

    def playing(self) -> Playing:
        players = self.moving.environment.players(
            self.moving.variation, self.agents, self.scale[:, 1]
        )
        paths = self.paths.with_strides(self.strides)
        return clip_state.play(self.character.clip_set, players, paths, self.fps)


def _tabulate(parts: Sequence[_Part]) -> tuple[AgentModel, Ints]:
    """The character with its distinct poses, and which each agent has on each frame."""
    who, played = parts[0].character, Playing.side_by_side([each.playing() for each in parts])
    flies = CrowdSettings.of(parts[0].moving.crowd).mode == "AIR"

    def within(most: int) -> tuple[AgentModel, Ints]:
        distinct, numbers = pose_table.tabulate(who.clip_set, played, most)
        model = AgentModel(who, distinct, flies)
        feet = model.feet if any(each.strides.min() < 1 for each in parts) else None
        if feet is None or feet.joints is None:
            return model, numbers
        travelled = np.hstack([each.paths.travelled for each in parts])
        wanted = np.hstack([np.broadcast_to(p.strides, p.paths.travelled.shape) for p in parts])
        lead = np.diff(feet.joints[:, :, 2, 1])[:, 0].take(numbers)
        if not (chosen := short_strides.choose(wanted, lead, travelled)).any():
            return model, numbers
        rows, shares, numbers = short_strides.tabulate(numbers, chosen)
        return AgentModel(who, distinct.at(rows), flies, shares), numbers

    model, numbers = within(who.most_poses)
    if model.strides is not None and len(model.strides) > who.most_poses:
        return within(who.most_poses**2 // len(model.strides))
    return model, numbers


def _add(table: Table, parts: Sequence[_Part], found: dict[Object, AgentPoses]) -> Task[None]:
    """Add one character's poses to the table, and fill in its agents' rows and footing."""
    first, (model, numbers) = table.rows, _tabulate(parts)
    table.models.append(model)
    ends = np.cumsum([len(each.agents) for each in parts])
    for part, own in zip(parts, np.hsplit(numbers, ends[:-1]), strict=True):
        poses, terrain = found[part.moving.crowd], part.moving.terrain
        columns = part.agents if len(part.agents) < len(poses.stand_ins) else slice(None)
        poses.stand_ins[columns], poses.rows[:, columns] = first, own + first + 1
        if terrain and poses.footing and (feet := model.feet):
            strides = part.strides if model.strides is None else part.strides / model.strides[own]
            walkers = Walkers(part.paths, own, part.scale, np.broadcast_to(strides, own.shape))
            deformation = part.moving.deformation and part.moving.deformation.of(part.agents)
            fitted = yield from footing.fit(terrain, walkers, feet, part.fps, deformation)
            poses.footing.put(columns, fitted)
