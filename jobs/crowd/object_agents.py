"""A crowd of existing objects. They start where they stand, and the bake keys their actions."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object, Scene

from ...bridge.animation import object_motion, pose, snapshot
from ...bridge.animation.temp_scene import TempScene, sample_frames
from ...bridge.data import actions, buffers, objects
from ...bridge.user_edits import action_hash
from ...errors import SakugaError, check_size
from ...messages import Message, quoted
from ...properties.crowd import CrowdSettings
from ...solvers.crowd import clip_state
from ...solvers.crowd.model import Flock, Paths, yaw_of
from ...solvers.crowd.pose_clips import ClipSet, Playing
from ...solvers.crowd.states.chart import Chart
from ...solvers.crowd.variation import Variation
from ...solvers.frames import FrameRange
from ...solvers.math import rotations
from ...solvers.math.arrays import Floats, Z, inverted, mean_scale, transformed, turned
from ...solvers.progress import Task
from ..results.action_result import ActionResult
from . import character_poses, clips, environment, layout, state_chart
from .member_sizes import member_sizes
from .surroundings import TARGETS, Surroundings

MAX_KEYS = 30_000_000


class _Start(NamedTuple):
    """An agent's transform, and the matrices from world space to its location and rotation."""

    world: Floats
    location: Floats
    rotation: Floats
    to_location: Floats
    to_rotation: Floats


class _RigGroup(NamedTuple):
    """Identical rigs with the same clips, which are therefore sampled only once."""

    clip_set: ClipSet
    bones: clips.BoneKeys
    scale: float
    """The scale of the rig that was sampled."""
    agents: list[int]


