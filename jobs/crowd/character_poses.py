"""Samples a character's clips into vertex positions, and finds its size and facing."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Mesh, Object, Scene

from ... import properties
from ...bridge.animation import pose
from ...bridge.animation.temp_scene import TempScene, sample_frames
from ...bridge.data import actions, buffers, meshes, objects, timeline
from ...bridge.nodes import modifiers
from ...errors import SakugaError, check_size
from ...messages import quoted
from ...properties import ActionSettings
from ...properties.cloth import ClothSettings
from ...properties.crowd import FACINGS, CrowdSettings
from ...properties.lines import LineSetSettings
from ...solvers.crowd.pose_clips import ClipSet, Kind, PoseClip, anchor_of, closed, facing_front
from ...solvers.cycles import find_cycle
from ...solvers.cycles.stride import root_motion
from ...solvers.math import rotations
from ...solvers.math.arrays import Floats, Y, Z, inverted, transformed, turned, unit
from ...solvers.progress import Task, finish
from ...solvers.rig.skeleton import nearest_axis
from ...solvers.skin.samples import SkinnedMesh
from ..core import frame_ranges, recent_results
from ..rig import sway_layers
from ..sway import clip_sway
from . import clip_keys, clips, joined_parts, secondary_motion
from .agent_ink import AgentInk
from .clips import Clip
from .landmarks import Landmarks
from .secondary_motion import Performance, SecondaryMotion

MAX_VERTICES = 300_000
SAMPLE_BUDGET, POSE_BUDGET = 1_500_000, 12_000_000
"""The most poses times vertices: for one clip in the file, and for all blends in memory."""


def forward(obj: Object, facing: str, matrix: Floats) -> Floats:
    """The world direction in which the object faces, given its world matrix and Facing setting."""
    if facing in FACINGS:
        own = np.array(FACINGS[facing], float)
    elif obj.type == "ARMATURE":
        own = pose.skeleton(obj).forward
    else:
        own = turned(rotations.between(Z, nearest_axis(unit(matrix[:3, :3].T) @ Z)), -Y)
    return turned(matrix, own)


def parts_of(scene: Scene, obj: Object) -> list[Object]:
    """The character's meshes that render, and their hull outlines.

    A model is often hidden once it has a crowd. Then it counts as it would be if it were shown.
    """
    carried = objects.meshes_of(obj, scene, hidden_too=True)
    own = [part for part in carried if not properties.is_generated(part)]
    meant = [part for part in own if not part.hide_render]
    shown = [part for part in meant if objects.may_render(part)] or meant or own
    others = dict.fromkeys([*carried, *objects.descendants(obj)])
    hulls = [each for each in others if LineSetSettings.stored(each).method == "HULL"]
    seen = [hull for hull in hulls if hull.visible_camera and not hull.hide_render]
    return shown + (seen if meant else hulls)


def extent(scene: Scene, obj: Object) -> Floats:
    """Points that outline the object in the world, for its size."""
    points = [
        transformed(pose.reference_matrix(part), meshes.points(part.data))  # type: ignore[arg-type]
        for part in parts_of(scene, obj)
    ]
    if not any(len(each) for each in points):
        own = pose.skeleton(obj).tips if obj.type == "ARMATURE" else np.array(obj.bound_box)
        own = own if np.ptp(own) else np.array([[-0.5] * 3, [0.5] * 3]) * obj.empty_display_size
        points = [transformed(pose.reference_matrix(obj), own)]
    return np.concatenate(points)


@dataclass(frozen=True)
class CrowdCharacter:
    obj: Object
    clips: Mapping[str, Clip]
    facing: str
    clip_set: ClipSet
    """Its clips, as vertex positions about its origin, along the world's axes."""
    landmarks: Landmarks
    """They follow the vertices in each pose."""
    ink: AgentInk | None
    skin_weights: Floats | None
    """`Landmarks.skin_weights`, if it has legs."""

    @property
    def vertices(self) -> int:
        return self.clip_set.walk.poses.shape[1] - len(self.landmarks)

    @cached_property
    def clip_hashes(self) -> dict[str, str]:
        """By name, a hash of each clip's poses."""
        clips = {**self.clip_set.clips, **self.clip_set.loops}
        return {name: buffers.fingerprint([clip.poses]) for name, clip in clips.items()}

    @property
    def most_poses(self) -> int:
        """Hulls do not count, or an inked character would move less smoothly."""
        is_own = self.ink.outlined == np.arange(self.vertices) if self.ink else None
        return POSE_BUDGET // (self.vertices if is_own is None else int(is_own.sum()))

    def figure(self, flies: bool) -> Floats:
        """Points to measure its size from.

        For a flier, several poses, since wings may be folded in one.
        """
        poses = self.clip_set.walk.poses
        return poses[::4].reshape(-1, 3) if flies else poses[0]

    def anchor(self, flies: bool) -> Floats:
        return anchor_of(self.clip_set.walk.poses[::4], flies)

    def mesh(self, scene: Scene) -> Mesh:
        """A new mesh of all its parts, whose vertices are those of the poses."""
        walk = self.clips["walk"].action if "walk" in self.clips else None
        with TempScene(scene) as temp_scene:
            parts = parts_of(scene, self.obj)
            copies = _add_copies(temp_scene, self.obj, parts, walk)
            whole = joined_parts.join_on(temp_scene, [copies[part] for part in parts])
            temp_scene.go_to(walk.frame_range[0] if walk else timeline.start(scene))
            mesh = bpy.data.meshes.new_from_object(
                temp_scene.evaluated(whole),
                preserve_all_data_layers=True,
                depsgraph=temp_scene.depsgraph,
            )
        mesh.name = f"{self.obj.name} Poses"
        joined_parts.drop_unused_slots(mesh)
        return mesh


