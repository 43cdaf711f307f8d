"""A prop: from a mesh object to a part, and back to the object's keys."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from bpy.types import Object, Scene

from ... import properties
from ...bridge import buffers, keys, meshes, objects, pose, timeline
from ...bridge.stage import Stage, record
from ...errors import SakugaError, check_size
from ...solvers import rotations
from ...solvers.arrays import Floats, inverted, length
from ...solvers.physics import props, solids
from ...solvers.physics.parts import Part
from ...solvers.progress import Progress, Task, finish
from . import members
from .members import Take

MOST_VERTICES = 2_000_000
_SCALES = ("scale", "delta_scale")


def check(obj: Object) -> None:
    if obj.rigid_body:
        raise SakugaError(f"'{obj.name}' is one of Blender's rigid bodies: remove that first")


def unfitness(obj: Object) -> str:
    """Why a mesh is not for making a prop of, or nothing."""
    if members.kind_of(obj) == "ROPE" or properties.is_generated(obj):
        return f"'{obj.name}' was made by Sakuga, and cannot be a prop: select another mesh"
    if rig := objects.skinned_to(obj):
        return (
            f"'{obj.name}' is deformed by '{rig.name}': set that up as a ragdoll, "
            "or apply the modifier"
        )
    return ""


def check_new(scene: Scene, chosen: Sequence[Object]) -> None:
    for obj in chosen:
        objects.check_editable(obj)
        properties.of(obj)
        check(obj)
    finish(shapes(scene, chosen, timeline.start(scene)))


def shapes(scene: Scene, chosen: Sequence[Object], frame: int) -> Task[list[Floats]]:
    """The objects' vertices as they are rendered, each in its own space."""

    def cast(stage: Stage) -> Callable[[int], list[Floats]]:
        copies = [stage.as_rendered(obj) for obj in chosen]
        return lambda _: [meshes.points(stage.evaluated(copy).data) for copy in copies]

    (found,) = yield from record(scene, [frame], "Reading meshes", cast)
    for obj, points in zip(chosen, found, strict=True):
        check_size(f"'{obj.name}'", len(points), MOST_VERTICES, "vertices", "decimate it")
        if not np.isfinite(points).all():
            raise SakugaError(f"'{obj.name}' has a vertex that is not a number: delete it")
        if not len(points) or not np.ptp(points, axis=0).any():
            raise SakugaError(f"'{obj.name}' has no size: a prop needs some vertices")
    return found


def parts(take: Take, animated: dict[Object, Floats]) -> Task[dict[Object, Part]]:
    """From each prop's matrices in the world on the frames of the span."""
    if not animated:
        return {}
    found, known = {}, {}
    every = yield from shapes(take.scene, list(animated), take.shot.start)
    for done, (obj, points) in enumerate(zip(animated, every, strict=True)):
        settings, launch = members.settings_of(obj), take.launch(obj)
        _check_free(obj, take)
        matrices = take.metres @ animated[obj][take.inside]
        released = pose.checked(obj.name, matrices[min(launch.release, len(matrices) - 1)])
        points = props.true_size(points, released)
        # Copies of one mesh, at one scale, share their solid.
        size = length(points).max()
        same = buffers.fingerprint(
            [np.rint(1e4 * points / size).astype(int), f"{size:.5g}", settings.use_ball]
        )
        if same not in known:
            known[same] = solids.of(points, settings.use_ball)
        found[obj] = props.part(known[same], matrices, launch, settings.mass, members.material(obj))
        yield Progress("Reading meshes", done + 1, len(animated))
    return found


def _check_free(obj: Object, take: Take) -> None:
    check(obj)
    release = members.settings_of(obj).release
    later = range(max(release, take.shot.start) + 1, take.shot.end + 1)
    for constraint in (each for each in obj.constraints if each.enabled):
        acts = keys.played(obj, constraint.path_from_id("influence"), later).any()
        if acts and constraint.type != "CHILD_OF":
            raise SakugaError(
                f"'{obj.name}' is held by the constraint '{constraint.name}' after its release: "
                "disable that, or key its influence to 0"
            )
    above = next((members.carrier(*place) for place in [*members.lineage(obj)][1:]), None)
    if above and take.launch(above[0]).release < take.launch(obj).release < len(take.shot):
        raise SakugaError(
            f"'{obj.name}' hangs from '{above[0].name}', which is released first: "
            "release it no later, or clear its parent"
        )


def channels(
    obj: Any, take: Take, part: Part, poses: Floats, animated: Floats, now: Floats
) -> tuple[list[keys.Channel], bool]:
    """The object's keys, and whether they can give its motion exactly.

    `animated` and `now` are as `members.sample` gives them, without and with its parents' bakes.
    """
    release = min(part.release, len(take.shot) - 1) + take.inside.start
    moved = poses[take.nearest] @ inverted(part.start)
    world = inverted(take.metres) @ moved @ take.metres @ animated[release, 0]
    basis = now[:, 1] @ np.linalg.pinv(now[:, 0]) @ world
    own = slice(None if part.release >= len(take.shot) else release + 1)
    basis[own] = animated[own, 1]
    scale, delta_scale = (keys.played(obj, name, [take.span[release]])[0] for name in _SCALES)
    signs = np.sign(scale * delta_scale)
    location, turns, is_exact = props.own_transform(basis, signs)
    undone = rotations.inverse(_delta_rotations(obj, take.span))
    location = location - keys.played(obj, "delta_location", take.span)
    return [
        keys.channel(obj, "location", location),
        keys.rotation_channel(obj, undone @ turns),
    ], is_exact


def _delta_rotations(obj: Object, frames: range) -> Floats:
    """(frames, 3, 3). Blender gives an axis and angle no delta."""
    if obj.rotation_mode == "AXIS_ANGLE":
        return np.eye(3)[None]
    if obj.rotation_mode == "QUATERNION":
        return rotations.from_quaternion(keys.played(obj, "delta_rotation_quaternion", frames))
    return rotations.from_euler(keys.played(obj, "delta_rotation_euler", frames), obj.rotation_mode)
