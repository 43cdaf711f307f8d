"""Converts a rope from its two ends to a chain of rigid bodies, and their motion back to a tube."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from bpy.types import Object

from ...bridge.animation import pose
from ...bridge.data import objects
from ...bridge.nodes import modifiers
from ...bridge.user_edits import edits
from ...errors import SakugaError
from ...messages import Message
from ...solvers.math.arrays import Floats, inverted, length, transformed
from ...solvers.physics import rope
from ...solvers.physics.model import Anchor, Assembly, RigidBody
from ...solvers.physics.rope import RopeSettings
from . import participants, rope_mesh
from .participants import BakeContext, Place


def ends(obj: Object) -> list[Place]:
    """The places that the rope is tied to: both ends, or only the start if it hangs loose."""
    settings, found = participants.settings_of(obj), []
    is_loose = settings.length and not settings.end.target
    both = (Message("start"), settings.start), (Message("end"), settings.end)
    for name, end in both[: 1 if is_loose else 2]:
        if not (end.target and objects.in_a_scene(end.target)):
            raise SakugaError("The {} of '{}' is tied to nothing: choose an object", name, obj.name)
        bone = end.bone if end.target.type == "ARMATURE" else ""
        found.append((end.target, bone and pose.named(end.target, bone).name))
    return found


def solver_settings(obj: Object, span: float, scale: float) -> RopeSettings:
    """The rope's settings in metres, for ends `span` metres apart. `scale` is metres per unit."""
    settings = participants.settings_of(obj)
    whole = (settings.length * scale or span) * (1 + settings.slack)
    if whole < 1e-4:
        raise SakugaError("The ends of '{}' are in one place: give it a length", obj.name)
    radius = settings.thickness / 2 * scale
    return RopeSettings(
        whole, radius, settings.links, settings.stiffness, participants.material(obj)
    )


class RopeBake:
    """One rope in one bake."""

    def __init__(
        self,
        obj: Object,
        baking: BakeContext,
        animated: Mapping[Place, Floats],
        part_at: Callable[[Place], RigidBody],
        planes: Floats,
    ) -> None:
        self.obj, self._baking = obj, baking
        self._own = pose.checked(obj.name, baking.metres @ animated[obj, ""][baking.inside, 0])
        settings, spots, anchors = participants.settings_of(obj), [], []
        for place, end in zip(ends(obj), (settings.start, settings.end), strict=False):
            matrices = baking.metres @ animated[place][baking.inside, 0]
            points = transformed(matrices, pose.finite(obj.name, end.offset))
            if carrier := participants.carrier(*place):
                part = part_at(carrier)
                point = points[min(part.release, len(points) - 1)]
                spots.append(Anchor(part, transformed(inverted(part.start), point)))
            else:
                path = np.tile(np.eye(4), (len(points), 1, 1))
                path[:, :3, 3] = points
                anchors.append(RigidBody(path))
                spots.append(Anchor(anchors[-1], np.zeros(3)))
        tips = [transformed(spot.part.path[0], spot.point) for spot in spots]
        self._settings = solver_settings(
            obj, float(length(tips[-1] - tips[0])), baking.metres[0, 0]
        )
        self._chain = rope.chain(spots, self._settings, planes, len(baking.frame_range))
        self._spots = [*spots, rope.tip(self._chain.parts, self._settings)][:2]
        self.assembly = Assembly.joined([self._chain, Assembly(anchors)])

    def knots(self, poses: Mapping[RigidBody, Floats]) -> Floats:
        tips = np.stack([transformed(poses[spot.part], spot.point) for spot in self._spots], 1)
        return rope.knots(
            tips, np.stack([poses[link] for link in self._chain.parts], 1), self._settings
        )

    def is_stretched(self, poses: Mapping[RigidBody, Floats]) -> bool:
        knots = self.knots(poses)
        return bool(length(knots[:, -1] - knots[:, 0]).max() > 1.05 * self._settings.length)

    def write(self, poses: Mapping[RigidBody, Floats]) -> list[str]:
        """Returns the names of the edited data-blocks that are replaced, and stay in the file."""
        settings = participants.settings_of(self.obj)
        tube = rope.tube(self.knots(poses), self._settings.radius)
        points = transformed(inverted(self._own)[:, None], tube)
        kept = rope_mesh.reshape(self.obj, points[0], rope.faces(points.shape[1]))
        previous = settings.tree
        settings.tree = rope_mesh.write(self.obj, previous, points, self._baking.frame_range)
        return kept + edits.discard(previous)


def is_hand_edited(obj: Any) -> bool:
    """Whether a new bake would replace something that the user has edited."""
    settings = participants.settings_of(obj)
    fits = len(obj.data.vertices) == rope.vertex_count(settings.links)
    return edits.is_edited(settings.tree) or (not fits and edits.is_data_edited(obj))


def clear(obj: Object) -> bool:
    """Returns whether the bake is gone from the file, which an edited one is not."""
    settings: Any = participants.settings_of(obj)
    tree, settings.tree = settings.tree, None
    return not modifiers.detach(obj, tree)
