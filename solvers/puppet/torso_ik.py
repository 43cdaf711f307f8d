"""How a trunk gives way to a pull: each bone by its ease, and less as it nears its comfort's end.

This is least squares beside `ik.jacobian`, and not on it. That one is quick by solving all frames
at once, but a drag has one frame and 8 ms, and a step in mathutils takes a tenth of the time of one
in numpy. Here a bone also stiffens as it turns, and the ties are kept exactly, not traded off.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from mathutils import Matrix, Quaternion, Vector

STEPS, PROJECTIONS, DAMPING = 48, 8, 0.7
TOLERANCE = 2e-6
SINK, SWAY = 0.025, 0.012
"""How readily the hips move up or down, and sideways, beside a turn at an ease of 1."""
BALANCE = 0.15
"""How far sideways a pull on the upper body can take hips that stand."""
_IDENTITY: Any = Matrix.Identity(3)


class TorsoBone(NamedTuple):
    """A bone of the trunk. Lengths here are parts of the body's size."""

    head: Any
    ease: float
    comfort: float
    """The angle by which one drag can turn it."""


class DistanceLimit(NamedTuple):
    """A limb, to the trunk: a place on a bone that is to be within `slack` of a target."""

    bone: int
    place: Any
    target: Any
    slack: float


class TorsoIK:
    """A chain, root first. With `up`, the first bone may move as far as the `ties` let it."""

    def __init__(
        self, bones: Sequence[TorsoBone], ties: Sequence[DistanceLimit], up: Any | None
    ) -> None:
        self._bones, self._ties, self._up = bones, ties, up
        self._own: list[Any] = [Quaternion() for _ in bones]
        self.turns = list(self._own)
        """How each bone has turned, in all."""
        self._heads = [bone.head for bone in bones]
        self.shift: Any = Vector()

    def place(self, bone: int, point: Any) -> Any:
        """Where a point that a bone carries has got to. Bone -1 is the ground."""
        if bone < 0:
            return point
        return self._heads[bone] + self.shift + self.turns[bone] @ (point - self._bones[bone].head)

    def turn(self, bone: int) -> Any:
        return self.turns[bone] if bone >= 0 else Quaternion()

    def pull(self, rope: DistanceLimit) -> None:
        """Damped least squares, with the damping growing with the error, after Sugihara."""
        for _ in range(STEPS if self._bones else 0):
            place, error = self._strain(rope)
            if error.length < TOLERANCE:
                return
            levers = [place - self.shift - head for head in self._heads]
            eases = [
                bone.ease * max(1 - (own.angle / bone.comfort) ** 2, 0)
                for bone, own in zip(self._bones, self._own, strict=True)
            ]
            mobility = self._mobility()
            normal, diagonal = mobility.copy(), 1e-9
            for lever, ease in zip(levers, eases, strict=True):
                normal -= _outer(lever) * ease
                diagonal += ease * lever.length * (lever.length + DAMPING * error.length)
            force = (normal + _IDENTITY * diagonal * 1.001).inverted_safe() @ error
            self._turn(
                [lever.cross(force) * ease for lever, ease in zip(levers, eases, strict=True)]
            )
            self.shift += mobility @ force
            self._keep_ties()

    def _strain(self, rope: DistanceLimit) -> tuple[Any, Any]:
        place = self.place(rope.bone, rope.place)
        gap = rope.target - place
        return place, gap.normalized() * max(gap.length - rope.slack, 0)

    def _mobility(self) -> Any:
        if self._up is None:
            return _IDENTITY * 0
        sway = SWAY
        if len(self._bones) == 1:
            sway = SINK
        elif self._ties:
            sway *= max(1 - self.shift.cross(self._up).length_squared / BALANCE**2, 0)
        return _IDENTITY * sway + _outer(self._up) * (SINK - sway)

    def _turn(self, spins: list[Any]) -> None:
        above: Any = Quaternion()
        for index, spin in enumerate(spins):
            own = Quaternion(above.conjugated() @ spin) @ self._own[index]
            self._own[index] = own.normalized()
            above = self.turns[index] = above @ self._own[index]
            if index + 1 < len(spins):
                span = self._bones[index + 1].head - self._bones[index].head
                self._heads[index + 1] = self._heads[index] + above @ span

    def _keep_ties(self) -> None:
        for _ in range(PROJECTIONS if self._up is not None else 0):
            moved = 0
            for tie in self._ties:
                error = self._strain(tie)[1]
                self.shift += error
                moved += error.length
            if moved < TOLERANCE:
                return


def _outer(vector: Any) -> Any:
    return Matrix((vector * vector.x, vector * vector.y, vector * vector.z))
