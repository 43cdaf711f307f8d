"""Reads what swaying parts must stay out of: the skin, baked cloth, and a wig's wearer."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from bpy.types import Object, Scene

from ... import properties
from ...bridge.animation import pose, snapshot
from ...bridge.animation.temp_scene import TempScene, sample_frames
from ...bridge.data import meshes, objects
from ...bridge.nodes import modifiers
from ...bridge.scene import skin
from ...properties.cloth import ClothSettings
from ...solvers.frames import FrameRange
from ...solvers.math.arrays import Floats, inverted, length, mean_scale, transformed
from ...solvers.progress import Task
from ...solvers.rig import growth
from ...solvers.rig.skeleton import Skeleton
from ...solvers.skin.samples import AnimatedMesh, SkinnedMesh
from ...solvers.sway.wearer import Wearer
from ..rig import humanoid, sway_layers
from ..world import colliders, environment


def parts_of(scene: Scene, rig: Object) -> list[Object]:
    """The rig's visible meshes, without those of the rigs that it wears."""
    parts = objects.meshes_of(rig, scene)
    return [
        each for each in parts if objects.rig_of(each) == rig and not properties.is_generated(each)
    ]


def at_rest(scene: Scene, rig: Object, skeleton: Skeleton) -> Task[SkinnedMesh]:
    return skin.at_rest(scene, parts_of(scene, rig), rig, skeleton.names, colliders.body_mask)


def wearer_of(rig: Object) -> tuple[Object, str] | None:
    """The armature that the rig is parented or constrained to, and the bone if it is on one."""
    constraints: Any = rig.constraints
    for each in constraints:
        follows = each.type in ("CHILD_OF", "COPY_TRANSFORMS") and each.enabled and each.influence
        if follows and each.target and each.target.type == "ARMATURE" and each.target != rig:
            return each.target, each.subtarget
    host = objects.rig_of(rig.parent) if rig.parent else None
    return (host, skin.carrying_bone(rig, host)) if host and host != rig else None


def wearer(scene: Scene, rig: Object, frame_range: FrameRange) -> Task[Wearer | None]:
    """The character that wears the rig, if any, with her motion in the world."""
    if not (found := wearer_of(rig)):
        return None
    host, name = found
    motion = yield from pose.sample_at_any_size(
        scene, host, frame_range.frames, sway_layers.leave_out
    )
    skeleton, time = motion.skeleton, snapshot.reference_frame(scene, rig)
    bone = skeleton.names.index(name) if name in skeleton.names else -1
    then = yield from pose.sample(scene, host, [time], sway_layers.leave_out)
    placement = inverted(pose.checked(host.name, then.world[0])) @ snapshot.matrix(scene, rig, time)
    mesh = yield from at_rest(scene, host, skeleton)
    if not (len(mesh.triangles) and _is_worn(rig, host, skeleton, placement)):
        return None
    if bone >= 0:
        placement = (
            skeleton.rest[bone] @ inverted(pose.checked(name, then.pose[0, bone])) @ placement
        )
    shapes, carried_by = environment.body_of(scene, host, skeleton)
    motion = growth.at_full_size(motion.inbetweened(frame_range))
    return Wearer(motion, shapes, carried_by, mesh, bone, placement)


def _is_worn(rig: Object, host: Object, skeleton: Skeleton, placement: Floats) -> bool:
    """Whether the rig is part of the host's dress, and not a rider or a part of a large machine.

    One that has legs is worn only if it is an outfit, whose skeleton is a copy of the host's.
    """
    own = pose.skeleton(rig)
    thigh, host_thigh = (
        humanoid.roles(*each).get("thigh.L") for each in ((rig, own), (host, skeleton))
    )
    if thigh is None:
        ratio = skeleton.size / (own.size * mean_scale(placement))
        return host_thigh is not None or bool(0.5 < ratio < 8)
    if host_thigh is None:
        return False
    apart = transformed(placement, own.heads[thigh]) - skeleton.heads[host_thigh]
    return bool(length(apart) < 0.02 * skeleton.size)


def baked_cloth(
    scene: Scene, rig: Object, swaying: Collection[str], frame_range: FrameRange
) -> Task[list[AnimatedMesh]]:
    """The cloth that the rig wears, in its armature space.

    Cloth that hangs on the `swaying` bones is left out, since it depends on their sway.
    """
    found = []
    for obj in parts_of(scene, rig):
        settings = ClothSettings.stored(obj)
        if settings.enabled and modifiers.running(obj, settings.tree):
            found.append((yield from _cloth(scene, obj, rig, swaying, frame_range)))
    return list(filter(None, found))


def _cloth(
    scene: Scene, obj: Object, rig: Object, swaying: Collection[str], frame_range: FrameRange
) -> Task[AnimatedMesh | None]:
    def up_to_the_bake(temp_scene: TempScene) -> Object:
        temp_copy: Any = temp_scene.add_copy(obj)
        stack = list(temp_copy.modifiers)
        bake = modifiers.running(temp_copy, ClothSettings.of(obj).tree)
        for modifier in stack[stack.index(bake) + 1 :]:
            modifier.show_viewport = False
        return temp_copy

    with TempScene(scene) as temp_scene:
        temp_copy = up_to_the_bake(temp_scene)
        temp_scene.go_to(frame_range.start)
        evaluated = temp_scene.evaluated(temp_copy)
        mesh, is_body = meshes.triangles(evaluated.data), colliders.body_mask(evaluated)
        used, triangles = np.unique(
            mesh.corners[~is_body[mesh.corners].all(1)], return_inverse=True
        )
        sways = meshes.weights(evaluated, list(swaying))[used].any()
    if sways or not len(used) or skin.carrying_bone(obj, rig) in swaying:
        return None

    def setup(temp_scene: TempScene) -> Callable[[int], Floats]:
        temp_copy, wearing = up_to_the_bake(temp_scene), temp_scene.add_copy(rig)

        def read(_: int) -> Floats:
            evaluated = temp_scene.evaluated(temp_copy)
            to_rig = (
                temp_scene.evaluated(wearing).matrix_world.inverted_safe() @ evaluated.matrix_world
            )
            points = meshes.same_points(evaluated, len(mesh.points))[used]
            return transformed(pose.finite(obj.name, to_rig), points).astype(np.float32)

        return read

    points = yield from sample_frames(scene, frame_range.frames, "Reading the mesh", setup)
    return AnimatedMesh(pose.finite(obj.name, np.array(points)), triangles.reshape(-1, 3))
