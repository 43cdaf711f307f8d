"""Reads a character's shoes from her meshes."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from bpy.types import Object, Scene

from ...bridge.data import meshes
from ...bridge.scene import skin
from ...solvers.foot_lock.gait import Leg
from ...solvers.foot_lock.shoe import FOOT, SHIN, TOES, Shoe
from ...solvers.math.arrays import Bools, Floats, length, transformed
from ...solvers.skin.samples import Samples
from ..results.traced import Parts
from ..rig import skins
from ..rig.rig_adapter import RigAdapter

_REACH = 0.9
"""Leg lengths from the ankle. What is farther is no part of a shoe."""


def put_on(scene: Scene, body: RigAdapter, legs: list[Leg]) -> list[Leg]:
    """The legs with their shoes, if each foot moves some mesh."""
    skeleton, names = body.skeleton, body.graph.skeleton.names
    ankles = np.array([leg.points[0] for leg in legs])
    size = length(np.diff(skeleton.heads[legs[0].joints], axis=0)).sum()
    top = (ankles @ skeleton.up).max() + 0.02 * size
    points, weights = _low_vertices(scene, body, top)
    used = np.flatnonzero(weights.any(0))
    bones, shod = [body.bone_for(names[bone]) for bone in used], []
    for leg in legs:
        movers = np.where(np.isin(bones, skeleton.subtree(leg.bones[-1])), FOOT, SHIN)
        if leg.toe is not None and body.posable[leg.toe]:
            movers[np.isin(bones, skeleton.subtree(leg.toe))] = TOES
        own = weights[:, used] @ np.eye(3)[movers]
        is_shoe = (2 * own[:, SHIN] < own.sum(1)) & (length(points - leg.points[0]) < _REACH * size)
        if is_shoe.sum() < 4:
            return legs
        found = Samples(points[is_shoe], own[is_shoe] / own[is_shoe].sum(1, keepdims=True))
        shod.append(replace(leg, shoe=Shoe.of(skeleton, leg.points, leg.toe, found)))
    return shod


def read_inputs(scene: Scene, rig: Object, parts: Parts) -> None:
    """Hash the shape and the weights of the meshes that may have the shoes."""
    for part in skins.meshes_of(scene, rig):
        parts["shoes"].skin(part)


def _low_vertices(scene: Scene, body: RigAdapter, top: float) -> tuple[Floats, Floats]:
    """Those at rest below the height `top`, and their weights (vertices, the rig's bones)."""
    rig, names = body.rig, body.graph.skeleton.names
    found: list[tuple[Floats, Floats]] = [(np.zeros((0, 3)), np.zeros((0, len(names))))]
    for part in skins.meshes_of(scene, rig):
        is_low = partial(_is_below, skin.rest_to_rig(part, rig), body.skeleton.up, top)
        if is_low(part).any():
            found.append(skin.weighted_points(scene, [part], rig, names, is_low))
    points, weights = zip(*found, strict=True)
    return np.vstack(points), np.vstack(weights)


def _is_below(to_rig: Floats, up: Floats, top: float, obj: Any) -> Bools:
    return transformed(to_rig, meshes.points(obj.data)) @ up < top
