"""A crowd of instances. Its agents start on its mesh's vertices, and its bake is a vertex cache."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from bpy.types import NodeTree, Object, Scene

from ...bridge.animation import object_motion, snapshot
from ...bridge.data import objects
from ...bridge.nodes import crowd_nodes, modifiers, vertex_cache
from ...bridge.user_edits import edits
from ...errors import SakugaError, check_size
from ...messages import Message, quoted
from ...properties.crowd import CrowdSettings
from ...solvers.crowd import footing, tiers
from ...solvers.crowd.model import Flock, Paths
from ...solvers.crowd.pose_clips import Playing, body_size
from ...solvers.crowd.variation import Variation
from ...solvers.frames import FrameRange
from ...solvers.math.arrays import Floats, inverted, transformed
from ...solvers.progress import Task, finish
from ..cel import material_slots, shadows
from . import (
    agent_mesh,
    agent_poses,
    character_poses,
    clips,
    colour_variation,
    environment,
    instancing,
    pose_instances,
    state_chart,
)
from .agent_poses import AgentPoses, MovingAgents
from .character_poses import CrowdCharacter, Sampled
from .crowd_space import CrowdSpace
from .layout import Layout
from .surroundings import Surroundings

PLACES = ("vertices", "attributes[position]", "attributes[yaw]")
"""The state paths that a bake reads from the crowd's mesh.

