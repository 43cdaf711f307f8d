"""Simulates a garment over its animation."""

from dataclasses import dataclass, replace

import numpy as np

from ...messages import Message
from ..math.arrays import Floats, Ints, inverted, length, transformed
from ..math.topology import Surface
from ..particles import preroll_loop, teleports
from ..particles.animated_input import AnimatedInput
from ..particles.integrator import GRAVITY
from ..particles.preroll_loop import Timing
from ..particles.world import World
from ..progress import Progress, Task
from ..rig.skeleton import Motion
from .binding import Binding
from .build import assemble
from .fabrics import Fabric
from .pins import pieces, trim
from .proxy import Proxy, simplify


@dataclass(frozen=True)
class Garment:
    """A welded mesh. Its arrays have a row for each of the surface's places."""

    surface: Surface
    rest: Floats
    """(places, 3): as it is modelled, in the wearer's armature space or else in its own."""
    pins: Floats
    """From 0, free, to 1, which follows the animation."""
    leash: Floats
    """How far each place may go from its animation, in metres."""


@dataclass(frozen=True)
class ClothInputs:
    """All that a drape depends on. Matrices lead to the core's metres."""

    garment: Garment
    goal: Floats
    """(frames, places, 3): where the animation alone puts it, in its object's space."""
    matrices: Floats
    """(frames, 4, 4), of that object."""
    wearer: Motion | None
    world: World
    carried_by: Ints
    """(colliders,): the wearer's bone that carries each, or -1."""
    fabric: Fabric
    proxy_points: int
    timing: Timing


def drape(inputs: ClothInputs) -> Task[tuple[Floats, int]]:
    """Positions like the goal's, and how many points were simulated to get them."""
    garment, world = inputs.garment, inputs.world
    pinned = garment.pins == 1
    moving, hosts = _moving(garment)
    holder, carry = _holder(inputs, np.unique(moving.triangles))
    rest = transformed(carry[0], garment.rest)
    proxy = simplify(rest, moving, pinned, inputs.proxy_points)
    nodes = proxy.mean(rest)
    pins, leash = proxy.mean(np.column_stack([garment.pins, garment.leash])).T
    carriers = world.carriers[0]
    if inputs.wearer:
        carriers = world.carried(0, inputs.carried_by, carry[0] @ inputs.wearer.skeleton.rest)
    body = assemble(proxy, nodes, pins, leash, inputs.fabric, world, carriers)

    goal = np.array([proxy.mean(shape) for shape in inputs.goal])
    goal = transformed(inputs.matrices[:, None], goal).swapaxes(1, 2)
    down = np.broadcast_to([[0], [0], [-GRAVITY * inputs.fabric.gravity]], (len(goal), 3, 1))
    track, positions = world.track(goal, 0 * down, down), np.empty_like(goal)
    never = np.zeros(len(goal), bool)
    centre = goal[:, :, body.weight == 0].mean(2) if pins.max() == 1 else None
    for take in [slice(0, len(goal))] if centre is None else teleports.takes(centre, carry, never):
        timing = replace(inputs.timing, loop=inputs.timing.loop and take == slice(0, len(goal)))
        modelled = proxy.mean(transformed(carry[take.start], garment.rest)).T
        lead_in = _lead_in(inputs, track, take.start, holder, modelled)
        positions[take] = yield from preroll_loop.play(body, track.at(take), lead_in, timing)
    draped = yield from _dressed(inputs, proxy, rest, hosts, positions.swapaxes(1, 2))
    return draped, proxy.count


def _moving(garment: Garment) -> tuple[Surface, Ints]:
    """The triangles that are simulated, and the place that each place of trim lies on, or -1."""
    surface, pins = garment.surface, garment.pins
    faced = np.bincount(surface.triangles.ravel(), minlength=len(pins)) > 0
    hosts = trim(garment.rest, surface, faced)
    for piece in pieces(len(pins), surface.edges, hosts >= 0):
        if pins[piece].any():
            hosts[piece] = -1
    free = ~((pins == 1) | (hosts >= 0))[surface.triangles].all(1)
    return Surface.of(surface.triangles[free], len(pins)), hosts


def _holder(inputs: ClothInputs, places: Ints) -> tuple[list[int], Floats]:
    """The bone, if any, that moves most like the pins, and its moves from rest (frames, 4, 4)."""
    if not inputs.wearer:
        return [], inputs.matrices
    wearer, pins = inputs.wearer, inputs.garment.pins[places]
    places = places[pins == pins.max()]
    places = places[:: len(places) // 32 + 1]
    frames = slice(None, None, len(inputs.goal) // 8 + 1)
    unrest, world = inverted(wearer.skeleton.rest), wearer.world[frames, None]
    skinning = np.concatenate([world @ wearer.pose[frames] @ unrest, world], 1)
    carried = transformed(skinning[:, :, None], inputs.garment.rest[places])
    animated = transformed(inputs.matrices[frames, None], inputs.goal[frames][:, places])
    bone = int(length(carried - animated[:, None]).sum((0, 2)).argmin())
    if bone == len(unrest):
        return [], wearer.world
    return [bone], wearer.to_world([bone])[:, 0] @ unrest[bone]


def _lead_in(
    inputs: ClothInputs, track: AnimatedInput, frame: int, holder: list[int], modelled: Floats
) -> AnimatedInput:
    """The frame held, while cloth and limbs come to it from the rest pose, with no gravity yet."""
    amount = teleports.easing(inputs.timing.fps) if inputs.wearer else np.zeros(3)
    held = track.at(np.full(len(amount), frame))
    if inputs.wearer:
        trunk = inputs.wearer.skeleton.carrying(holder)
        poses = teleports.from_rest(inputs.wearer, frame, trunk, amount)
        held = inputs.world.posed(held, frame, inputs.carried_by, poses)
        # Meshes are known only as posed, so they join in once the limbs have arrived.
        held = replace(held, moments=np.where(amount < 0.2, held.moments, -1))
    goal = held.goal + (modelled - held.goal) * amount[:, None, None]
    return replace(held, goal=goal, gravity=0 * held.gravity, wind=0 * held.wind)


def _dressed(
    inputs: ClothInputs, proxy: Proxy, rest: Floats, hosts: Ints, positions: Floats
) -> Task[Floats]:
    """The garment's places, from the proxy's `positions` (frames, nodes, 3)."""
    draped, to_object = inputs.goal.copy(), inverted(inputs.matrices)
    free = (proxy.patches >= 0) & (inputs.garment.pins < 1)
    # Trim on what is pinned keeps to its animation, as that does.
    riding = (hosts >= 0) & free[hosts]
    patches = np.where(riding, proxy.patches[hosts], proxy.patches)
    if proxy.count == (proxy.patches >= 0).sum():
        draped[:, free] = transformed(to_object[:, None], positions[:, proxy.patches[free]])
    else:
        riding = riding | free
    if riding.any():
        binding = Binding(proxy, proxy.mean(rest), rest[riding], patches[riding])
        for frame, nodes in enumerate(positions):
            draped[frame, riding] = binding.follow(nodes, to_object[frame])
            yield Progress(Message("Following the proxy"), frame + 1, len(positions))
    return draped
