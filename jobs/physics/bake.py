"""Simulates all of a scene's props, ragdolls and ropes in one world."""

from collections.abc import Mapping

import numpy as np
from bpy.types import Object, Scene

from ... import properties
from ...bridge.data import actions, objects
from ...bridge.nodes import vertex_cache
from ...errors import SakugaError, check_size
from ...messages import Message, counted, joined, quoted
from ...properties import ActionSettings
from ...properties.physics import PhysicsSceneSettings
from ...solvers.frames import FrameRange
from ...solvers.math.arrays import Floats, inverted, transformed
from ...solvers.particles.world import World
from ...solvers.physics import rope, simulation
from ...solvers.physics.joint_ranges import MAX_PARTS
from ...solvers.physics.model import Assembly, RigidBody
from ...solvers.progress import Task, finish
from ..core.runner import Job, Report
from ..results.action_result import ActionResult
from ..world import environment
from . import participants, props, ragdolls, ropes, starts
from .participants import JOB, BakeContext, Place

MAX_BODIES, MAX_POSES = 600, 3_000_000
SUFFIX = "Physics"


def bake(scene: Scene, frame_range: FrameRange) -> Job:
    rigs, prop_objects, rope_objects = (
        participants.of_kind(scene, kind) for kind in ("RAGDOLL", "PROP", "ROPE")
    )
    _check(scene, frame_range, rigs, prop_objects, rope_objects)
    results = {obj: ActionResult(obj, JOB) for obj in (*rigs, *prop_objects)}
    spans = [frame_range.frames, *(result.span(scene, frame_range) for result in results.values())]
    span = range(min(each.start for each in spans), max(each.stop for each in spans))
    baking = BakeContext(scene, frame_range, span, participants.metres(scene))

    places = [(obj, "") for obj in (*prop_objects, *rope_objects)]
    places += [end for obj in rope_objects for end in ropes.ends(obj)]
    animated = yield from participants.sample(scene, places, span, results)
    paths = {
        obj: starts.without_old_flight(
            results[obj].source, animated[obj, ""], baking.inside.start + baking.launch(obj).release
        )
        for obj in prop_objects
    }
    parts = yield from props.parts(baking, paths)
    ragdoll_bakes = {}
    for rig in rigs:
        ragdoll_bakes[rig] = ragdolls.RagdollBake(
            rig, baking, (yield from results[rig].sample(scene, span))
        )
    solid = Assembly.joined(
        [Assembly([*parts.values()]), *(each.ragdoll.assembly for each in ragdoll_bakes.values())]
    )
    first = [part.path[0] for part in solid.parts]
    first += [baking.metres @ each[baking.inside.start, 0] for each in animated.values()]
    world = yield from _world(baking, np.mean(first, 0)[:3, 3])

    def part_at(place: Place) -> RigidBody:
        return parts[place[0]] if place[0] in parts else ragdoll_bakes[place[0]].part_of(place[1])

    planes = world.colliders.planes(world.carriers[0])
    rope_bakes = [ropes.RopeBake(obj, baking, animated, part_at, planes) for obj in rope_objects]
    assembly = Assembly.joined([solid, *(each.assembly for each in rope_bakes)])
    poses, beneath = yield from simulation.simulate(
        assembly, world, _settings(baking, bool(prop_objects or rope_objects))
    )

    for rig, channels in [(rig, each.channels(poses)) for rig, each in ragdoll_bakes.items()]:
        results[rig].write(SUFFIX, np.array(span), channels, frame_range)
    sheared = _write_props(baking, parts, poses, animated, results)
    kept = [name for each in rope_bakes for name in each.write(poses)]

    baked = [counted(len(prop_objects), "prop")] if prop_objects else []
    baked += [counted(len(rope_objects), "rope")] if rope_objects else []
    baked += [counted(len(rigs), "ragdoll")] if rigs else []
    owners = {part: obj for obj, part in parts.items()}
    owners |= {
        part: rig for rig, each in ragdoll_bakes.items() for part in each.ragdoll.assembly.parts
    }
    warnings = [
        *(Message("'{}' was edited, and is kept", name) for name in kept),
        *(
            Message("'{}' starts under the floor: lower Floor Height", owners[part].name)
            for part in beneath
            if part in owners
        ),
        *(
            Message("'{}' is distorted by its parent's uneven scale: apply that", obj.name)
            for obj in sheared
        ),
        *(
            Message("'{}' is too short: give it Slack", each.obj.name)
            for each in rope_bakes
            if each.is_stretched(poses)
        ),
        *(
            Message("'{}' is released after the last frame: lower its Release", obj.name)
            for obj in results
            if participants.settings_of(obj).release >= frame_range.end > frame_range.start
        ),
    ]
    text = Message("Baked {} over {}", joined(baked), counted(len(frame_range), "frame"))
    return Report(text).with_warnings(*warnings[:1])


