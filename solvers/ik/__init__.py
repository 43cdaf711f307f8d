"""Inverse kinematics on one chain, for all frames at once."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ..arrays import Floats
from . import iterative, two_bone
from .chain import Problem


class Solver(NamedTuple):
    label: str
    description: str
    solve: Callable[[Problem], Floats]


# Files store a solver by its position here, so new ones go last.
SOLVERS = {
    "TWO_BONE": Solver("Two Bone", "Exact, for arms and legs: one joint bends", two_bone.solve),
    "CCD": Solver(
        "CCD",
        "For tails and tentacles: the joints take turns to point at the target",
        partial(iterative.solve, iterative.ccd_sweep),
    ),
    "FABRIK": Solver(
        "FABRIK",
        "For spines and ropes: the chain is dragged to the target and bends evenly",
        partial(iterative.solve, iterative.fabrik_sweep),
    ),
}
