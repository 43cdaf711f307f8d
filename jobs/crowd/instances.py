"""A crowd of instances: its agents start on its own vertices, and its bake is a cache."""

from functools import cached_property
from typing import Any

import numpy as np
from bpy.types import NodeTree, Object, Scene

from ... import properties
from ...bridge import animated, cache, edits, flocks, modifiers, objects, snapshot, tints
from ...errors import SakugaError, check_size
from ...solvers.arrays import Floats, Ints, inverted, transformed
from ...solvers.boids import playing
from ...solvers.boids.flock import Flock, Paths
from ...solvers.boids.gait import ONE_SHOT
from ...solvers.boids.traits import Traits
from ...solvers.progress import Task, finish
from ...solvers.timing import Shot
from ..cel import wardrobe
from . import character, clips, site
from .character import Character
from .footing import Footing
from .layout import Layout
from .surroundings import Surroundings

PLACES = ("vertices", "attributes[position]", "attributes[yaw]")
"""The paths of what a bake reads from the crowd's mesh, so that a change there stays in effect."""
SWITCH = (f"nodes[{flocks.STAND_INS}].boolean",)
"""The path of the switch that the Crowd panel shows."""


class Instances:
    def __init__(self, scene: Scene, obj: Object) -> None:
        self.obj, self._scene, self._settings = obj, scene, properties.of(obj).crowd
        footing = Footing.of(obj)
        self._matrix, self._yaw, self._hand = footing.matrix, footing.yaw, footing.hand
        self._correction = footing.correction
        self.warning = ""
        self._kept: list[str] = []

    def check(self, shot: Shot, anew: bool = False) -> None:
        """Refuse at once what can be told without any work."""
        objects.check_local(self.obj)
        self._layout, name = Layout(self._scene, self.obj, self._origin, anew), f"'{self.obj.name}'"
        points = self._layout.count * len(shot)
        check_size(name, points, cache.MOST_POINTS, "cached points", "shorten the range")
        self.check_cast()
        if self._layout.is_overruled:
            self.warning = f"{name} keeps its edited places: Scatter applies the new layout"

    @property
    def is_scattered(self) -> bool:
        """Whether Sakuga chose the agents' places, and not the user."""
        return not self._layout.is_edited

    def check_cast(self) -> None:
        name = f"'{self.obj.name}'"
        if not any(role.share for role in self._settings.cast):
            raise SakugaError(f"{name} has no character with a share: add one in the Crowd panel")
        for role in self._settings.cast:
            if role.object is None:
                raise SakugaError(f"{name} has lost a character: remove it in the Crowd panel")
            obj = role.object
            if not (objects.in_a_scene(obj) or character.has_faces(self._scene, obj)):
                raise SakugaError(f"'{obj.name}' has been deleted: give {name} another character")
            character.check_visible(self._scene, obj)

    def prepare(self, shot: Shot, known: tuple[Character, ...] = ()) -> Task[Flock]:
        """`known` are the first of its characters, if those have just been read."""
        settings, layout = self._settings, self._layout
        around = yield from Surroundings.of(self._scene, self.obj, shot, self.obj, self._origin)
        self._site = yield from site.read(around, layout.outline(), layout.count)
        self._starts = starts = layout.starts(self._site)
        self._cast = list(known)
        for role in settings.cast[len(known) :]:
            self._cast.append((yield from self.character(role)))
        self._traits = Traits.of(settings.seed, starts.number)
        self._who = self._traits.characters(np.array([role.share for role in settings.cast]))
        once = (each.repertoire.clips.get(ONE_SHOT) for each in self._cast)
        seconds = np.array([clip.seconds if clip else 0 for clip in once])[self._who]
        self._cues = self._site.cues(self._traits, seconds) if len(shot) > 1 else None
        return self._site.flock(
            transformed(self._matrix, starts.position),
            self._yaw + self._hand * starts.yaw,
            self._traits,
            self._cast[0].repertoire.walk.speed * self._site.scale,
            self._cues,
        )

    def character(self, role: Any) -> Task[Character]:
        flies = self._settings.mode == "AIR"
        return character.sample(self._scene, role.object, clips.of(role), role.facing, flies)

    def stand(self) -> None:
        """Show the agents where they start."""
        table, _ = self._dress(Paths(np.zeros((1, 7, len(self._who)), np.float32)))
        self._show(flocks.standing(self.obj.name, table, self._correction))
        self._settings.is_baked = False

    def paths_to_store(self, paths: Paths) -> Task[Paths]:
        """The simulated paths on the terrain, less the motion that the crowd object will add."""
        yield from self._site.surroundings.stand_on_terrain(paths)
        motion = yield from self._motion(self._site.shot)
        return paths if motion is None else paths.moved(inverted(motion))

    def _motion(self, shot: Shot) -> Task[Floats | None]:
        """(frames, 4, 4): of the crowd object, from where its agents were placed."""
        return animated.rigid_motion(self._scene, self.obj, shot.frames, self._origin)

    @cached_property
    def _origin(self) -> int:
        """The frame on which the crowd object places its agents, wherever a bake begins."""
        return snapshot.reference_frame(self._scene, self.obj)

    def write(self, paths: Paths, shot: Shot) -> None:
        table, poses = self._dress(paths)
        to_own = inverted(self._matrix).astype(np.float32)
        position = paths.position @ to_own[:3, :3].T
        position += to_own[:3, 3]
        attitude = (paths.attitude[..., 2] - self._yaw) * self._hand
        if self._settings.mode == "AIR" or paths.attitude[..., 1].any():
            attitude = np.stack(
                [paths.attitude[..., 0] * self._hand, paths.attitude[..., 1], attitude], -1
            )
        values = {"position": position, "attitude": attitude, "pose": poses}
        self._show(flocks.moving(self.obj.name, table, self._correction, shot, values))

    def clear(self) -> list[str]:
        objects.check_local(self.obj)
        if table := flocks.table_of(self._settings.tree):
            self._show(flocks.standing(self.obj.name, table, self._correction))
        return []

    def _dress(self, paths: Paths) -> tuple[Object, Floats]:
        """Make the table of poses and the crowd's mesh. Returns the table, and each agent's row."""
        settings, traits, count = self._settings, self._traits, len(self._who)
        size = 1 + 0.5 * settings.size_variety * traits.size
        width = size * (1 + 0.5 * settings.build_variety * traits.build)
        rows, stand_ins = np.empty(paths.travelled.shape, np.float32), np.empty(count, int)
        models = []
        recipes: Floats = np.zeros((0, 3))
        for number, each in enumerate(self._cast):
            if len(own := np.flatnonzero(self._who == number)):
                distinct, numbers = self._poses(each, own, width[own], paths)
                stand_ins[own] = len(recipes)
                rows[:, own if len(own) < count else slice(None)] = numbers + len(recipes) + 1
                recipes = np.vstack([recipes, np.zeros(3), np.column_stack(distinct)])
                models.append(self._model(each, distinct))

        amount = settings.colour_variety
        tint = np.column_stack([*(traits.tint * [[0.5 * amount], [0.4 * amount]]), traits.delay])
        scale = np.column_stack([width, width, size])
        roster = flocks.Roster(
            *self._starts, np.arange(count), self._who, stand_ins, rows[0].astype(int), scale, tint
        )
        self._kept += edits.replace_data(self.obj, flocks.roster_mesh(self.obj.name, roster))
        edits.mark_data(self.obj, but=PLACES)
        self._layout.remember()
        return flocks.pose_table(f"{self.obj.name} Poses", models, recipes), rows

    def _poses(
        self, who: Character, own: Ints, size: Floats, paths: Paths
    ) -> tuple[playing.Playing, Ints]:
        here, flies = self._site, self._settings.mode == "AIR"
        phase, tempo = self._traits.phase[own], self._traits.tempo[own]
        players = playing.Players(
            phase, size * here.scale, tempo, here.speed[0], here.usual_speed, flies
        )
        cues = self._cues.of(own) if self._cues else None
        played = playing.play(who.repertoire, players, paths.of(own), here.shot.fps, cues)
        return playing.tabulate(who.repertoire, played, who.most_poses)

    def _model(self, who: Character, poses: playing.Playing) -> flocks.Poses:
        mesh: Any = who.mesh(self._scene)
        for slot, material in enumerate(mesh.materials):
            if material and (self._settings.colour_variety or tints.needs_a_copy(material)):
                mesh.materials[slot] = tints.tinted(material)
        points, samples, weights = who.repertoire.blends(*poses)
        return flocks.Poses(
            mesh, points - who.anchor(self._settings.mode == "AIR"), samples, weights
        )

    def _show(self, tree: NodeTree) -> None:
        previous, self._settings.tree = self._settings.tree, tree
        if switch := flocks.stand_in_switch(previous):
            flocks.stand_in_switch(tree).boolean = switch.boolean
        edits.mark(tree, but=SWITCH)
        modifiers.swap(self.obj, previous, tree, "Sakuga Crowd")
        self._kept += edits.discard(previous) + wardrobe.discard_unused() + tints.discard_unused()
        if self._kept:
            self.warning = f"'{self._kept[0]}' was edited, and is kept"

    def is_hand_edited(self) -> bool:
        """Whether the user has edited what a new bake would replace."""
        tree = self._settings.tree
        return (
            edits.is_edited(tree)
            or edits.is_data_edited(self.obj)
            or any(map(tints.is_edited, flocks.materials_of(tree)))
        )

    @property
    def roster(self) -> flocks.Roster:
        return flocks.roster_of(self.obj.data)  # type: ignore[arg-type]

    def stored(self, fps: float) -> cache.Stored | None:
        tree = self._settings.tree
        return cache.Stored.among(modifiers.read_by(tree), fps) if tree else None

    def places(self, shot: Shot) -> Task[Floats]:
        """(frames, agents, 3): where the agents are shown, in the world."""
        motion = yield from self._motion(shot)
        roster, stored = self.roster, self.stored(shot.fps)
        own = stored.read("position", shot.all, roster.column) if stored else roster.position[None]
        matrix = self._matrix[None] if motion is None else motion @ self._matrix
        matrix = matrix.astype(np.float32)
        return own @ matrix[:, :3, :3].swapaxes(1, 2) + matrix[:, None, :3, 3]

    def path_of(self, agent: int, shot: Shot) -> tuple[Paths, playing.Playing]:
        """One agent as it is shown: its path in the world, and its pose on each frame."""
        roster, stored = self.roster, self.stored(shot.fps)
        states = np.zeros((len(shot), 7, 1), np.float32)
        position, attitude = roster.position[agent], roster.yaw[agent]
        rows = roster.pose[[agent]].astype(float)
        if stored:
            position, attitude, rows = (
                stored.read(key, shot.all, roster.column[[agent]])[:, 0]
                for key in ("position", "attitude", "pose")
            )
        states[:, :3, 0] = transformed(self._matrix, position)
        if np.ndim(attitude) == 2:
            states[:, 3, 0], states[:, 4, 0] = self._hand * attitude[:, 0], attitude[:, 1]
            attitude = attitude[:, 2]
        states[:, 5, 0] = self._yaw + self._hand * attitude
        table = flocks.table_of(self._settings.tree)
        if table is None:
            raise SakugaError(f"'{self.obj.name}' has lost its poses: bake it again")
        motion = finish(self._motion(shot))
        paths = Paths(states) if motion is None else Paths(states).moved(motion)
        return paths, playing.Playing(*flocks.recipes_of(table)[rows.astype(int)].T)
