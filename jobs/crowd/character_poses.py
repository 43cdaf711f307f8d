"""Samples a character's clips into vertex positions, and finds its size and facing."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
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
from ...solvers.crowd.pose_clips import ClipSet, Kind, PoseClip, anchor_of, facing_front
from ...solvers.cycles import find_cycle
from ...solvers.math import rotations
from ...solvers.math.arrays import Floats, Y, Z, transformed, turned, unit
from ...solvers.progress import Task
from ...solvers.rig.skeleton import nearest_axis
from ..core import frame_ranges
from ..rig import sway_layers
from . import clips, instancing
from .clips import Clip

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

    @property
    def most_poses(self) -> int:
        return POSE_BUDGET // self.clip_set.walk.poses.shape[1]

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
            whole = instancing.join_on(
                temp_scene, _add_copies(temp_scene, self.obj, parts_of(scene, self.obj), walk)[1]
            )
            temp_scene.go_to(walk.frame_range[0] if walk else timeline.start(scene))
            mesh = bpy.data.meshes.new_from_object(
                temp_scene.evaluated(whole),
                preserve_all_data_layers=True,
                depsgraph=temp_scene.depsgraph,
            )
        mesh.name = f"{self.obj.name} Poses"
        instancing.drop_unused_slots(mesh)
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
    scene: Scene, obj: Object, brought: Mapping[str, Clip], facing: str, flies: bool
) -> Task[CrowdCharacter]:
    """Sample each clip's poses from temporary copies. A rig without a mesh gives its joints."""
    parts = parts_of(scene, obj) if has_faces(scene, obj) else []

    def read(kind: Kind, action: Action | None, window: tuple[float, float]) -> Task[PoseClip]:
        first, last = np.interp(window, (0, 1), _range(scene, action, parts))
        seconds = (last - first) / frame_ranges.of(scene, 0, 0).fps
        times = np.linspace(first, last, _samples(kind, seconds, parts) + 1)
        if (
            action
            and (step := ActionSettings.stored(action).step) > 1
            and last - first < 200 * step
        ):
            # Each agent has a tempo of its own, so the clip's holds would not be the crowd's.
            held = first + step * np.arange(np.ceil((last - first) / step) + 1)
            shown = PoseClip(
                (yield from _poses(scene, obj, parts, action, facing, held.tolist())), 1
            )
            poses = shown.at((times - first) / max(held[-1] - first, 1))
        else:
            poses = yield from _poses(scene, obj, parts, action, facing, times.tolist())
        return PoseClip(poses, seconds or 1, window=window, kind=kind)

    found = {}
    wanted: dict[str, tuple[Action | None, Kind]] = {"walk": (None, "stride"), **brought}
    for name, (action, kind) in wanted.items():
        found[name] = whole = yield from read(kind, action, (0, 1))
        if kind == "stride" and (cycle := find_cycle.within(whole.poses, whole.seconds)) != (
            0,
            1,
        ):
            found[name] = yield from read(kind, action, cycle)
        if found[name].poses.shape[1] != found["walk"].poses.shape[1]:
            raise _changes_vertices(obj)
    return CrowdCharacter(obj, brought, facing, ClipSet.of(found, flies))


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


def _poses(
    scene: Scene,
    obj: Object,
    parts: list[Object],
    action: Action | None,
    facing: str,
    times: list[float],
) -> Task[Floats]:
    def setup(temp_scene: TempScene) -> Callable[[float], tuple[Floats, Floats]]:
        temp_copy, pieces = _add_copies(temp_scene, obj, parts, action)

        def posed(_: float) -> tuple[Floats, Floats]:
            own = temp_scene.evaluated(temp_copy)
            shown = [temp_scene.evaluated(each) for each in pieces]
            matrix = pose.checked(obj.name, own.matrix_world)
            if not parts:
                return turned(matrix, _joints(own)), matrix
            count = sum(len(each.data.vertices) for each in shown)
            check_size(quoted(obj.name), count, MAX_VERTICES, "vertices", "decimate it")
            points = [meshes.world_points(each, meshes.points(each.data)) for each in shown]
            return (np.concatenate(points) - matrix[:3, 3]).astype(np.float32), matrix

        return posed

    poses, matrices = zip(
        *(yield from sample_frames(scene, times, "Reading clips", setup)), strict=True
    )
    if len({len(points) for points in poses}) > 1:
        raise _changes_vertices(obj)
    return facing_front(np.array(poses), forward(obj, facing, matrices[0]))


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
) -> tuple[Object, list[Object]]:
    """Add temporary copies of the character and of its parts, and return them."""
    originals = carried_by(obj, parts)
    copies = dict(zip(originals, temp_scene.add_copies(originals), strict=True))
    if action:
        clips.play(copies[obj], action)
    remove_simulations(copies)
    return copies[obj], [copies[part] for part in parts]