def clear(scene: Scene) -> Report:
    baked = [obj for obj in scene.objects if _is_baked(obj)]
    for obj in baked:
        objects.check_editable(obj)
    results = {obj: ActionResult(obj, JOB) for obj in baked if participants.kind_of(obj) != "ROPE"}
    kept = [
        obj for obj in baked if not (results[obj].clear() if obj in results else ropes.clear(obj))
    ]
    PhysicsSceneSettings.of(scene).order = ""
    if kept:
        return Report("Removed the physics").with_warnings(
            Message("the edited bake of '{}' is kept", kept[0].name)
        )
    return Report("Removed the physics")


def _is_baked(obj: Object) -> bool:
    if participants.kind_of(obj) == "ROPE":
        return bool(participants.settings_of(obj).tree)
    action = actions.action_of(obj)
    return bool(action and ActionSettings.stored(action).job == JOB)


def _check(
    scene: Scene,
    frame_range: FrameRange,
    rigs: list[Object],
    prop_objects: list[Object],
    rope_objects: list[Object],
) -> None:
    if not (rigs or prop_objects or rope_objects):
        raise SakugaError(
            "'{}' has nothing to simulate: set up a prop, rope or ragdoll", scene.name
        )
    for obj in rope_objects:
        objects.check_editable(obj)
    links = [participants.settings_of(obj).links for obj in rope_objects]
    for obj in (*rigs, *prop_objects):
        properties.check_readable(obj)
    name, bodies = quoted(scene.name), len(prop_objects) + MAX_PARTS * len(rigs) + sum(links)
    check_size(name, bodies, MAX_BODIES, "bodies", "use fewer props, or ropes of fewer links")
    check_size(name, bodies * len(frame_range), MAX_POSES, "poses", "shorten the range")
    points = max(links, default=0) * rope.RINGS * rope.SIDES * len(frame_range)
    check_size(name, points, vertex_cache.MAX_POINTS, "cached points", "shorten the range")


def _world(baking: BakeContext, middle: Floats) -> Task[World]:
    """The world to simulate in, without the colliders that the simulation itself moves."""
    moved = {
        obj
        for obj in baking.scene.objects
        if participants.kind_of(obj) != "NONE"
        or participants.carrier(obj)
        or ((rig := objects.skinned_to(obj)) and participants.kind_of(rig) == "RAGDOLL")
    }
    place = transformed(inverted(baking.metres), middle)
    return environment.of_scene(baking.scene, baking.frame_range, baking.metres, moved, place)


def gravity(scene: Scene, frame_range: FrameRange) -> tuple[tuple[float, ...], bool]:
    """The scene's gravity, and whether it is on.

    If keyed, both are read on the range's first frame.
    """
    acceleration, is_on = (
        actions.evaluate_setting(scene, name, [frame_range.start])[0]
        for name in ("gravity", "use_gravity")
    )
    return tuple(acceleration.tolist()), bool(is_on[0])


def _settings(baking: BakeContext, has_fast_bodies: bool) -> simulation.SimulationSettings:
    scene, settings = baking.scene, PhysicsSceneSettings.of(baking.scene)
    # Props spin and ropes whip much faster than limbs fall.
    rate = 24 * settings.quality * (2 if has_fast_bodies else 1)
    acceleration, is_on = gravity(scene, baking.frame_range)
    return simulation.SimulationSettings(
        baking.frame_range.fps, np.array(acceleration) * is_on, rate, settings.pre_roll
    )


def _write_props(
    baking: BakeContext,
    parts: Mapping[Object, RigidBody],
    poses: Mapping[RigidBody, Floats],
    animated: Mapping[Place, Floats],
    results: Mapping[Object, ActionResult],
) -> list[Object]:
    """Key the props, parents first. Returns those that a parent's uneven scale distorts."""
    sheared = []
    for obj in sorted(parts, key=lambda each: len([*participants.lineage(each)])):
        place, part = (obj, ""), parts[obj]
        now = animated[place]
        if any(each in results for each, _ in participants.lineage(obj) if each != obj):
            now = finish(
                participants.sample(baking.scene, [place], baking.span, {obj: results[obj]})
            )[place]
        channels, is_exact = props.channels(obj, baking, part, poses[part], animated[place], now)
        results[obj].write(SUFFIX, np.array(baking.span), channels, baking.frame_range)
        sheared += [obj] * (not is_exact)
    return sheared
