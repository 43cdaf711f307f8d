"""Damped least-squares IK for the torso in a single pose, fast enough for dragging.

It is separate from `ik.jacobian`, which gets its speed from solving all frames at once. A drag has
one frame and 8 ms, and there a step in mathutils takes a tenth of the time of one in numpy. Here a
bone also stiffens as it nears its maximum angle, and pinned limbs are hard constraints.

Lengths are fractions of the skeleton's size. Vectors and rotations are mathutils types.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from mathutils import Matrix, Quaternion, Vector

STEPS, PROJECTIONS, DAMPING = 48, 8, 0.7
TOLERANCE = 2e-6
VERTICAL_COMPLIANCE, LATERAL_COMPLIANCE = 0.025, 0.012
"""How readily the hips translate, relative to the rotation of a bone with a compliance of 1."""
MAX_LATERAL_OFFSET = 0.15
"""How far sideways a drag on the upper body can move the hips while a limb is pinned."""
_IDENTITY: Any = Matrix.Identity(3)


class TorsoBone(NamedTuple):
    """A bone of the torso at the start of the drag. A higher compliance makes it rotate more."""

    head: Any
    compliance: float
    max_angle: float
    """The largest rotation in one drag, in radians."""


class DistanceLimit(NamedTuple):
    """Keeps a point of a torso bone, such as a limb's root, within `max_distance` of `target`."""

    bone: int
    place: Any
    target: Any
    max_distance: float


class TorsoIK:
    """Solves one chain of bones, root first.

    If the `up` direction is given, the first bone may also translate, within the `pin_limits`.
    """

    def __init__(
        self, bones: Sequence[TorsoBone], pin_limits: Sequence[DistanceLimit], up: Any | None
    ) -> None:
        self._bones, self._pin_limits, self._up = bones, pin_limits, up
        self._local: list[Any] = [Quaternion() for _ in bones]
        self.deltas = list(self._local)
        """Each bone's delta rotation, including what it inherits."""
        self._heads = [bone.head for bone in bones]
        self.offset: Any = Vector()
        """The translation of the first bone."""

    def place(self, bone: int, point: Any) -> Any:
        """The current position of a point that moves with a bone. Bone -1 is the fixed world."""
        if bone < 0:
            return point
        return (
            self._heads[bone] + self.offset + self.deltas[bone] @ (point - self._bones[bone].head)
        )

    def delta(self, bone: int) -> Any:
        return self.deltas[bone] if bone >= 0 else Quaternion()

    def solve(self, limit: DistanceLimit) -> None:
        """Bend the chain until `limit` is met. The damping grows with the error, after Sugihara."""
        for _ in range(STEPS if self._bones else 0):
            position, error = self._error(limit)
            if error.length < TOLERANCE:
                return
            levers = [position - self.offset - head for head in self._heads]
            compliances = [
                bone.compliance * max(1 - (local.angle / bone.max_angle) ** 2, 0)
                for bone, local in zip(self._bones, self._local, strict=True)
            ]
            mobility = self._mobility()
            normal, diagonal = mobility.copy(), 1e-9
            for lever, compliance in zip(levers, compliances, strict=True):
                normal -= _outer(lever) * compliance
                diagonal += compliance * lever.length * (lever.length + DAMPING * error.length)
            force = (normal + _IDENTITY * diagonal * 1.001).inverted_safe() @ error
            self._rotate(
                [
                    lever.cross(force) * compliance
                    for lever, compliance in zip(levers, compliances, strict=True)
                ]
            )
            self.offset += mobility @ force
            self._enforce_pins()

    def _error(self, limit: DistanceLimit) -> tuple[Any, Any]:
        """The current position of the limit's point, and the vector by which it must move."""
        position = self.place(limit.bone, limit.place)
        gap = limit.target - position
        return position, gap.normalized() * max(gap.length - limit.max_distance, 0)

    def _mobility(self) -> Any:
        """The 3×3 compliance of the first bone's translation."""
        if self._up is None:
            return _IDENTITY * 0
        lateral = LATERAL_COMPLIANCE
        if len(self._bones) == 1:
            lateral = VERTICAL_COMPLIANCE
        elif self._pin_limits:
            lateral *= max(
                1 - self.offset.cross(self._up).length_squared / MAX_LATERAL_OFFSET**2, 0
            )
        return _IDENTITY * lateral + _outer(self._up) * (VERTICAL_COMPLIANCE - lateral)

    def _rotate(self, steps: list[Any]) -> None:
        """Rotate each bone by its rotation vector in `steps`, and update the heads."""
        parent: Any = Quaternion()
        for index, step in enumerate(steps):
            local = Quaternion(parent.conjugated() @ step) @ self._local[index]
            self._local[index] = local.normalized()
            parent = self.deltas[index] = parent @ self._local[index]
            if index + 1 < len(steps):
                span = self._bones[index + 1].head - self._bones[index].head
                self._heads[index + 1] = self._heads[index] + parent @ span

    def _enforce_pins(self) -> None:
        """Translate the chain until all the pinned limbs can reach their pins."""
        for _ in range(PROJECTIONS if self._up is not None else 0):
            moved = 0
            for limit in self._pin_limits:
                error = self._error(limit)[1]
                self.offset += error
                moved += error.length
            if moved < TOLERANCE:
                return


def _outer(vector: Any) -> Any:
    return Matrix((vector * vector.x, vector * vector.y, vector * vector.z))