class ObjectAgents:
    """Reads and writes one such crowd, with the same methods as `InstancedAgents`."""

    warning: Message | None = None
    is_scattered = False
    widths = 1.0

    def __init__(self, scene: Scene, obj: Object) -> None:
        self.obj, self._scene, self._settings = obj, scene, CrowdSettings.of(obj)
        self.roles = [
            role for role in self._settings.cast if role.object and objects.in_a_scene(role.object)
        ]

    def check_cast(self) -> None:
        if not self.roles:
            raise SakugaError(
                "The agents of '{}' have been deleted: make a new crowd", self.obj.name
            )

    def check(self, _: FrameRange) -> None:
        objects.check_local(self.obj)
        self.check_cast()
        state_chart.check(self.obj)
        members = {role.object for role in self.roles}
        for name in TARGETS:
            if (target := getattr(self._settings, name)) in members:
                raise SakugaError(
                    "'{}' is both the {} and an agent of '{}': remove it from the crowd",
                    target.name,
                    Message(name),
                    self.obj.name,
                )
        self._results = [ActionResult(role.object, clips.JOB) for role in self.roles]

    def prepare(self, frame_range: FrameRange, _: character_poses.Sampled) -> Task[Flock]:
        self._starts = yield from self._read_starts(frame_range.start)
        position = np.array([start.world[:3, 3] for start in self._starts])
        facing = [
            character_poses.forward(role.object, role.facing, start.world)
            for role, start in zip(self.roles, self._starts, strict=True)
        ]
        parents = {role.object.parent for role in self.roles}
        parent = parents.pop() if len(parents) == 1 else None
        around = yield from Surroundings.of(
            self._scene, self.obj, frame_range, parent, frame_range.start
        )
        sizes = member_sizes(
            self._scene, [role.object for role in self.roles], self._settings.mode == "AIR"
        )
        self._environment = yield from environment.read(around, position, len(sizes), sizes)
        layout.check_free(self._environment, position)
        self._groups = yield from self._read_clips(frame_range)
        self._variation = Variation.of(self._settings.seed, np.arange(len(position)))
        chart = yield from self._chart()
        self._yaw = yaw_of(np.array(facing))
        walking_speed = self._groups[0].clip_set.walk.speed if self._groups else 0
        return self._environment.flock(
            position, self._yaw, sizes, self._variation, walking_speed, chart
        )

    def _chart(self) -> Task[Chart]:
        characters = [state_chart.Character(self.roles[0])]  # For those that have no clips.
        who, size = np.zeros(len(self.roles), int), np.ones(len(self.roles))
        for group in self._groups:
            who[group.agents], size[group.agents] = len(characters), self._sizes(group)
            characters.append(state_chart.Character(self.roles[group.agents[0]], group.clip_set))
        self.warning = state_chart.unplayed(self.obj, characters)
        return state_chart.read(self._environment, characters, who, size)

    def _read_starts(self, frame: int) -> Task[list[_Start]]:
        """The agents' transforms on that frame, without any earlier bake."""

        def setup(temp_scene: TempScene) -> Callable[[int], list[_Start]]:
            temp_copies = [temp_scene.add_copy(result.obj) for result in self._results]
            for result, temp_copy in zip(self._results, temp_copies, strict=True):
                result.rewind(temp_copy)
            return lambda _: [
                _start(result.obj.name, temp_scene.evaluated(temp_copy))
                for result, temp_copy in zip(self._results, temp_copies, strict=True)
            ]

        return (yield from sample_frames(self._scene, [frame], "Reading objects", setup))[0]

    def _read_clips(self, frame_range: FrameRange) -> Task[list[_RigGroup]]:
        groups: dict[str, _RigGroup] = {}
        flies, count = self._settings.mode == "AIR", 0
        hashes: dict[Any, str] = {}
        for agent, role in enumerate(self.roles):
            rig, actions = role.object, clips.of(role)
            if rig.type != "ARMATURE" or not actions or not rig.data.bones:
                continue
            # Duplicating a rig copies its armature and its action, so they are told by content.
            hashes |= {
                each: action_hash.fingerprint(each)
                for each, _ in actions.values()
                if each not in hashes
            }
            rest = buffers.read(rig.data.bones, "head_local", 3)
            own = [(part, hashes[each.action]) for part, each in actions.items()]
            uses = [[hashes[clip.action] for clip in each] for each in clips.by_state(role)]
            kind = buffers.fingerprint([rest, rig.data.bones.keys(), role.facing, own, uses])
            if kind not in groups:
                read = yield from character_poses.sample(
                    self._scene, rig, actions, role.facing, flies
                )
                bones = clips.BoneKeys(rig, actions, read.clip_set)
                scale = float(mean_scale(self._starts[agent].world))
                groups[kind] = _RigGroup(read.clip_set, bones, scale, [])
            groups[kind].agents.append(agent)
            count += groups[kind].bones.width * len(frame_range)
        remedy = Message("shorten the range, or use Add Crowd for instances")
        check_size(quoted(self.obj.name), count, MAX_KEYS, "keys", remedy)
        return list(groups.values())

    def paths_to_store(self, paths: Paths) -> Task[Paths]:
        """The simulated paths on the terrain, less the motion that the members' parents add."""
        frame_range = self._environment.frame_range
        parents = [role.object.parent for role in self.roles]
        radius = CrowdSettings.of(self.obj).radius * self._environment.scale
        yield from self._environment.surroundings.stand_on_terrain(paths, radius)
        for parent in set(parents):
            motion = yield from object_motion.rigid_motion(
                self._scene, parent, frame_range.frames, frame_range.start
            )
            if motion is not None:
                own = np.flatnonzero([each == parent for each in parents])
                paths.states[..., own] = paths.of(own).moved(inverted(motion)).states
        return paths

    def write(self, paths: Paths, frame_range: FrameRange) -> None:
        played = {}
        for group in self._groups:
            own = self._play(group, paths)
            for column, agent in enumerate(group.agents):
                played[agent] = group, own.at(np.s_[:, column])
        for agent, result in enumerate(self._results):
            bones, surge = [], np.zeros(3)
            if agent in played:
                group, own = played[agent]
                bones = group.bones.channels(result.obj, own)
                size = mean_scale(self._starts[agent].world) / group.scale
                surge = size * group.clip_set.surges(own)
            result.write(
                "Crowd", frame_range.all, self._travel(agent, paths, surge) + bones, frame_range
            )

    def _play(self, group: _RigGroup, paths: Paths) -> Playing:
        own, here = np.array(group.agents), self._environment
        players = here.players(self._variation, own, self._sizes(group))
        return clip_state.play(group.clip_set, players, paths.of(own), here.frame_range.fps)

    def _sizes(self, group: _RigGroup) -> Floats:
        """The size of each of its agents, against the one that was sampled."""
        worlds = np.array([self._starts[agent].world for agent in group.agents])
        return mean_scale(worlds) / group.scale

    def _travel(self, agent: int, paths: Paths, surge: Floats) -> list[actions.Channel]:
        obj, start = self.roles[agent].object, self._starts[agent]
        attitude = paths.turns(agent)
        travel = paths.position[:, agent] + turned(attitude, surge)
        travel -= travel[0]
        if self._environment.land.heights:
            travel[:, 2] += paths.position[0, agent, 2] - self._sole(obj, start.world)
        turns = attitude @ rotations.about(Z, -float(self._yaw[agent]))
        own = start.to_rotation @ turns @ np.linalg.inv(start.to_rotation) @ start.rotation
        return [
            actions.channel(obj, "location", start.location + turned(start.to_location, travel)),
            actions.rotation_channel(obj, rotations.orthonormal(own)),
        ]

    def _sole(self, obj: Object, world: Floats) -> float:
        """The height of what the object stands on: a mesh's lowest corner, or else its origin."""
        if obj.type != "MESH":
            return float(world[2, 3])
        box = snapshot.box(self._scene, obj, self._environment.frame_range.start)
        return float(transformed(world, box)[:, 2].min())

    def clear(self) -> list[str]:
        """Remove the bake. Returns the names of the objects whose keys were edited, and stay."""
        objects.check_local(self.obj)
        results = [ActionResult(role.object, clips.JOB) for role in self.roles]
        return [each.obj.name for each in results if not each.clear() and self._settings.is_baked]

    def places(self, frame_range: FrameRange) -> Task[Floats]:
        """(frames, agents, 3): where the agents are shown, in the world."""
        members = [role.object for role in self.roles]
        return (yield from pose.sample_objects(self._scene, members, frame_range.frames))[
            ..., :3, 3
        ]


def _start(name: str, evaluated: Object) -> _Start:
    world = pose.checked(name, evaluated.matrix_world)
    basis = buffers.matrix(evaluated.matrix_basis)
    rotation = pose.own_rotation(evaluated)
    scale = np.array(evaluated.scale) * evaluated.delta_scale
    from_world = np.linalg.inv(world[:3, :3])
    to_location, to_rotation = basis[:3, :3] @ from_world, rotation * scale @ from_world
    return _Start(world, np.array(evaluated.location), rotation, to_location, to_rotation)
