"""Converts a prop from a mesh object to a rigid body, and its simulated motion back to keys."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from bpy.types import Object, Scene

from ... import properties
from ...bridge.animation import pose
from ...bridge.animation.temp_scene import TempScene, sample_frames
from ...bridge.data import actions, buffers, meshes, objects, timeline
from ...errors import SakugaError, check_size
from ...messages import Message, quoted
from ...solvers.math import rotations
from ...solvers.math.arrays import Floats, inverted, length
from ...solvers.physics import mass_properties, props
from ...solvers.physics.model import RigidBody
from ...solvers.progress import Progress, Task, finish
from . import participants
from .participants import BakeContext

MAX_VERTICES = 2_000_000
_SCALES = ("scale", "delta_scale")


def check(obj: Object) -> None:
    if obj.rigid_body:
        raise SakugaError("'{}' is one of Blender's rigid bodies: remove that first", obj.name)


def refusal(obj: Object) -> Message | None:
    """Why the mesh cannot be a prop, or None."""
    if participants.kind_of(obj) == "ROPE" or properties.is_generated(obj):
        return Message(
            "'{}' was made by Sakuga, and cannot be a prop: select another mesh", obj.name
        )
    if rig := objects.skinned_to(obj):
        return Message(
            "'{}' is deformed by '{}': set that up as a ragdoll, or apply the modifier",
            obj.name,
            rig.name,
        )
    return None


def check_new(scene: Scene, chosen: Sequence[Object]) -> None:
    for obj in chosen:
        objects.check_editable(obj)
        properties.check_readable(obj)
        check(obj)
    finish(shapes(scene, chosen, timeline.start(scene)))


def shapes(scene: Scene, chosen: Sequence[Object], frame: int) -> Task[list[Floats]]:
    """The objects' vertices as they are rendered, each in its own space."""

    def setup(temp_scene: TempScene) -> Callable[[int], list[Floats]]:
        copies = [temp_scene.as_rendered(obj) for obj in chosen]
        return lambda _: [meshes.points(temp_scene.evaluated(copy).data) for copy in copies]

    (found,) = yield from sample_frames(scene, [frame], "Reading meshes", setup)
    for obj, points in zip(chosen, found, strict=True):
        check_size(quoted(obj.name), len(points), MAX_VERTICES, "vertices", "decimate it")
        if not np.isfinite(points).all():
            raise SakugaError("'{}' has a vertex that is not a number: delete it", obj.name)
        if not len(points) or not np.ptp(points, axis=0).any():
            raise SakugaError("'{}' has no size: a prop needs some vertices", obj.name)
    return found


def parts(baking: BakeContext, animated: dict[Object, Floats]) -> Task[dict[Object, RigidBody]]:
    """Each prop's rigid body, from its animated world matrices on the frames of the span."""
    if not animated:
        return {}
    found, known = {}, {}
    every = yield from shapes(baking.scene, list(animated), baking.frame_range.start)
    for done, (obj, points) in enumerate(zip(animated, every, strict=True)):
        settings, launch = participants.settings_of(obj), baking.launch(obj)
        _check_free(obj, baking)
        matrices = baking.metres @ animated[obj][baking.inside]
        released = pose.checked(obj.name, matrices[min(launch.release, len(matrices) - 1)])
        points = props.true_size(points, released)
        # Copies of one mesh, at one scale, share their solid.
        size = length(points).max()
        same = buffers.fingerprint(
            [np.rint(1e4 * points / size).astype(int), f"{size:.5g}", settings.use_ball]
        )
        if same not in known:
            known[same] = mass_properties.of(points, settings.use_ball)
        found[obj] = props.part(
            known[same], matrices, launch, settings.mass, participants.material(obj)
        )
        yield Progress(Message("Reading meshes"), done + 1, len(animated))
    return found


def _check_free(obj: Object, baking: BakeContext) -> None:
    check(obj)
    release = participants.settings_of(obj).release
    later = range(max(release, baking.frame_range.start) + 1, baking.frame_range.end + 1)
    for constraint in (each for each in obj.constraints if each.enabled):
        acts = actions.evaluate_setting(obj, constraint.path_from_id("influence"), later).any()
        if acts and constraint.type != "CHILD_OF":
            raise SakugaError(
                "'{}' is held by the constraint '{}' after its release: "
                "disable that, or key its influence to 0",
                obj.name,
                constraint.name,
            )
    above = next((participants.carrier(*place) for place in [*participants.lineage(obj)][1:]), None)
    if above and baking.launch(above[0]).release < baking.launch(obj).release < len(
        baking.frame_range
    ):
        raise SakugaError(
            "'{}' hangs from '{}', which is released first: "
            "release it no later, or clear its parent",
            obj.name,
            above[0].name,
        )


def channels(
    obj: Any, baking: BakeContext, part: RigidBody, poses: Floats, animated: Floats, now: Floats
) -> tuple[list[actions.Channel], bool]:
    """The object's keys, and whether they can give its motion exactly.

    `animated` and `now` are from `participants.sample`, without and with its parents' bakes.
    """
    release = min(part.release, len(baking.frame_range) - 1) + baking.inside.start
    moved = poses[baking.nearest] @ inverted(part.start)
    world = inverted(baking.metres) @ moved @ baking.metres @ animated[release, 0]
    basis = now[:, 1] @ np.linalg.pinv(now[:, 0]) @ world
    own = slice(None if part.release >= len(baking.frame_range) else release + 1)
    basis[own] = animated[own, 1]
    scale, delta_scale = (
        actions.evaluate_setting(obj, name, [baking.span[release]])[0] for name in _SCALES
    )
    signs = np.sign(scale * delta_scale)
    location, turns, is_exact = props.own_transform(basis, signs)
    undone = rotations.inverse(_delta_rotations(obj, baking.span))
    location = location - actions.evaluate_setting(obj, "delta_location", baking.span)
    return [
        actions.channel(obj, "location", location),
        actions.rotation_channel(obj, undone @ turns),
    ], is_exact


def _delta_rotations(obj: Object, frames: range) -> Floats:
    """(frames, 3, 3). Blender gives an axis and angle no delta."""
    if obj.rotation_mode == "AXIS_ANGLE":
        return np.eye(3)[None]
    if obj.rotation_mode == "QUATERNION":
        return rotations.from_quaternion(
            actions.evaluate_setting(obj, "delta_rotation_quaternion", frames)
        )
    return rotations.from_euler(
        actions.evaluate_setting(obj, "delta_rotation_euler", frames), obj.rotation_mode
    )