def has_faces(scene: Scene, obj: Object) -> bool:
    data: list[Any] = [part.data for part in parts_of(scene, obj)]
    return any(mesh.polygons for mesh in data)


def check_visible(scene: Scene, obj: Object) -> None:
    if CrowdSettings.stored(obj).is_crowd:
        raise SakugaError("'{}' is a crowd itself: choose a character", obj.name)
    if not has_faces(scene, obj):
        raise SakugaError(
            "'{}' has no mesh to show: choose another character, or run Body from Bones", obj.name
        )


def sample(
    scene: Scene,
    obj: Object,
    brought: Mapping[str, Clip],
    facing: str,
    flies: bool,
    to_show: bool = False,
) -> Task[CrowdCharacter]:
    """Sample each clip's poses from temporary copies. A rig without a mesh gives its joints.

    Poses that are `to_show` as instances also get the character's sway and cloth, and landmarks.
    """
    sampler = _Sampler(scene, obj, facing, flies, to_show)
    found = {}
    wanted: dict[str, tuple[Action | None, Kind]] = {"walk": (None, "stride"), **brought}
    for name, (action, kind) in wanted.items():
        found[name] = yield from (sampler.cached if to_show else sampler.clip)(action, kind)
    clip_set = ClipSet.of(found, flies)
    return CrowdCharacter(
        obj, brought, facing, clip_set, sampler.landmarks, sampler.ink, sampler.skin_weights
    )


Sampled = dict[Any, CrowdCharacter]
"""The characters that one job has sampled so far."""


def to_show(
    scene: Scene, obj: Object, brought: Mapping[str, Clip], facing: str, flies: bool, known: Sampled
) -> Task[CrowdCharacter]:
    """The character for instances, which is sampled only if it is not `known` yet."""
    key = (obj, *sorted(brought.items()), facing, flies)
    if key not in known:
        known[key] = yield from sample(scene, obj, brought, facing, flies, to_show=True)
    return known[key]