Changing them is no edit of the result.
"""
SWITCH = (f"nodes[{crowd_nodes.STAND_INS}].boolean",)
"""The state path of the Stand-ins switch. Changing it is no edit either."""


class InstancedAgents:
    """Reads and writes one such crowd. A bake calls `check`, `prepare`, `pose` and `write`."""

    poses: AgentPoses

    def __init__(self, scene: Scene, obj: Object) -> None:
        self.obj, self._scene, self._settings = obj, scene, CrowdSettings.of(obj)
        space = CrowdSpace.of(obj)
        self._matrix, self._yaw, self._handedness = space.matrix, space.yaw, space.handedness
        self._correction = space.correction
        self.warning: Message | None = None
        self._kept: list[str] = []

    def check(self, frame_range: FrameRange, anew: bool = False) -> None:
        """Raise for what can be told without sampling. `anew` scatters the agents again."""
        objects.check_local(self.obj)
        self._layout, name = (
            Layout(self._scene, self.obj, self._origin, anew),
            quoted(self.obj.name),
        )
        points = self._layout.count * len(frame_range)
        check_size(name, points, vertex_cache.MAX_POINTS, "cached points", "shorten the range")
        self.check_cast()
        state_chart.check(self.obj)
        if self._layout.is_overruled:
            self.warning = Message(
                "{} keeps its edited places: Scatter applies the new layout", name
            )

    @property
    def is_scattered(self) -> bool:
        """Whether Sakuga chose the agents' places, and not the user."""
        return not self._layout.is_edited

    @property
    def has_edited_places(self) -> bool:
        return Layout(self._scene, self.obj, self._origin, False).is_edited

    def check_cast(self) -> None:
        name = quoted(self.obj.name)
        if not any(role.share for role in self._settings.cast):
            raise SakugaError("{} has no character with a share: add one in the Crowd panel", name)
        for role in self._settings.cast:
            if role.object is None:
                raise SakugaError(
                    "'{}' has lost a character: remove it in the Crowd panel", self.obj.name
                )
            obj = role.object
            if not (objects.in_a_scene(obj) or character_poses.has_faces(self._scene, obj)):
                raise SakugaError(
                    "'{}' has been deleted: give {} another character", obj.name, name
                )
            character_poses.check_visible(self._scene, obj)

    def prepare(self, frame_range: FrameRange, known: Sampled) -> Task[Flock]:
        """Sample everything, and return the solver's flock. It adds to the `known` characters."""
        settings, layout = self._settings, self._layout
        around = yield from Surroundings.of(
            self._scene, self.obj, frame_range, self.obj, self._origin
        )
        self._characters: list[CrowdCharacter] = []
        for role in settings.cast:
            self._characters.append((yield from self.character(role, known)))
        flies = settings.mode == "AIR"
        radii = np.array([body_size(each.figure(flies), flies)[0] for each in self._characters])
        radii /= radii.max()
        self._environment = yield from environment.read(
            around, layout.outline(), layout.count, radii
        )
        self._variation = Variation.of(settings.seed, layout.numbers)
        self._who = self._variation.characters(np.array([role.share for role in settings.cast]))
        widths, heights = self._variation.scales(settings.size_variety, settings.build_variety)
        seats = np.array(list(map(_seat, settings.cast, self._characters)))[self._who]
        seats *= np.column_stack([widths, heights])
        self._starts = starts = layout.starts(self._environment, radii[self._who], widths, seats)
        characters = [
            state_chart.Character(role, each.clip_set, each.anchor(flies))
            for role, each in zip(settings.cast, self._characters, strict=True)
        ]
        size = widths * self._environment.scale
        chart = yield from state_chart.read(self._environment, characters, self._who, size)
        self.warning = self.warning or state_chart.unplayed(self.obj, characters)
        return self._environment.flock(
            transformed(self._matrix, starts.position),
            self._yaw + self._handedness * starts.yaw,
            radii[self._who] * widths,
            self._variation,
            self._characters[0].clip_set.walk.speed * self._environment.scale,
            chart,
        )

    def character(self, role: Any, known: Sampled) -> Task[CrowdCharacter]:
        flies = self._settings.mode == "AIR"
        return character_poses.to_show(
            self._scene, role.object, clips.of(role), role.facing, flies, known
        )

    def on_terrain(self, paths: Paths) -> Task[MovingAgents]:
        """The agents with their simulated paths, which it puts on the terrain in place."""
        here = self._environment
        radius = self._settings.radius * here.scale
        deformation = yield from here.surroundings.stand_on_terrain(paths, radius)
        terrain = footing.Terrain.of(here.land, here.surroundings.carrier)
        scale = self._scale * (self._handedness, 1, 1)
        agents = self._characters, self._who, self._variation, scale
        return MovingAgents(self.obj, here, *agents, paths, terrain, deformation)

    def stand(self, paths: Paths) -> None:
        """Show the agents at their starts, with no bake. `paths` has their first frame."""
        first = self._settings.states[0]
        if first.facing != "WAY" or first.movement == "CHARGE":
            yaw = (paths.attitude[0, :, 2] - self._yaw) * self._handedness
            self._starts = self._starts._replace(yaw=yaw)
        self._show(instancing.standing(self.obj, self._build_tables(), self._correction))
        self._settings.is_baked = False

    def paths_to_store(self, paths: Paths) -> Task[Paths]:
        """The paths that `pose` was given, less the motion that the crowd object will add."""
        if (fitted := self.poses.footing) and fitted.move is not None:
            paths.position[:] += fitted.move
        motion = yield from self._motion(self._environment.frame_range)
        return paths if motion is None else paths.moved(inverted(motion))

    def _motion(self, frame_range: FrameRange) -> Task[Floats | None]:
        """The crowd object's motion (frames, 4, 4) since the agents were placed; None if it is
        still.
        """
        return object_motion.rigid_motion(self._scene, self.obj, frame_range.frames, self._origin)

    @cached_property
    def _origin(self) -> int:
        """The frame on which the crowd object places its agents, wherever a bake begins."""
        return snapshot.reference_frame(self._scene, self.obj)

    def write(self, paths: Paths, frame_range: FrameRange) -> None:
        table = self._build_tables()
        to_own = inverted(self._matrix).astype(np.float32)
        position = paths.position @ to_own[:3, :3].T
        position += to_own[:3, 3]
        attitude = (paths.attitude[..., 2] - self._yaw) * self._handedness
        if self._settings.mode == "AIR" or paths.attitude[..., :2].any():
            attitude = np.stack(
                [paths.attitude[..., 0] * self._handedness, paths.attitude[..., 1], attitude], -1
            )
        values = {"position": position, "attitude": attitude, "pose": self.poses.rows}
        values |= self.poses.footing_values
        self._show(instancing.moving(self.obj.name, table, self._correction, frame_range, values))

    def clear(self) -> list[str]:
        objects.check_local(self.obj)
        if table := crowd_nodes.table_of(self._settings.tree):
            self._show(instancing.standing(self.obj, table, self._correction))
        return []

    @property
    def _scale(self) -> Floats:
        """(agents, 3)."""
        settings = self._settings
        width, size = self._variation.scales(settings.size_variety, settings.build_variety)
        return np.column_stack([width, width, size])

    def _build_tables(self) -> Object:
        """Make the crowd's mesh, and return its table of poses."""
        variation, amount, poses = self._variation, self._settings.colour_variety, self.poses
        tint = np.column_stack(
            [*(variation.tint * [[0.5 * amount], [0.4 * amount]]), variation.delay]
        )
        numbers = np.arange(len(self._who)), self._who, poses.stand_ins, poses.rows[0].astype(int)
        attributes = agent_mesh.AgentAttributes(*self._starts, *numbers, self._scale, tint)
        start = poses.footing and poses.footing.at_start(inverted(self._matrix))
        self._kept += edits.replace_data(
            self.obj, agent_mesh.agents_mesh(self.obj.name, attributes, start)
        )
        edits.mark_data(self.obj, but=PLACES)
        self._layout.remember()
        return poses.table.obj

    def _show(self, tree: NodeTree) -> None:
        previous, self._settings.tree = self._settings.tree, tree
        if switch := crowd_nodes.stand_in_switch(previous):
            crowd_nodes.stand_in_switch(tree).boolean = switch.boolean
        edits.mark(tree, but=SWITCH)
        modifiers.swap(self.obj, previous, tree, "Sakuga Crowd")
        shadows.update(self._scene)  # The overlay may still hold a deleted agent's materials.
        with material_slots.removing_unused() as materials:
            self._kept += edits.discard(previous) + material_slots.discard_unused()
            self._kept += colour_variation.discard_unused()
        self._kept += materials
        if self._kept:
            self.warning = Message("'{}' was edited, and is kept", self._kept[0])

    def is_hand_edited(self) -> bool:
        """Whether the user has edited what a new bake would replace."""
        tree = self._settings.tree
        return (
            edits.is_edited(tree)
            or edits.is_data_edited(self.obj)
            or any(map(colour_variation.is_edited, pose_instances.materials_of(tree)))
        )

    @property
    def attributes(self) -> agent_mesh.AgentAttributes:
        return agent_mesh.agents_of(self.obj.data)  # type: ignore[arg-type]

    @property
    def widths(self) -> Floats:
        """By how much each agent is wider than its character."""
        return self.attributes.scale[:, 0]

    def stored(self, fps: float) -> vertex_cache.StoredCache | None:
        tree = self._settings.tree
        return vertex_cache.StoredCache.among(modifiers.read_by(tree), fps) if tree else None

    def places(self, frame_range: FrameRange) -> Task[Floats]:
        """(frames, agents, 3): where the agents are shown, in the world."""
        motion = yield from self._motion(frame_range)
        attributes, stored = self.attributes, self.stored(frame_range.fps)
        own = (
            stored.read("position", frame_range.all, attributes.column)
            if stored
            else attributes.position[None]
        )
        matrix = self._matrix[None] if motion is None else motion @ self._matrix
        matrix = matrix.astype(np.float32)
        return own @ matrix[:, :3, :3].swapaxes(1, 2) + matrix[:, None, :3, 3]

    def path_of(self, agent: int, frame_range: FrameRange) -> tuple[Paths, Playing]:
        """One agent as it is shown: its path in the world, and its pose on each frame."""
        attributes, stored = self.attributes, self.stored(frame_range.fps)
        states = np.zeros((len(frame_range), 7, 1), np.float32)
        position, attitude = attributes.position[agent], attributes.yaw[agent]
        rows = attributes.pose[[agent]].astype(float)
        if stored:
            position, attitude, rows = (
                stored.read(key, frame_range.all, attributes.column[[agent]])[:, 0]
                for key in ("position", "attitude", "pose")
            )
        states[:, :3, 0] = transformed(self._matrix, position)
        if np.ndim(attitude) == 2:
            states[:, 3, 0], states[:, 4, 0] = self._handedness * attitude[:, 0], attitude[:, 1]
            attitude = attitude[:, 2]
        states[:, 5, 0] = self._yaw + self._handedness * attitude
        table = crowd_nodes.table_of(self._settings.tree)
        if table is None:
            raise SakugaError("'{}' has lost its poses: bake it again", self.obj.name)
        motion = finish(self._motion(frame_range))
        paths = Paths(states) if motion is None else Paths(states).moved(motion)
        return paths, pose_instances.recipes_of(table).at(rows.astype(int))


def pose(scene: Scene, crowds: Sequence[Any], paths: Sequence[Paths]) -> Task[None]:
    """Give those of the crowds that are instanced their `poses`."""
    instanced, moving = [], []
    for crowd, own in zip(crowds, paths, strict=True):
        if isinstance(crowd, InstancedAgents):
            instanced.append(crowd)
            moving.append((yield from crowd.on_terrain(own)))
    found = yield from agent_poses.find(scene, moving)
    for crowd in instanced:
        crowd.poses = found[crowd.obj]


def _seat(role: Any, who: CrowdCharacter) -> tuple[float, float]:
    """The Y and Z of the edge that the character sits on in the first state; NaN if it stands."""
    clip_set, joints = who.clip_set, len(who.landmarks.joints)
    first = clip_set.others[0] if clips.by_state(role)[0] else clip_set.loops.get("idle")
    if not (first and joints):
        return np.nan, np.nan
    legs = first.poses[0, who.vertices :][:joints] - who.anchor(False)
    return tiers.seat_of(legs) or (np.nan, np.nan)
