"""Simulates sway in real time, for the puppet."""

from dataclasses import replace

import numpy as np

from ..math import rotations
from ..math.arrays import Floats, inverted, transformed
from ..memo import Memo
from ..particles.animated_input import AnimatedInput
from ..particles.simulation import REAL, ParticleSimulation, substep_counts
from . import bone_rotations, simulation
from .inputs import SwayInputs


class LiveSway:
    """Simulates in real time, while the user changes the pose. The inputs hold a single frame."""

    def __init__(self, inputs: SwayInputs) -> None:
        inputs, _, replicated = simulation.assembled(replace(inputs, cloth=()), Memo())
        self._inputs, self._seconds = inputs, inputs.world.seconds
        animation = simulation.animated_input(inputs)
        self._origin = animation.goal.mean(2)
        lead_in = simulation.lead_in(inputs, animation, 0).shifted(-self._origin)
        self._last = lead_in.at(slice(1))
        self._simulation = ParticleSimulation(replicated(1), self._last.goal[0].astype(REAL), 1)
        for frame in range(1, len(lead_in)):
            self._advance(lead_in.at(slice(frame, frame + 1)), 1 / inputs.timing.fps)
            self._simulation.points.velocity *= 0

        # The poses given to `step` already contain sway, so it poses each chain from its parent.
        chains = inputs.chains
        self._root_parents = {
            bone: parent
            for root, parent in zip(chains.bones[chains.roots], chains.root_parents, strict=True)
            for bone in chains.skeleton.subtree(root)
        }

    def step(self, shown: Floats, seconds: float) -> Floats:
        """Advance by `seconds`, and return rotations (bones, 3, 3) as `swing` does for a frame.

        `shown` is the rig's current pose, (skeleton's bones, 4, 4) in armature space.
        """
        inputs, first = self._inputs, self._inputs.motion.pose[0].astype(float)
        bones, parents = list(self._root_parents), np.array(list(self._root_parents.values()))
        deltas = shown[parents] @ inverted(first[parents])
        pose = shown.astype(float)
        pose[bones] = np.where(parents[:, None, None] < 0, np.eye(4), deltas) @ first[bones]

        self._seconds = self._seconds + seconds
        motion = replace(inputs.motion, pose=pose[None])
        carriers = inputs.world.carried(0, inputs.carried_by, motion.world[0] @ pose)[None]
        world = replace(inputs.world, carriers=carriers, seconds=self._seconds)
        animation = simulation.animated_input(replace(inputs, motion=motion, world=world))
        self._advance(animation.shifted(-self._origin), seconds)
        positions = self._simulation.points.position.T + self._origin
        tips = transformed(inverted(motion.world), positions)
        offsets = bone_rotations.aimed(inputs.chains, motion, tips[None])[0][0]
        return offsets if inputs.influence[0] == 1 else rotations.partly(offsets, inputs.influence)

    def _advance(self, now: AnimatedInput, seconds: float) -> None:
        both, self._last = self._last.then(now), now
        self._simulation.fps = 1 / seconds
        _, substeps = substep_counts(self._simulation.system, both, 1 / seconds)
        self._simulation.advance(both, np.ones(1, int), substeps)
