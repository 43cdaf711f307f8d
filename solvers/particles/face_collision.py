"""Keeps the round ends of capsules on the inner side of a sheet's triangles.

Segments stop a limb that comes sideways, but a knee or toe could poke into the gap between them.
"""

from dataclasses import dataclass

import numpy as np

from ..math.arrays import Floats, Ints
from .colliders import MARGIN, apply_pushes
from .integrator import ONE, Points, cross, dot, norm


@dataclass(frozen=True)
class Faces:
    corners: Ints
    """(3, faces) points, counter-clockwise from outside."""
    reach: Floats
    """(faces, 2 × capsules): added to the radius of each start, then of each end.

    Minus infinity never touches.
    """


def as_modelled(corners: Ints, reach: Floats, shape: Floats, fitted: Floats) -> Faces:
    """Faces that keep no farther from a fitted capsule than they do in the rest `shape` (3, n).

    A skirt of few chains has wide faces, which cut through the hips as it is modelled.
    `reach` is (faces, capsules), and `fitted` are packed capsules, of no radius if not fitted.
    """
    balls = _balls(fitted)
    face, ball = np.indices((corners.shape[1], balls.shape[1])).reshape(2, -1)
    shares, _, height = _located(shape[:, corners[:, face]], balls[:3, ball])
    is_over = (shares.min(0) > -0.25) & (balls[3, ball] > 0) & (height < balls[3, ball])
    room = np.where(is_over, -height - balls[3, ball], np.inf).reshape(len(reach), -1)
    return Faces(corners, np.minimum(np.tile(reach, 2), room).astype(reach.dtype))


class FaceContacts:
    def __init__(self, faces: Faces, weight: Floats) -> None:
        self._faces, self._weight = faces, weight
        self._reach = faces.reach

    def begin(self, points: Points, ahead: Floats, before: Floats, after: Floats) -> None:
        """Pick the ends that start the frame inside a face and may reach it.

        The side is fixed for the frame, so an end that gets past a face is still brought back.
        """
        held, moved = _balls(before), _balls(after) - _balls(before)
        corners = points.position.take(self._faces.corners, 1)
        centres = corners.mean(1)
        room = norm(corners - centres[:, None]).max(0)[:, None] + held[3] + self._reach + MARGIN
        closing = moved[:3, None] - ahead.take(self._faces.corners[0], 1)[..., None]
        apart = held[:3, None] - centres[..., None]
        face, ball = np.nonzero(norm(apart + closing / 2) < room + norm(closing) / 2)

        _, _, height = _located(corners.take(face, 2), held[:3].take(ball, 1))
        touch = held[3, ball] + self._reach[face, ball]
        wanted = (height < 0) & (height + touch + MARGIN + norm(closing[:, face, ball]) > 0)
        face, ball = face[wanted], ball[wanted]
        self._corners, self._touch = self._faces.corners[:, face], touch[wanted]
        self._held, self._moved = held[:3, ball], moved[:3, ball]

    def push(self, points: Points, time: float) -> None:
        if not len(self._touch):
            return
        centres = self._held + self._moved * time
        shares, normal, height = _located(points.position.take(self._corners, 1), centres)
        hits = ((shares.min(0) > 0) & (np.abs(height) < self._touch - 1e-7)).nonzero()[0]
        if len(hits):
            corners, shares = self._corners[:, hits], shares[:, hits]
            levers = shares * self._weight[corners]
            levers *= (height + self._touch)[hits] / np.maximum((levers * shares).sum(0), 0.2)
            pushes = normal[:, None, hits] * levers
            apply_pushes(points, corners.ravel(), pushes.reshape(3, -1), levers.ravel())


def _balls(packed: Floats) -> Floats:
    """(4, 2 × capsules): the centre and radius of each start, then of each end."""
    centres = np.hstack([packed[:3], packed[:3] + packed[3:6]])
    return np.vstack([centres, packed[6:].ravel()])


def _located(corners: Floats, centres: Floats) -> tuple[Floats, Floats, Floats]:
    """Each centre over its triangle (3, 3, n): its barycentric shares, the normal, its height."""
    origin = corners[:, 0]
    first, second = corners[:, 1] - origin, corners[:, 2] - origin
    normal, offset = cross(first, second), centres - origin
    area = norm(normal)
    normal /= area
    turned = cross(normal, offset) / area
    u, v = dot(turned, second), -dot(turned, first)
    return np.array([ONE - u - v, u, v]), normal, dot(offset, normal)
