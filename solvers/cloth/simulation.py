"""Simulates a garment: simplifies it to a proxy, simulates that, and deforms it to match."""

from dataclasses import dataclass, replace

import numpy as np

from ...messages import Message
from .. import holds
from ..math.arrays import Bools, Floats, Ints, inverted, length, transformed
from ..math.columns import gather
from ..math.topology import Surface
from ..particles import cuts, preroll_loop
from ..particles.animated_input import AnimatedInput
from ..particles.integrator import GRAVITY
from ..particles.preroll_loop import Timing
from ..particles.world import World
from ..progress import Progress, Task
from ..rig import held_motion
from ..rig.skeleton import Motion
from .binding import Binding
from .build import assemble
from .fabrics import Fabric
from .pins import connected_pieces, find_trim
from .proxy import Proxy, simplify


@dataclass(frozen=True)
class Garment:
    """A welded mesh with its cloth weights. Each array has a row for each welded vertex."""

    surface: Surface
    rest: Floats
    """(vertices, 3): the rest shape, in the character's armature space or else in object space."""
    pins: Floats
    """(vertices,): from 0, which is free, to 1, which follows the animation exactly."""
    max_distance: Floats
    """(vertices,): how far each may move from its animated position, in solver space."""


@dataclass(frozen=True)
class ClothInputs:
    """Everything that a cloth simulation depends on."""

    garment: Garment
    goal: Floats
    """(frames, vertices, 3): the animated positions without simulation, in object space."""
    matrices: Floats
    """(frames, 4, 4), from object space to solver space."""
    wearer: Motion | None
    """The motion of the armature that wears the garment. Its world matrices lead to solver space.
    """
    world: World
    carried_by: Ints
    """(colliders,): the character's bone that carries each, or -1."""
    fabric: Fabric
    proxy_points: int
    """The approximate number of proxy nodes, or 0 to simulate every vertex."""
    timing: Timing
    resets: Bools
    """(frames,), true where the cloth is put back in its animated shape."""


def drape(inputs: ClothInputs) -> Task[tuple[Floats, int]]:
    """The simulated positions (frames, vertices, 3) in object space, and the particle count."""
    given, (inputs, shown) = inputs, _without_holds(inputs)
    garment, world = inputs.garment, inputs.world
    pinned = garment.pins == 1
    surface, hosts = _simulated_surface(garment)
    pin_bones, from_rest = _pin_bone(inputs, np.unique(surface.triangles))
    rest = transformed(from_rest[0], garment.rest)
    proxy = simplify(rest, surface, pinned, inputs.proxy_points)
    nodes = proxy.mean(rest)
    pins, max_distance = proxy.mean(np.column_stack([garment.pins, garment.max_distance])).T
    carriers = world.carriers[0]
    if inputs.wearer:
        carriers = world.carried(0, inputs.carried_by, from_rest[0] @ inputs.wearer.skeleton.rest)

    goal = _moved(inputs.matrices, np.array([proxy.mean(shape).T for shape in inputs.goal]))
    # Cloth with no pin is not carried along by a cut.
    centre, carrier = np.zeros((len(goal), 3)), np.tile(np.eye(4), (len(goal), 1, 1))
    if pins.max() == 1:
        world, moves = world.joined_at_cuts(
            goal[..., pins == 1].mean(2), from_rest[:, None], inputs.carried_by
        )
        wearer = inputs.wearer.placed(moves) if inputs.wearer else None
        inputs = replace(inputs, matrices=moves @ inputs.matrices, wearer=wearer, world=world)
        goal, from_rest = _moved(moves, goal), moves @ from_rest
        centre, carrier = goal[..., pins == 1].mean(2), from_rest

    system = assemble(proxy, nodes, pins, max_distance, inputs.fabric, world, carriers)
    down = np.broadcast_to([[0], [0], [-GRAVITY * inputs.fabric.gravity]], (len(goal), 3, 1))
    track = world.track(goal, 0 * down, down)
    positions, spans = track.goal.copy(), cuts.takes(centre, carrier[:, None], inputs.resets)
    for take in preroll_loop.split(system, track, spans, inputs.resets, inputs.timing):
        start = take.frames.start
        rest_shape = proxy.mean(transformed(from_rest[start], garment.rest)).T
        lead_in = _lead_in(inputs, track, start, pin_bones, rest_shape)
        positions[take.frames] = yield from preroll_loop.play(system, track, lead_in, take)
    deformed = yield from _deform_garment(inputs, proxy, rest, hosts, positions)
    return np.where(inputs.resets[:, None, None], given.goal, deformed[shown]), proxy.count


def _moved(matrices: Floats, shapes: Floats) -> Floats:
    """Each of `shapes` (frames, 3, n) transformed by its matrix."""
    return matrices[:, :3, :3] @ shapes + matrices[:, :3, 3:]


