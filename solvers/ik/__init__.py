"""Inverse kinematics, solved for all frames at once.

`full_body.solve` is the entry point, and `SOLVERS` lists the methods that it can use.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ..math.arrays import Floats
from . import ccd_fabrik, jacobian, particle, two_bone
from .chain import ChainProblem
from .tree import BoneTree, TreeState


class Solver(NamedTuple):
    """An IK method, with its label and tooltip. It sets either `on_chain` or `on_tree`."""

    label: str
    description: str
    on_chain: Callable[[ChainProblem], Floats] | None = None
    """Solves one chain for one target."""
    on_tree: Callable[[BoneTree, TreeState], TreeState] | None = None
    """Solves several goals together, on a branching set of bones."""


SOLVERS = {
    "TWO_BONE": Solver("Two Bone", "Exact, for arms and legs: one joint bends", two_bone.solve),
    "CCD": Solver(
        "CCD",
        "For tails and tentacles: the joints take turns to point at the target",
        partial(ccd_fabrik.solve, ccd_fabrik.ccd_sweep),
    ),
    "FABRIK": Solver(
        "FABRIK",
        "For spines and ropes: the chain is dragged to the target and bends evenly",
        partial(ccd_fabrik.solve, ccd_fabrik.fabrik_sweep),
    ),
    "JACOBIAN": Solver(
        "Jacobian",
        "For the whole body: all goals at once, with the least change to the pose",
        on_tree=jacobian.solve,
    ),
    "PARTICLE": Solver(
        "Particle",
        "For the whole body: a goal drags the joints after it, as on a puppet's string",
        on_tree=particle.solve,
    ),
}