class _Sampler:
    def __init__(self, scene: Scene, obj: Object, facing: str, flies: bool, to_show: bool) -> None:
        self._scene, self._obj, self._facing = scene, obj, facing
        self._flies, self._to_show = flies, to_show
        self._parts = parts = parts_of(scene, obj) if has_faces(scene, obj) else []
        self.landmarks = Landmarks.of(obj, parts, flies) if to_show else Landmarks()
        with TempScene(scene) as temp_scene:
            copies = _add_copies(temp_scene, obj, parts, None)
            temp_scene.go_to(timeline.start(scene))
            shown = {part: temp_scene.evaluated(copies[part]) for part in parts}
            self._count = count = sum(len(each.data.vertices) for each in shown.values())
            check_size(quoted(obj.name), count, MAX_VERTICES, "vertices", "decimate it")
            self.ink = AgentInk.of(scene, shown, parts)
            self._at_start = self._pose(shown | {obj: temp_scene.evaluated(copies[obj])})[0]
            self.skin_weights = self._skin_weights(shown) if self.landmarks.joints else None

    @cached_property
    def _key(self) -> str:
        settings = self._facing, self._flies, list(self.landmarks.joints)
        return clip_keys.of_character(
            self._scene, self._obj, self._parts, self._at_start, *settings
        )

    def _skin_weights(self, shown: Mapping[Object, Any]) -> Floats | None:
        def read() -> Task[Floats | None]:
            yield from ()
            return self.landmarks.skin_weights(shown, self._parts)

        return finish(recent_results.recalled(f"{self._key} {self.landmarks.upper}", read()))

    def cached(self, action: Action | None, kind: Kind) -> Task[PoseClip]:
        key = clip_keys.of_clip(self._key, action, kind)
        return recent_results.recalled(key, self.clip(action, kind))

    @cached_property
    def _skin(self) -> SkinnedMesh:
        return clip_sway.skin_of(self._scene, self._obj)

    def clip(self, action: Action | None, kind: Kind) -> Task[PoseClip]:
        """A walk or a run is read plainly first, for its best cycle and its speed."""
        window, plain = (0.0, 1.0), None
        if kind == "stride":
            plain = yield from self._read(action, kind, window)
            if (window := find_cycle.within(plain.poses, plain.seconds)) != (0, 1):
                plain = yield from self._read(action, kind, window)
        obj, parts = self._obj, self._parts
        if not (action and self._to_show and secondary_motion.is_needed(obj, parts, action)):
            return plain or (yield from self._read(action, kind, window))
        velocity = None
        if plain and not self._flies:
            matrix = pose.reference_matrix(obj)
            speed = root_motion(closed(plain.poses))[0] / plain.seconds
            velocity = turned(inverted(matrix), speed * unit(forward(obj, self._facing, matrix)))
        first, last = np.interp(window, (0, 1), action.frame_range[:])
        played = Performance(action, first, last, kind != "once", self._flies, velocity)
        secondary = yield from secondary_motion.simulate(
            self._scene, obj, parts, played, self._skin
        )
        return (yield from self._read(action, kind, window, secondary))

    def _read(
        self,
        action: Action | None,
        kind: Kind,
        window: tuple[float, float],
        secondary: SecondaryMotion | None = None,
    ) -> Task[PoseClip]:
        first, last = np.interp(window, (0, 1), _range(self._scene, action, self._parts))
        seconds = (last - first) / frame_ranges.of(self._scene, 0, 0).fps
        times = np.linspace(first, last, _samples(kind, seconds, self._parts) + 1)
        step = ActionSettings.stored(action).step if action else 1
        if step > 1 and last - first < 200 * step:
            # Each agent has a tempo of its own, so the clip's holds would not be the crowd's.
            held = first + step * np.arange(np.ceil((last - first) / step) + 1)
            shown = PoseClip((yield from self._poses(action, secondary, held.tolist())), 1)
            poses = shown.at((times - first) / max(held[-1] - first, 1))
        else:
            poses = yield from self._poses(action, secondary, times.tolist())
        return PoseClip(poses, seconds or 1, window=window, kind=kind)

    def _poses(
        self, action: Action | None, secondary: SecondaryMotion | None, times: list[float]
    ) -> Task[Floats]:
        def setup(temp_scene: TempScene) -> Callable[[float], tuple[Floats, Floats]]:
            copies = _add_copies(temp_scene, self._obj, self._parts, action)
            if secondary:
                secondary.add_to(temp_scene, copies)
            wanted = (self._obj, *self._parts)
            return lambda _: self._pose({obj: temp_scene.evaluated(copies[obj]) for obj in wanted})

        read = yield from sample_frames(self._scene, times, "Reading clips", setup)
        poses, matrices = zip(*read, strict=True)
        return facing_front(np.array(poses), forward(self._obj, self._facing, matrices[0]))

    def _pose(self, evaluated: Mapping[Object, Any]) -> tuple[Floats, Floats]:
        """The points about the character's origin, and its matrix."""
        matrix = pose.checked(self._obj.name, evaluated[self._obj].matrix_world)
        if not self._parts:
            return turned(matrix, _joints(evaluated[self._obj])), matrix
        shown = (evaluated[part] for part in self._parts)
        points = np.concatenate(
            [meshes.world_points(each, meshes.points(each.data)) for each in shown]
        )
        if len(points) != self._count:
            raise _changes_vertices(self._obj)
        points = self.ink.applied(points) if self.ink else points
        landmarks = self.landmarks.read(evaluated, points[:: len(points) // 100 + 1].mean(0))
        return (np.concatenate([points, landmarks]) - matrix[:3, 3]).astype(np.float32), matrix


def _range(scene: Scene, action: Action | None, parts: list[Any]) -> tuple[float, float]:
    """The frames of a clip or, without an action, those of the meshes' shape key animation."""
    shapes = (actions.action_of(part.data.shape_keys) for part in parts if part.data.shape_keys)
    action = action or next(filter(None, shapes), None)
    first, last = action.frame_range if action else (timeline.start(scene),) * 2
    return first, last


def _samples(kind: Kind, seconds: float, parts: list[Any]) -> int:
    """How many poses to store for a clip. Those between are blends, so a slow clip needs few."""
    rate = {"loop": 8, "stride": 20, "once": 24}[kind]
    wanted = min(max(round(rate * seconds), 16 if kind == "loop" else 32), 96)
    room = SAMPLE_BUDGET // (sum(len(part.data.vertices) for part in parts) + 1)
    return min(wanted, max(room, 12)) if seconds else 0


def _changes_vertices(obj: Object) -> SakugaError:
    return SakugaError("'{}' changes its number of vertices: apply its modifiers", obj.name)


def _joints(rig: Any) -> Floats:
    """The bones' heads, and the tails of leaf bones. The root is left out, as it is no foot."""
    bones = objects.pose_bones(rig)
    wanted = np.array([bool(bone.parent and bone.bone.use_deform) for bone in bones])
    leaves = np.array([not bone.children for bone in bones])
    heads, tails = (buffers.read(bones, end, 3) for end in ("head", "tail"))
    return np.vstack([heads[wanted], tails[leaves & (wanted | ~wanted.any())]])


def carried_by(obj: Object, parts: list[Object]) -> list[Object]:
    return list(dict.fromkeys([obj, *parts, *objects.descendants(obj)]))


def remove_simulations(copies: Mapping[Object, Object]) -> None:
    """Turn off sway and cloth on the copies. They were baked for the original's motion."""
    for original, copy in copies.items():
        if original.type == "ARMATURE":
            sway_layers.leave_out(copy)
        if cloth_bake := modifiers.running(copy, ClothSettings.stored(original).tree):
            cloth_bake.show_viewport = cloth_bake.show_render = False


def _add_copies(
    temp_scene: TempScene, obj: Object, parts: list[Object], action: Action | None
) -> dict[Object, Object]:
    """Add temporary copies of the character and of all that it carries, by their originals."""
    originals = carried_by(obj, parts)
    copies = dict(zip(originals, temp_scene.add_copies(originals), strict=True))
    if action:
        clips.play(copies[obj], action)
    remove_simulations(copies)
    return copies
