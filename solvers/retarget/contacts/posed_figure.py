"""A figure's key points and joints on every frame of a motion, before any correction."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...ik import hinges
from ...math import rotations
from ...math.arrays import Floats, cross, inverted, length, times, transformed, turned, unit
from .figure import Figure


@dataclass(frozen=True)
class PosedFigure:
    """All is in body space."""

    figure: Figure
    pose: Floats
    """(frames, bones, 4, 4)."""

    @cached_property
    def _bases(self) -> list[int]:
        """The bone that each part turns on. The pelvis has none, and its own stands in."""
        first, *others = self.figure.parts
        return [
            first.carrier,
            *(int(self.figure.body.skeleton.parents[each.bone]) for each in others),
        ]

    @cached_property
    def _skinning(self) -> Floats:
        """(frames, bones, 4, 4), from the reference pose. Only the parts' bones are filled in."""
        parts, rest = self.figure.parts, self.figure.body.skeleton.rest
        used = {each for part in parts for each in (part.bone, part.carrier)} | {*self._bases}
        used |= {*np.flatnonzero(sum(part.key_points.weights.sum(0) for part in parts)).tolist()}
        found = np.zeros((len(rest), len(self.pose), 4, 4), np.float32)
        for bone in used:
            found[bone] = times(self.pose[:, bone], inverted(rest[bone]))
        return found.swapaxes(0, 1)

    @cached_property
    def points(self) -> list[Floats]:
        """For each part, its key points (frames, 3, n)."""
        return [part.key_points.posed(self._skinning) for part in self.figure.parts]

    @cached_property
    def joints(self) -> Floats:
        """(frames, parts, 3): where each part starts."""
        return self.pose[..., :3, 3][:, [part.bone for part in self.figure.parts]]

    def carrying(self, name: str) -> Floats:
        """(frames, 4, 4): takes a part's surface from the reference pose to where it is."""
        return self._skinning[:, self.figure[name].carrier].astype(float)

    def middle(self, name: str) -> Floats:
        """(frames, 3): the middle of a part, such as the palm."""
        return transformed(self.carrying(name), self.figure[name].surface.mean(0))

    def end_of(self, name: str) -> Floats:
        """(frames, 3): the ankle of a shin, or the wrist of a forearm."""
        bone, point = self.figure.end_of(name)
        return transformed(self._skinning[:, bone].astype(float), point)

    @cached_property
    def hinges(self) -> dict[int, tuple[Floats, Floats]]:
        """By part, the axis (frames, 3) that a knee or an elbow flexes about, and its flexion."""
        skeleton, found = self.figure.body.skeleton, {}
        for number, part in enumerate(self.figure.parts):
            if part.kind in ("shin", "forearm"):
                top, middle = self.figure.parts[part.parent].bone, self.joints[:, number]
                upper, lower = middle - self.joints[:, part.parent], self.end_of(part.name) - middle
                at_rest = hinges.rest_axis(
                    skeleton, top, part.bone, self.figure.end_of(part.name)[1]
                )
                axis = unit(turned(self._skinning[:, top], at_rest))
                # It keeps the plane that it is bent in, as a rig's IK rolls the limb to that plane.
                axis = unit(0.3 * axis + cross(unit(upper), unit(lower)))
                found[number] = axis, hinges.flexion(upper, lower, axis)
        return found

    @cached_property
    def axes(self) -> Floats:
        """(frames, parts, 3, 3): those of each part's base, as columns. A hinge's is first."""
        axes = rotations.orthonormal(self._skinning[:, self._bases])
        for number, (axis, _) in self.hinges.items():
            axes[:, number, :, 0] = axis
        return axes

    @cached_property
    def steps(self) -> Floats:
        """(frames, parts): how far each first bone turns on its parent until the next frame."""
        bones = [part.bone for part in self.figure.parts]
        parents = self.figure.body.skeleton.parents[bones]
        above = np.where(parents[:, None, None] < 0, np.eye(3), self.pose[:, parents, :3, :3])
        local = rotations.inverse(above) @ self.pose[:, bones, :3, :3]
        chords = length(np.diff(local, axis=0, append=local[-1:]).reshape(len(local), -1, 9))
        return 2 * np.arcsin((chords / 8**0.5).clip(0, 1))

    def arm_length(self, side: str) -> float:
        """From the shoulder to the palm."""
        heads, figure = self.figure.body.skeleton.heads, self.figure
        joints = heads[[figure[f"{kind}.{side}"].bone for kind in ("upper_arm", "forearm", "hand")]]
        return float(
            length(np.diff([*joints, figure[f"hand.{side}"].surface.mean(0)], axis=0)).sum()
        )
