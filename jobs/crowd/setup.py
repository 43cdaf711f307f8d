"""Adds crowds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import Context, Object

from ... import properties
from ...bridge import meshes, objects, pose
from ...errors import SakugaError, check_size
from ...solvers.arrays import Floats
from ...solvers.boids import placement
from ...solvers.boids.agents import yaw_of
from ...solvers.boids.gait import body_size
from ..runner import Job, Report, counted
from . import character, instances

MOST_AGENTS = 200_000
MOST_MEMBERS = 2_000


@dataclass(frozen=True)
class Request:
    character: str
    count: int
    mode: str
    location: Sequence[float]
    size: Sequence[float]
    """All zero for a box with room to flock in."""
    goal: str
    seed: int


def add(context: Context, request: Request) -> Job:
    if not request.character:
        raise SakugaError("A crowd needs a character: select a mesh or an armature")
    model = objects.named(request.character, "character")
    model = objects.skinned_to(model) or model
    goal = objects.named(request.goal, "goal") if request.goal else None
    check_size("The crowd", request.count, MOST_AGENTS, "agents", "lower the count")
    pose.finite("Location", [*request.location, *request.size])

    flies, clip = request.mode == "AIR", character.travelling_clip(model, request.mode)
    cycle = yield from character.sample(context.scene, model, clip, "AUTO")
    radius, longest = body_size(cycle.gait.poses[0], flies)
    size: Floats = np.array(request.size) * (1, 1, flies)
    size = size if size.any() else placement.roomy_size(request.count, 2 * radius, flies)
    if (room := placement.capacity(size, 2 * radius)) < request.count:
        raise SakugaError(
            f"The box holds only {room:,} of '{model.name}': enlarge it, or lower the count"
        )

    random = np.random.default_rng(request.seed)
    places = placement.scatter(request.count, size, 2 * radius, random)
    yaw: Floats = random.uniform(-np.pi, np.pi, request.count)
    if goal:
        yaw = yaw_of(pose.finite(goal.name, goal.matrix_world)[:3, 3] - request.location - places)
    mesh = meshes.new(f"{model.name} Crowd", places)
    meshes.set_attribute(mesh, "yaw", yaw)
    meshes.set_attribute(mesh, "phase", random.random(request.count))

    crowd = objects.add(context, mesh.name, mesh)
    crowd.location = request.location
    settings = _start(crowd, request.mode, goal, size, radius, longest)
    settings.character, settings.clip, settings.seed = model, clip, request.seed
    if cycle.gait.stride and not flies:
        settings.speed = cycle.gait.stride / cycle.seconds
    instances.stand(context.scene, crowd, cycle)
    objects.select_only(context, crowd)
    return Report(f"Added {counted(request.count, 'agent')}: bake the crowd to set them going")


def from_selected(context: Context, mode: str, goal_name: str) -> Report:
    goal = objects.named(goal_name, "goal") if goal_name else None
    chosen = {objects.skinned_to(obj) or obj for obj in context.selected_objects} - {goal}
    chosen = {obj for obj in chosen if not properties.is_generated(obj)}
    carried = {child for obj in chosen for child in objects.descendants(obj)}
    members = sorted(chosen - carried, key=lambda obj: obj.name)
    if not members:
        raise SakugaError("Nothing is selected that could be an agent: select some objects")
    check_size("The crowd", len(members), MOST_MEMBERS, "objects", "use Add Crowd for instances")
    for member in members:
        objects.check_editable(member)

    flies = mode == "AIR"
    places = np.array([pose.world_matrix(member)[:3, 3] for member in members])
    sizes = [body_size(character.extent(context.scene, member), flies) for member in members[:20]]
    radius, longest = np.median(sizes, axis=0)
    size = np.ptp(places, axis=0) + placement.roomy_size(len(members), 2 * radius, flies)

    crowd = objects.add(context, "Crowd", None)
    crowd.location = (places.min(0) + places.max(0)) / 2
    crowd.empty_display_type, crowd.empty_display_size = "SPHERE", longest
    settings = _start(crowd, mode, goal, size, radius, longest)
    for member in members:
        settings.members.add().object = member
    objects.select_only(context, crowd)
    return Report(f"Made a crowd of {counted(len(members), 'object')}: bake it to key their travel")


def _start(
    crowd: Object, mode: str, goal: Object | None, size: Floats, radius: float, longest: float
) -> Any:
    """The new crowd's settings, in proportion to its character."""
    settings = properties.stamp(crowd).crowd
    settings.is_crowd, settings.mode, settings.goal, settings.bounds = True, mode, goal, size
    settings.radius, settings.perception = radius, radius * (10 if mode == "AIR" else 7)
    settings.speed = longest * (3 if mode == "AIR" else 0.75)
    return settings
