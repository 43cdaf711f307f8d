"""Own transforms for a rig of plain bones, which needs none of the steering of controls."""

from collections.abc import Iterator, Mapping

import numpy as np

from .. import rotations
from ..arrays import Floats, inverted
from ..skeleton import Motion
from .mechanism import Mechanism
from .steering import NOISE, Setting


def suits(mechanism: Mechanism) -> bool:
    """Whether each bone inherits all from its parent. The rig must also have no constraints."""
    rig = mechanism.skeleton
    inherits = rig.inherits_rotation.all() and set(rig.inherits_scale) == {"FULL"}
    return bool(inherits and mechanism.local_location.all())


def settings(mechanism: Mechanism, motion: Motion, pose: Mapping[int, Floats]) -> Iterator[Setting]:
    """For new armature-space poses of some bones. The others follow their parents."""
    rig, posed = motion.skeleton, dict(pose)
    offsets = rig.relative(rig.rest)
    for bone in rig.carrying(pose):
        parent, basis = int(rig.parents[bone]), motion.basis[:, bone]
        space = offsets[bone] if parent < 0 else posed[parent] @ offsets[bone]
        if bone not in pose:
            is_carried = pose.keys() & rig.ancestors(bone)
            posed[bone] = space @ basis if is_carried else motion.pose[:, bone].astype(float)
            continue
        own = inverted(space) @ pose[bone]
        moves = np.abs(own[:, :3, 3] - basis[:, :3, 3]).max() > NOISE * rig.size
        yield Setting(
            bone,
            rotations.orthonormal(own[:, :3, :3] / motion.scale[:, bone, None]),
            own[:, :3, 3] if moves and not mechanism.connected[bone] else None,
        )
