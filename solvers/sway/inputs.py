"""What a sway simulation is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..math.arrays import Bools, Floats, Ints
from ..particles.preroll_loop import Timing
from ..particles.world import World
from ..rig.skeleton import Motion
from ..skin.samples import AnimatedMesh, SkinnedMesh
from .bone_chains import BoneChains
from .wearer import Wearer


@dataclass(frozen=True)
class SwayInputs:
    """Everything that a sway simulation depends on.

    `motion.world` converts to the solver's metres, in which the character is of human height.
    """

    chains: BoneChains
    motion: Motion
    world: World
    carried_by: Ints
    """(colliders,), the skeleton's bone that carries each, or -1."""
    resets: Bools
    """(frames,), true where the chains are put back in their animated pose."""
    influence: Floats
    """(frames,), the fraction of the simulated rotation that is applied."""
    timing: Timing
    ik: Mapping[int, Floats] = field(default_factory=dict)
    """By bone, the rotation (frames, 3, 3) from its keyed rotation to that in `motion`.

    It comes from IK that is switched off for the sway, or it undoes sway that was flattened into
    the keys. The result includes this rotation, and so replaces it.
    """

    skin: SkinnedMesh = field(default_factory=SkinnedMesh.empty)
    """The rig's visible meshes, without cloth."""
    cloth: Sequence[AnimatedMesh] = ()
    """The baked cloth that the character wears, in the armature space of `wearer` or `motion`."""
    wearer: Wearer | None = None
    """The character that the rig is a wig or an accessory of."""
    is_draft: bool = False
    """Whether only every other frame is sampled and simulated, for a preview."""
    earlier: Floats | None = None
    """(2, swaying bones, 3, 3): earlier rotations on the first two frames, to start a draft."""
    scale: float = 1
    """The rig's scale in the scene, which `motion.world` undoes."""

    @property
    def bones(self) -> list[int]:
        """The bones that the result rotates: the swaying ones, then the rest of those in `ik`."""
        return list(dict.fromkeys([*self.chains.bones.tolist(), *self.ik]))


def as_worn(inputs: SwayInputs) -> SwayInputs:
    """The inputs with the rig and its wearer as one character, whose bones come first."""
    wearer = inputs.wearer
    assert wearer
    count, own = len(wearer.motion.skeleton.names), inputs.world.colliders
    motion = wearer.wearing(inputs.motion)
    colliders = replace(own, ignored_by=np.where(own.ignored_by < 0, -1, own.ignored_by + count))
    world = replace(inputs.world, colliders=colliders)
    return replace(
        inputs,
        chains=replace(inputs.chains, skeleton=motion.skeleton, bones=inputs.chains.bones + count),
        motion=motion,
        world=world.with_colliders(wearer.colliders, motion.to_world(wearer.carried_by)),
        carried_by=np.concatenate(
            [np.where(inputs.carried_by < 0, -1, inputs.carried_by + count), wearer.carried_by]
        ),
        skin=wearer.skin_with(inputs.skin),
    )
