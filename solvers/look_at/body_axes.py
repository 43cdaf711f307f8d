"""The rotations of a head and its eyes, whatever axes their bones and their rig have."""

from dataclasses import dataclass

from ..humanoid.mapping import Roles
from ..math import rotations
from ..math.arrays import Floats
from ..retarget import reference_pose
from ..rig.skeleton import Motion, Skeleton
from . import angles


@dataclass(frozen=True)
class BodyAxes:
    """Expresses the rotations of a skeleton's bones from rest, with the axes of body space."""

    skeleton: Skeleton
    space: Floats
    """(3, 3), from armature space to body space."""

    @classmethod
    def of(cls, skeleton: Skeleton, roles: Roles) -> "BodyAxes":
        return cls(skeleton, reference_pose.at_rest(skeleton, roles).space[:3, :3])

    def _rest(self, bone: int) -> Floats:
        return self.space @ rotations.orthonormal(self.skeleton.rest[bone])

    def turns(self, motion: Motion, bone: int) -> Floats:
        """The bone's rotations (frames, 3, 3) from its rest pose."""
        return (
            self.space
            @ rotations.orthonormal(motion.pose[:, bone].astype(float))
            @ self._rest(bone).T
        )

    def gaze(self, motion: Motion, head: int, eye: int) -> Floats:
        """The eye's yaw and pitch (frames, 2) against the head."""
        return angles.facing(rotations.inverse(self.turns(motion, head)) @ self.turns(motion, eye))

    def in_parent(self, eye: int, gaze: Floats) -> Floats:
        """The rotations (frames, 3, 3) in its parent's space that give an eye that gaze."""
        return self._rest(self.skeleton.parents[eye]).T @ angles.rotation(gaze) @ self._rest(eye)
