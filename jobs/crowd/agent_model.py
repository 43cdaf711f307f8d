"""One character of a crowd of instances: its mesh, its table of poses, and its feet in those."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from bpy.types import Scene

from ...bridge.data import meshes
from ...solvers.crowd import legs, short_strides
from ...solvers.crowd.pose_clips import Blends, Playing
from ...solvers.crowd.walkers import Feet
from ...solvers.math.arrays import Floats, Ints
from . import close_up_nodes, colour_variation, leg_nodes, pose_instances
from .character_poses import CrowdCharacter


@dataclass(frozen=True)
class AgentModel:
    who: CrowdCharacter
    playing: Playing
    """The distinct poses that its agents show."""
    flies: bool
    strides: Floats | None = None
    """The share of its stride that each pose has, if any is shortened."""

    @cached_property
    def _blends(self) -> Blends:
        return self.who.clip_set.blends(self.playing)

    @cached_property
    def _anchor(self) -> Floats:
        return self.who.anchor(self.flies).astype(np.float32)

    def _posed(self, points: Ints) -> Floats:
        """(poses, ..., 3): those of the vertices and landmarks, in every pose."""
        return self._blends.of_points(points) - self._anchor

    @cached_property
    def _landmarks(self) -> Floats:
        return self._posed(self.who.vertices + np.arange(len(self.who.landmarks)))

    @cached_property
    def _gait(self) -> Floats:
        """Some poses of the walk and the idle, with their landmarks."""
        loops = self.who.clip_set.loops
        idle = [loops["idle"].poses[:1]] if "idle" in self.who.clips else []
        return np.concatenate([*idle, loops["walk"].poses[::2]]) - self._anchor

    @cached_property
    def _size(self) -> float:
        return float(np.ptp(self._gait[0], axis=0).max())

    @cached_property
    def _leg_weights(self) -> Floats | None:
        if (by_group := self.who.skin_weights) is None:
            return None
        points, landmarks = np.split(self._gait.mean(0), [self.who.vertices])
        weights = legs.weights(by_group, points, landmarks[: legs.SEGMENTS])
        return weights[self.who.ink.outlined] if self.who.ink else weights

    @cached_property
    def _clip_feet(self) -> Feet | None:
        """As the clips have them."""
        if not (self.who.landmarks.rig and self._size):
            return None
        gait, joints = self._gait[:, : self.who.vertices], None
        upright: Floats = np.ones(len(self._landmarks))
        in_foot = None if self._leg_weights is None else self._leg_weights.T[2::3] > 0.5
        if in_foot is not None and in_foot.any(1).all():
            joints = self._landmarks[:, : legs.SEGMENTS].reshape(-1, 2, 3, 3)
            upright = legs.uprightness(joints)
        else:
            in_foot = legs.lowest_parts(gait)
        soles = legs.soles(gait, in_foot)
        points = self._posed(soles.vertices), self._posed(soles.shoes)
        return Feet(*points, joints, upright, soles.floor, soles.width, self._size)

    @cached_property
    def feet(self) -> Feet | None:
        """None for a character without a rig, which stays rigid."""
        feet = self._clip_feet
        if feet is None or feet.joints is None or self.strides is None:
            return feet
        moves = short_strides.foot_moves(feet.soles, self.strides)
        joints = short_strides.bent(feet.joints, moves)
        return feet._replace(soles=feet.soles + moves, shoes=feet.shoes + moves, joints=joints)

    def poses(self, scene: Scene, is_tinted: bool, has_footing: bool) -> pose_instances.Poses:
        mesh: Any = self.who.mesh(scene)
        for slot, material in enumerate(mesh.materials):
            if material and (is_tinted or colour_variation.needs_a_copy(material)):
                mesh.materials[slot] = colour_variation.tinted(material)
        values = self.who.landmarks.head_vectors(self._landmarks)
        joints, moved_joints = self._landmarks[:, : legs.SEGMENTS], None
        if self.strides is not None and self.feet and self.feet.joints is not None:
            moved_joints = np.stack([joints, self.feet.joints.reshape(joints.shape)], 1)
            joints = moved_joints[:, 1]
        bends = has_footing or moved_joints is not None
        ink, weights = self.who.ink, self._leg_weights if bends else None
        kind = close_up_nodes.NO_INK
        if ink:
            meshes.set_numbers(mesh, close_up_nodes.OUTLINED, "POINT", ink.outlined)
            kind = close_up_nodes.SHRINKING_INK if ink.shrinks else close_up_nodes.EVEN_INK
        if weights is not None:
            for name, own in zip(leg_nodes.WEIGHTS, np.hsplit(weights, 2), strict=True):
                meshes.set_attribute(mesh, name, own)
            values |= zip(close_up_nodes.JOINTS, joints.swapaxes(0, 1), strict=True)
        if ink or weights is not None:
            traits = self._size, weights is not None, kind
            values[close_up_nodes.TRAITS] = np.tile(traits, (len(self._landmarks), 1))
        first = self.who.clip_set.posed(self.playing.at([0]))[0, : self.who.vertices]
        meshes.set_attribute(mesh, "position", first - self._anchor)
        hashes = self.who.clip_hashes
        return pose_instances.Poses(mesh, self._blends, hashes, self._anchor, values, moved_joints)
