"""Simulates all of a scene's props, ragdolls and ropes in one world."""

from collections.abc import Mapping

import numpy as np
from bpy.types import Object, Scene

from ... import properties
from ...bridge import cache, keys, objects
from ...errors import SakugaError, check_size
from ...solvers.arrays import Floats, inverted, transformed
from ...solvers.physics import rope, simulation
from ...solvers.physics.joint_ranges import MOST_PARTS
from ...solvers.physics.parts import Assembly, Part
from ...solvers.progress import Task, finish
from ...solvers.timing import Shot
from ...solvers.verlet.world import World
from .. import surroundings
from ..results.action_result import ActionResult
from ..runner import Job, Report, counted
from . import members, props, ragdolls, ropes, starts
from .members import JOB, Place, Take

MOST_BODIES, MOST_POSES = 600, 3_000_000
SUFFIX = "Physics"


def bake(scene: Scene, shot: Shot) -> Job:
    rigs, things, cords = (members.of_kind(scene, kind) for kind in ("RAGDOLL", "PROP", "ROPE"))
    _check(scene, shot, rigs, things, cords)
    results = {obj: ActionResult(obj, JOB) for obj in (*rigs, *things)}
    spans = [shot.frames, *(result.span(scene, shot) for result in results.values())]
    span = range(min(each.start for each in spans), max(each.stop for each in spans))
    take = Take(scene, shot, span, members.metres(scene))

    places = [(obj, "") for obj in (*things, *cords)]
    places += [end for obj in cords for end in ropes.ends(obj)]
    animated = yield from members.sample(scene, places, span, results)
    paths = {
        obj: starts.without_old_flight(
            results[obj].source, animated[obj, ""], take.inside.start + take.launch(obj).release
        )
        for obj in things
    }
    parts = yield from props.parts(take, paths)
    limp = {}
    for rig in rigs:
        limp[rig] = ragdolls.Limp(rig, take, (yield from results[rig].sample(scene, span)))
    solid = Assembly.joined(
        [Assembly([*parts.values()]), *(each.ragdoll.assembly for each in limp.values())]
    )
    first = [part.path[0] for part in solid.parts]
    first += [take.metres @ each[take.inside.start, 0] for each in animated.values()]
    world = yield from _world(take, np.mean(first, 0)[:3, 3])

    def part_at(place: Place) -> Part:
        return parts[place[0]] if place[0] in parts else limp[place[0]].part_of(place[1])

    planes = world.colliders.planes(world.carriers[0])
    tied = [ropes.Tied(obj, take, animated, part_at, planes) for obj in cords]
    assembly = Assembly.joined([solid, *(each.assembly for each in tied)])
    poses, beneath = yield from simulation.simulate(
        assembly, world, _settings(take, bool(things or cords))
    )

    for rig, channels in [(rig, each.channels(poses)) for rig, each in limp.items()]:
        results[rig].write(SUFFIX, np.array(span), channels, shot)
    sheared = _write_props(take, parts, poses, animated, results)
    kept = [name for each in tied for name in each.write(poses)]

    counts = zip((things, cords, rigs), ("prop", "rope", "ragdoll"), strict=True)
    baked = ", ".join(counted(len(found), noun) for found, noun in counts if found)
    owners = {part: obj for obj, part in parts.items()}
    owners |= {part: rig for rig, each in limp.items() for part in each.ragdoll.assembly.parts}
    warnings = [
        *(f"'{name}' was edited, and is kept" for name in kept),
        *(
            f"'{owners[part].name}' starts under the floor: lower Floor Height"
            for part in beneath
            if part in owners
        ),
        *(f"'{obj.name}' is distorted by its parent's uneven scale: apply that" for obj in sheared),
        *(
            f"'{each.obj.name}' is too short: give it Slack"
            for each in tied
            if each.is_stretched(poses)
        ),
        *(
            f"'{obj.name}' is released after the last frame: lower its Release"
            for obj in results
            if members.settings_of(obj).release >= shot.end > shot.start
        ),
    ]
    text = f"Baked {baked} over {counted(len(shot), 'frame')}"
    return Report("; ".join([text, *warnings[:1]]), bool(warnings))


