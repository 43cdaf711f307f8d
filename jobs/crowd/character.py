"""What a crowd needs to know of a character: its size, its facing and its cycle."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object, Scene

from ... import properties
from ...bridge import flocks, keys, meshes, nodes, objects, pose
from ...bridge.stage import Stage, record
from ...errors import SakugaError, check_size
from ...properties.crowd import FACINGS
from ...solvers import names, rotations
from ...solvers.arrays import Floats, Y, Z, transformed, turned, unit
from ...solvers.boids.gait import Gait
from ...solvers.progress import Task
from ...solvers.skeleton import nearest_axis
from .. import layers, shots

MOST_POSES = 48
POSE_BUDGET = 1_200_000
"""Poses times vertices. A denser character gets fewer poses."""
MOST_VERTICES = 300_000
_CYCLES = {
    "GROUND": (("walk", "walking", "歩"), ("run", "running", "jog", "march", "走")),
    "AIR": (("fly", "flying", "flap", "swim", "swimming", "飛", "泳"), ("glide",)),
}


def forward(obj: Object, facing: str, matrix: Floats) -> Floats:
    """The way the object faces in the world, when that is its matrix."""
    if facing in FACINGS:
        own = np.array(FACINGS[facing], float)
    elif obj.type == "ARMATURE":
        own = pose.skeleton(obj).forward
    else:
        own = turned(rotations.between(Z, nearest_axis(unit(matrix[:3, :3].T) @ Z)), -Y)
    return turned(matrix, own)


def travelling_clip(obj: Object, mode: str) -> Action | None:
    """The object's plainest clip of a way to travel, unless it is playing one or has none."""
    present, (best, other) = keys.action_of(obj), _CYCLES[mode]
    if obj.type != "ARMATURE" or (present and names.says(present.name, best + other)):
        return present
    fitting = [action for action in keys.clips_of(obj) if names.says(action.name, best)]
    return min(
        fitting,
        key=lambda action: (len(names.words(action.name)), len(action.name)),
        default=present,
    )


def parts_of(scene: Scene, obj: Object) -> list[Object]:
    """The character's meshes, and their hull outlines."""
    carried = dict.fromkeys([*objects.meshes_of(obj, scene), *objects.descendants(obj)])
    own = [part for part in objects.meshes_of(obj, scene) if not properties.is_generated(part)]
    hulls = [each for each in carried if properties.stored(each).lines.method == "HULL"]
    return [
        part
        for part in own + hulls
        if (obj in (part, part.parent) and obj.type == "MESH") or not part.hide_render
    ]


def extent(scene: Scene, obj: Object) -> Floats:
    """Points that outline the object in the world, for its size."""
    points = [
        transformed(pose.world_matrix(part), meshes.points(part.data))  # type: ignore[arg-type]
        for part in parts_of(scene, obj)
    ]
    if not any(len(each) for each in points):
        own = pose.skeleton(obj).tips if obj.type == "ARMATURE" else np.array(obj.bound_box)
        own = own if np.ptp(own) else np.array([[-0.5] * 3, [0.5] * 3]) * obj.empty_display_size
        points = [transformed(pose.world_matrix(obj), own)]
    return np.concatenate(points)


@dataclass(frozen=True)
class Cycle:
    character: Object
    clip: Action | None
    gait: Gait
    seconds: float

    def table(self, scene: Scene) -> Object:
        """A new object of the cycle's poses, for agents to instance."""
        with Stage(scene) as stage:
            read = _cast(stage, self.character, parts_of(scene, self.character), self.clip)
            stage.go_to(self.clip.frame_range[0] if self.clip else scene.frame_current)
            mesh = bpy.data.meshes.new_from_object(
                read(0)[0], preserve_all_data_layers=True, depsgraph=stage.depsgraph
            )
        mesh.name = f"{self.character.name} Poses"
        return flocks.pose_table(mesh.name, mesh, self.gait.poses)


def sample(scene: Scene, obj: Object, clip: Action | None, facing: str) -> Task[Cycle]:
    """Play the clip once on stand-ins, and keep its poses."""
    parts, name = parts_of(scene, obj), f"'{obj.name}'"
    data: list[Any] = [part.data for part in parts]
    if not any(mesh.polygons for mesh in data):
        raise SakugaError(
            f"{name} has no mesh to show: choose another character, or run Body from Bones"
        )
    room = max(POSE_BUDGET // sum(len(mesh.vertices) for mesh in data), 8)
    first, last = clip.frame_range if clip else (scene.frame_current,) * 2
    times = np.linspace(first, last, min(round(2 * (last - first)), MOST_POSES, room) + 1).tolist()

    def cast(stage: Stage) -> Callable[[float], tuple[Floats, Floats]]:
        read = _cast(stage, obj, parts, clip)

        def posed(time: float) -> tuple[Floats, Floats]:
            whole, matrix = read(time)
            check_size(name, len(whole.data.vertices), MOST_VERTICES, "vertices", "decimate it")
            return meshes.world_points(whole, meshes.points(whole.data)) - matrix[:3, 3], matrix

        return posed

    poses, matrices = zip(*(yield from record(scene, times, "Reading the clip", cast)), strict=True)
    if len({len(points) for points in poses}) > 1:
        raise SakugaError(f"{name} changes its number of vertices: apply its modifiers")
    gait = Gait.of(np.array(poses), forward(obj, facing, matrices[0]))
    return Cycle(obj, clip, gait, (last - first) / shots.of(scene, 0, 0).fps or 1)


def _cast(
    stage: Stage, obj: Object, parts: list[Object], clip: Action | None
) -> Callable[[float], tuple[Any, Floats]]:
    """Returns a reader of the evaluated whole, and of the character's matrix."""
    originals = list(dict.fromkeys([obj, *parts, *objects.descendants(obj)]))
    cast = dict(zip(originals, stage.troupe(originals), strict=True))
    if clip != keys.action_of(obj):
        keys.assign(cast[obj], clip)
    if obj.type == "ARMATURE":
        layers.leave_out(cast[obj])
    for part in parts:
        if drape := nodes.modifier_with(cast[part], properties.stored(part).cloth.tree):
            drape.show_viewport = False
    whole = flocks.join_on(stage, [cast[part] for part in parts])
    return lambda _: (
        stage.evaluated(whole),
        pose.checked(obj.name, stage.evaluated(cast[obj]).matrix_world),
    )
