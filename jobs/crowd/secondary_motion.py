"""Simulates a character's sway and worn cloth for one of the clips that a crowd plays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil, floor
from typing import NamedTuple, TypeVar

import numpy as np
from bpy.types import Action, Object, Scene

from ...bridge.animation.temp_scene import TempScene
from ...bridge.data import objects
from ...properties import ObjectSettings
from ...properties import bones as bone_settings
from ...properties.cloth import ClothSettings
from ...properties.lines import LineSetSettings
from ...properties.sway import SwaySettings
from ...properties.world import WorldSettings
from ...solvers.math.arrays import Floats, Z, across, length, transformed, turned
from ...solvers.progress import Task
from ...solvers.rig.skeleton import Motion
from ...solvers.skin.samples import SkinnedMesh
from ...solvers.sway.inputs import SwayInputs
from ..cloth import clip_cloth, mesh_input
from ..cloth.clip_cloth import ClipCloth
from ..cloth.mesh_input import ClothBakeInputs
from ..core import frame_ranges
from ..results.input_hash import InputHasher
from ..rig import sway_layers
from ..sway import clip_sway
from ..sway.clip_sway import ClipSway
from . import clips

Inputs = TypeVar("Inputs", SwayInputs, ClothBakeInputs)


class Performance(NamedTuple):
    """The part of an action that agents play, and how they move meanwhile."""

    action: Action
    first: float
    last: float
    loops: bool
    flies: bool
    velocity: Floats | None
    """That of an agent that walks or runs, in the rig's space."""


@dataclass(frozen=True)
class SecondaryMotion:
    sway: ClipSway | None = None
    cloth: Sequence[ClipCloth] = ()

    def add_to(self, temp_scene: TempScene, copies: Mapping[Object, Object]) -> None:
        """Have the temporary copies of the character's objects play it."""
        if self.sway:
            self.sway.add_to(temp_scene, copies[self.sway.rig])
        for each in self.cloth:
            for original, copy in copies.items():
                if each.obj in (original, LineSetSettings.stored(original).hull_of):
                    each.add_to(temp_scene, copy)


def worn_cloth(rig: Object, parts: Sequence[Object]) -> list[Object]:
    own = (part for part in parts if objects.rig_of(part) == rig)
    return [part for part in own if ClothSettings.stored(part).enabled]


def is_needed(obj: Object, parts: Sequence[Object], action: Action | None) -> bool:
    return obj.type == "ARMATURE" and bool(
        clip_sway.is_needed(obj, action) or worn_cloth(obj, parts)
    )


def read_inputs(hasher: InputHasher, obj: Object, parts: Sequence[Object]) -> None:
    """Hash the settings that the simulations depend on. A character without any adds nothing."""
    if not is_needed(obj, parts, None):
        return
    groups, colliders = SwaySettings.stored(obj).groups, ObjectSettings.stored(obj).colliders
    for settings in (*groups, *colliders, WorldSettings.stored(obj)):
        hasher.settings(settings)
    for bone in map(bone_settings.of, objects.pose_bones(obj)):
        hasher.note(bone.group, bone.link, bone.use_tip, bone.tip[:], bone.factors[:])
    for part in worn_cloth(obj, parts):
        hasher.settings(ClothSettings.stored(part), but=("auto_update",))


def simulate(
    scene: Scene, rig: Object, parts: Sequence[Object], played: Performance, skin: SkinnedMesh
) -> Task[SecondaryMotion]:
    """`skin` is `clip_sway.skin_of` the rig."""
    # Importers leave ends such as 24.000002.
    start, end = floor(round(played.first, 3)), ceil(round(played.last, 3))
    frame_range = frame_ranges.of(scene, start, max(end, start + 1))
    play, sway = partial(clips.play, clip=played.action), None
    if clip_sway.is_needed(rig, played.action):
        chains = yield from clip_sway.read(scene, rig, frame_range, play, played.loops, skin)
        chains = _in_the_open(chains, chains.motion, played)
        sway = yield from clip_sway.simulate(scene, rig, chains, frame_range)

    def play_unswayed(temp_copy: Object) -> None:
        sway_layers.leave_out(temp_copy)
        play(temp_copy)

    cloth, wearer = [], mesh_input.PlayingWearer(play_unswayed, sway.add_to if sway else None)
    for part in worn_cloth(rig, parts):
        garment = yield from mesh_input.read(scene, part, frame_range, wearer)
        assert garment.wearer
        loop = played.loops and garment.wearer.is_loop(steps=3)
        garment = _in_the_open(garment, garment.wearer, played)
        garment = replace(garment, timing=replace(garment.timing, loop=loop))
        cloth.append((yield from clip_cloth.simulate(scene, part, garment, frame_range)))
    return SecondaryMotion(sway, cloth)


def _in_the_open(inputs: Inputs, motion: Motion, played: Performance) -> Inputs:
    """The inputs with an agent's surroundings, which are a level floor and a headwind."""
    start, world, carried_by = motion.world[0], inputs.world, inputs.carried_by
    headwind: Floats = np.zeros(3)
    if played.velocity is not None:  # A clip that travels has its own headwind.
        bones = np.flatnonzero(motion.skeleton.deforms).tolist() or [0]
        first, last = motion.at(np.array([0, -1])).to_world(bones)[..., :3, 3]
        travel = np.median(last - first, axis=0) / np.ptp(world.seconds)
        headwind = across(travel - turned(start, played.velocity), Z)
    own = float(length(world.wind).max())
    gusts = world.gusts * own / (own + float(length(headwind)) or 1)
    world = replace(world, obstacles=(), wind=world.wind + headwind, gusts=gusts)
    if not played.flies:
        lowest = min(start[2, 3], transformed(start, motion.skeleton.heads)[:, 2].min())
        world, carried_by = world.with_floor(float(lowest)), np.append(carried_by, -1)
    return replace(inputs, world=world, carried_by=carried_by)
