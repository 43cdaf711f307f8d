"""Finds the scene's props, ragdolls and ropes, and reads what they have in common."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from bpy.types import Object, Scene

from ...bridge.animation import pose, snapshot
from ...bridge.animation.temp_scene import TempScene, relink, sample_frames
from ...bridge.data import actions, objects, timeline
from ...properties import ObjectSettings
from ...properties.physics import PhysicsSceneSettings, PhysicsSettings
from ...solvers.frames import FrameRange
from ...solvers.math.arrays import Floats, Ints, mean_scale, transformed
from ...solvers.particles.world import HUMAN_HEIGHT, to_metres
from ...solvers.physics.model import SurfaceMaterial
from ...solvers.physics.props import Launch
from ...solvers.progress import Task
from ..results.action_result import ActionResult

JOB = "physics"
LIFE_SIZE = 0.7, 2.7
"""Characters of these heights are taken to be modelled in metres."""
_TYPES = {"PROP": "MESH", "ROPE": "MESH", "RAGDOLL": "ARMATURE"}
_MOVES = ("location", "rotation", "scale", "delta_", "pose.")

Place = tuple[Object, str]
"""An object, and the name of one of its bones or ""."""


@dataclass(frozen=True)
class BakeContext:
    """The frames and the scale of one bake."""

    scene: Scene
    frame_range: FrameRange
    span: range
    """The frames that are keyed: the baked range, and those of the scene and inputs around it."""
    metres: Floats

    @property
    def inside(self) -> slice:
        """The part of `span` that is simulated."""
        return self.frame_range.within(self.span)

    @property
    def nearest(self) -> Ints:
        """For each frame of `span`, the index of the nearest simulated frame."""
        return (
            np.clip(self.span, self.frame_range.start, self.frame_range.end)
            - self.frame_range.start
        )

    def launch(self, obj: Object) -> Launch:
        settings = settings_of(obj)
        release = max(settings.release - self.frame_range.start, 0)
        velocity = self.metres[0, 0] * np.array(settings.velocity, float)
        return Launch(release, velocity, np.array(settings.spin, float), self.frame_range.fps)


def settings_of(obj: Object) -> Any:
    return PhysicsSettings.of(obj)


def kind_of(obj: Object) -> str:
    """ "PROP", "RAGDOLL", "ROPE" or "NONE". An object converted to another type is "NONE"."""
    kind = PhysicsSettings.stored(obj).kind
    return kind if _TYPES.get(kind) == obj.type else "NONE"


def of_kind(scene: Scene, *kinds: str) -> list[Object]:
    return sorted((obj for obj in scene.objects if kind_of(obj) in kinds), key=lambda obj: obj.name)


def material(obj: Object) -> SurfaceMaterial:
    settings = settings_of(obj)
    bounce = settings.bounce * (settings.kind == "PROP")
    return SurfaceMaterial(settings.friction, bounce, settings.damping)


def lineage(obj: Object, bone: str = "") -> Iterator[Place]:
    """The object, and then its parents, each with the bone that its child is parented to."""
    yield obj, bone
    if obj.parent:
        yield from lineage(obj.parent, obj.parent_bone if obj.parent_type == "BONE" else "")


def carrier(obj: Object, bone: str = "") -> Place | None:
    """The prop or the ragdoll's bone that moves the object or its bone."""
    return next(
        (
            (each, bone)
            for each, bone in lineage(obj, bone)
            if kind_of(each) == "PROP" or (kind_of(each) == "RAGDOLL" and bone)
        ),
        None,
    )


def is_animated(obj: Object) -> bool:
    """Whether it may move. Keys on its colour or visibility do not count."""
    return any(
        each.constraints or any(one.data_path.startswith(_MOVES) for one in actions.animated(each))
        for each, _ in lineage(obj)
    )


def set_kind(obj: Object, kind: str, release: int, given: Mapping[str, Any]) -> None:
    """Make the object a body of that kind, and apply the settings `given`."""
    settings = PhysicsSettings.stamp(obj)
    if settings.kind != kind:
        settings.kind, settings.release = kind, release
    for name, value in given.items():
        setattr(settings, name, value)


def metres(scene: Scene) -> Floats:
    """The 4×4 scale from scene units to the solver's metres."""
    if height := PhysicsSceneSettings.of(scene).height:
        return to_metres(height)
    rigs = of_kind(scene, "RAGDOLL") or [
        obj
        for obj in scene.objects
        if objects.pose_bones(obj) and ObjectSettings.stored(obj).colliders
    ]
    sizes = [
        pose.skeleton(rig).size * float(mean_scale(pose.reference_matrix(rig))) for rig in rigs
    ]
    height = float(np.median(sizes or [HUMAN_HEIGHT]))
    return to_metres(HUMAN_HEIGHT if LIFE_SIZE[0] < height < LIFE_SIZE[1] else height)


def sample(
    scene: Scene, places: Sequence[Place], frames: range, results: Mapping[Object, ActionResult]
) -> Task[dict[Place, Floats]]:
    """For each place, (frames, 2, 4, 4): its matrix in the world, and its object's own transform.

    The objects of the `results` move as they did before those.
    """
    if not places:
        return {}
    needed = dict.fromkeys(each for obj, _ in places for each, _ in lineage(obj))

    def setup(temp_scene: TempScene) -> Callable[[int], Floats]:
        copies = {obj: temp_scene.add_copy(obj) for obj in needed}
        for obj, copy in copies.items():
            relink(copy, copies)
            if obj in results:
                results[obj].rewind(copy)
            for modifier in copy.modifiers if kind_of(obj) != "NONE" else ():
                modifier.show_viewport = False

        def read(obj: Object, bone: str) -> Any:
            evaluated = temp_scene.evaluated(copies[obj])
            world = evaluated.matrix_world
            return world @ evaluated.pose.bones[
                bone
            ].matrix if bone else world, evaluated.matrix_basis

        return lambda _: np.array([read(*place) for place in places], float)

    taken = np.array((yield from sample_frames(scene, frames, "Reading objects", setup))).swapaxes(
        0, 1
    )
    return {
        place: pose.finite(place[0].name, own) for place, own in zip(places, taken, strict=True)
    }


def first_frame(scene: Scene) -> int:
    """The release frame that leaves a body at its start on the scene's first frame."""
    return ceil(timeline.time_of(scene, scene.frame_start))


def matrix(scene: Scene, obj: Object, bone: str, time: int) -> Floats:
    """The world matrix of an object or its bone, on an animation frame."""
    if not bone:
        return pose.checked(obj.name, snapshot.matrix(scene, obj, time))
    with snapshot.evaluated(scene, obj, time) as rig:
        return pose.checked(obj.name, rig.matrix_world @ pose.named(rig, bone).matrix)


def centre(scene: Scene, obj: Object, bone: str, time: int) -> Floats:
    """The middle of a bone or a mesh, and the origin of anything else."""
    local = np.zeros(3)
    if bone:
        local[1] = pose.named(obj, bone).bone.length / 2
    elif obj.type == "MESH":
        local = snapshot.box(scene, obj, time).mean(0)
    return transformed(matrix(scene, obj, bone, time), local)