def clear(scene: Scene) -> Report:
    baked = [obj for obj in scene.objects if _is_baked(obj)]
    for obj in baked:
        objects.check_editable(obj)
    results = {obj: ActionResult(obj, JOB) for obj in baked if members.kind_of(obj) != "ROPE"}
    kept = [
        obj for obj in baked if not (results[obj].clear() if obj in results else ropes.clear(obj))
    ]
    properties.of(scene).physics.order = ""
    if kept:
        return Report(f"Removed the physics; the edited bake of '{kept[0].name}' is kept", True)
    return Report("Removed the physics")


def _is_baked(obj: Object) -> bool:
    if members.kind_of(obj) == "ROPE":
        return bool(members.settings_of(obj).tree)
    action = keys.action_of(obj)
    return bool(action and properties.stored(action).job == JOB)


def _check(
    scene: Scene, shot: Shot, rigs: list[Object], things: list[Object], cords: list[Object]
) -> None:
    if not (rigs or things or cords):
        raise SakugaError(f"'{scene.name}' has nothing to simulate: set up a prop, rope or ragdoll")
    for obj in cords:
        objects.check_editable(obj)
    links = [members.settings_of(obj).links for obj in cords]
    for obj in (*rigs, *things):
        properties.of(obj)
    name, bodies = f"'{scene.name}'", len(things) + MOST_PARTS * len(rigs) + sum(links)
    check_size(name, bodies, MOST_BODIES, "bodies", "use fewer props, or ropes of fewer links")
    check_size(name, bodies * len(shot), MOST_POSES, "poses", "shorten the range")
    points = max(links, default=0) * rope.RINGS * rope.SIDES * len(shot)
    check_size(name, points, cache.MOST_POINTS, "cached points", "shorten the range")


def _world(take: Take, middle: Floats) -> Task[World]:
    """Without the colliders that the simulation itself moves."""
    moved = {
        obj
        for obj in take.scene.objects
        if members.kind_of(obj) != "NONE"
        or members.carrier(obj)
        or ((rig := objects.skinned_to(obj)) and members.kind_of(rig) == "RAGDOLL")
    }
    place = transformed(inverted(take.metres), middle)
    return surroundings.of_scene(take.scene, take.shot, take.metres, moved, place)


def gravity(scene: Scene, shot: Shot) -> tuple[tuple[float, ...], bool]:
    """The scene's, and whether it is on. If they are keyed, as on the shot's first frame."""
    pull, is_on = (keys.played(scene, name, [shot.start])[0] for name in ("gravity", "use_gravity"))
    return tuple(pull.tolist()), bool(is_on[0])


def _settings(take: Take, is_lively: bool) -> simulation.Settings:
    scene, settings = take.scene, properties.of(take.scene).physics
    # Props spin and ropes whip much faster than limbs fall.
    rate = 24 * settings.quality * (2 if is_lively else 1)
    pull, is_on = gravity(scene, take.shot)
    return simulation.Settings(take.shot.fps, np.array(pull) * is_on, rate, settings.pre_roll)


def _write_props(
    take: Take,
    parts: Mapping[Object, Part],
    poses: Mapping[Part, Floats],
    animated: Mapping[Place, Floats],
    results: Mapping[Object, ActionResult],
) -> list[Object]:
    """Parents first, since a child's keys undo theirs. Returns those that keys cannot match."""
    sheared = []
    for obj in sorted(parts, key=lambda each: len([*members.lineage(each)])):
        place, part = (obj, ""), parts[obj]
        now = animated[place]
        if any(each in results for each, _ in members.lineage(obj) if each != obj):
            now = finish(members.sample(take.scene, [place], take.span, {obj: results[obj]}))[place]
        channels, is_exact = props.channels(obj, take, part, poses[part], animated[place], now)
        results[obj].write(SUFFIX, np.array(take.span), channels, take.shot)
        sheared += [obj] * (not is_exact)
    return sheared