def _without_holds(inputs: ClothInputs) -> tuple[ClothInputs, Ints]:
    """The inputs with their holds filled in, and for each frame the one whose shape it shows."""
    fps, found = inputs.timing.fps, holds.Holds.of(inputs.goal[:, None], inputs.timing.fps)
    wearer = held_motion.filled(inputs.wearer, fps)[0] if inputs.wearer else None
    filled = replace(
        inputs,
        goal=found.filled(inputs.goal[:, None])[:, 0],
        matrices=holds.filled_matrices(inputs.matrices[:, None], fps)[:, 0],
        wearer=wearer,
        world=inputs.world.without_holds(fps, inputs.carried_by, wearer),
    )
    return filled, found.shown[:, 0]


def _simulated_surface(garment: Garment) -> tuple[Surface, Ints]:
    """The surface without its fully pinned triangles and its trim, and the result of `find_trim`.

    A small piece that has pins of its own does not count as trim.
    """
    surface, pins = garment.surface, garment.pins
    has_face = np.bincount(surface.triangles.ravel(), minlength=len(pins)) > 0
    hosts = find_trim(garment.rest, surface, has_face)
    for piece in connected_pieces(len(pins), surface.edges, hosts >= 0):
        if pins[piece].any():
            hosts[piece] = -1
    free = ~((pins == 1) | (hosts >= 0))[surface.triangles].all(1)
    return Surface.of(surface.triangles[free], len(pins)), hosts


def _pin_bone(inputs: ClothInputs, vertices: Ints) -> tuple[list[int], Floats]:
    """The bone that moves most like the pins, and its matrices from rest space to solver space.

    The bone is in a list, which is empty if there is no character or its object matches best. The
    matrices are (frames, 4, 4).
    """
    if not inputs.wearer:
        return [], inputs.matrices
    character, pins = inputs.wearer, inputs.garment.pins[vertices]
    vertices = vertices[pins == pins.max()]
    vertices = vertices[:: len(vertices) // 32 + 1]
    frames = slice(None, None, len(inputs.goal) // 8 + 1)
    rest_inverse, world = inverted(character.skeleton.rest), character.world[frames, None]
    skinning = np.concatenate([world @ character.pose[frames] @ rest_inverse, world], 1)
    carried = transformed(skinning[:, :, None], inputs.garment.rest[vertices])
    animated = transformed(inputs.matrices[frames, None], inputs.goal[frames][:, vertices])
    bone = int(length(carried - animated[:, None]).sum((0, 2)).argmin())
    if bone == len(rest_inverse):
        return [], character.world
    return [bone], character.to_world([bone])[:, 0] @ rest_inverse[bone]


def _lead_in(
    inputs: ClothInputs, track: AnimatedInput, frame: int, pin_bones: list[int], rest_shape: Floats
) -> AnimatedInput:
    """The input that eases cloth and limbs from rest to their pose on `frame`.

    It has no gravity or wind. `rest_shape` (3, nodes) is where the cloth starts.
    """
    amount = cuts.easing(inputs.timing.fps) if inputs.wearer else np.zeros(3)
    held = track.at(np.full(len(amount), frame))
    if inputs.wearer:
        fixed_bones = inputs.wearer.skeleton.carrying(pin_bones)
        poses = cuts.from_rest(inputs.wearer, frame, fixed_bones, amount)
        held = inputs.world.posed(held, frame, inputs.carried_by, poses)
        # Mesh colliders are known only as posed, so they start once the limbs have nearly arrived.
        held = replace(held, mesh_frames=np.where(amount < 0.2, held.mesh_frames, -1))
    goal = held.goal + (rest_shape - held.goal) * amount[:, None, None]
    return replace(held, goal=goal, gravity=0 * held.gravity, wind=0 * held.wind)


def _deform_garment(
    inputs: ClothInputs, proxy: Proxy, rest: Floats, hosts: Ints, positions: Floats
) -> Task[Floats]:
    """The garment's vertices in object space, from the proxy's `positions` (frames, 3, nodes)."""
    deformed, to_object = inputs.goal.copy(), inverted(inputs.matrices)
    free = (proxy.node_of >= 0) & (inputs.garment.pins < 1)
    # Trim on a pinned vertex follows the animation, as that vertex does.
    is_bound = (hosts >= 0) & free[hosts]
    patches = np.where(is_bound, proxy.node_of[hosts], proxy.node_of)
    if proxy.count == (proxy.node_of >= 0).sum():
        moved = _moved(to_object, gather(positions, proxy.node_of[free]))
        deformed[:, free] = moved.swapaxes(1, 2)
    else:
        is_bound = is_bound | free
    if is_bound.any():
        binding = Binding(proxy, proxy.mean(rest), rest[is_bound], patches[is_bound])
        for frame, nodes in enumerate(positions):
            deformed[frame, is_bound] = binding.deform(nodes.T, to_object[frame])
            yield Progress(Message("Following the proxy"), frame + 1, len(positions))
    return deformed
