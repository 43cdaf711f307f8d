"""The mannequin's bones, and the capsules of its body."""

from dataclasses import dataclass

import numpy as np

from ..body.sdf import Capsule
from ..math.arrays import Floats, smoothstep

HEIGHT = 1.6
CELL = 0.0095
"""The size of the grid cells that the body is meshed with, in metres."""
SIDES = {"L": np.array([1, 1, 1]), "R": np.array([-1, 1, 1])}
"""For each side, the factors that mirror a position on the left to it."""

HIP, KNEE, ANKLE = np.array([(0.07, 0, 0.86), (0.07, -0.012, 0.48), (0.07, 0.008, 0.075)])
BALL, TOE = np.array([(0.07, -0.085, 0.026), (0.07, -0.14, 0.026)])
SHOULDER, ELBOW, WRIST = np.array([(0.128, 0.008, 1.245), (0.3, 0.02, 1.085), (0.455, 0.008, 0.94)])
FINGERTIPS = np.array([0.548, 0.004, 0.85])
ARM_DROP = 43.0
"""Degrees below the horizontal at which the arms are modelled."""


@dataclass(frozen=True)
class Bone:
    """A bone to create, in armature space. `parent` is a bone's name, or empty."""

    name: str
    parent: str
    head: Floats
    tail: Floats
    deforms: bool = True
    z_axis: Floats | None = None
    """Where its roll turns its Z axis. By default that is forward, or up if it points forward."""


def chain(names: list[str], parent: str, joints: Floats) -> list[Bone]:
    """Bones from joint to joint, each the child of the one before."""
    return [*map(Bone, names, [parent, *names], joints, joints[1:])]


def bones() -> list[Bone]:
    spine = np.array([(0, 0, z) for z in (0.9, 1.02, 1.14, 1.285, 1.365, 1.58)])
    found = [Bone("root", "", np.zeros(3), np.array([0, 0.25, 0]), deforms=False)]
    found += chain(["hips", "spine", "chest", "neck", "head"], "root", spine)
    for side, mirror in SIDES.items():
        arm = np.array([(0.025, 0.008, 1.255), SHOULDER, ELBOW, WRIST, FINGERTIPS]) * mirror
        leg = np.array([HIP, KNEE, ANKLE, BALL, TOE]) * mirror
        for parts, parent, joints in (
            (("shoulder", "upper_arm", "forearm", "hand"), "chest", arm),
            (("thigh", "shin", "foot", "toe"), "hips", leg),
        ):
            found += chain([f"{part}.{side}" for part in parts], parent, joints)
    return found


def _between(start: Floats, end: Floats, part: float) -> Floats:
    return start + (end - start) * part


_CALF = _between(KNEE, ANKLE, 0.3) + np.array([0, 0.01, 0])
_SLEEVE_TOP = SHOULDER - (0.004, 0, 0.008)
_SLEEVE, _CUFF = _between(ELBOW, WRIST, 0.66), _between(ELBOW, WRIST, 0.9)
_FLAT = (1, 0.78, 1)

# Bone, start, end, their radii, blend, flattening. A limb's row is mirrored to the right.
_ROWS = (
    ("hips", (0, 0.004, 0.9), (0, 0, 1.02), 0.098, 0.08, 0, _FLAT),
    ("spine", (0, 0, 1.02), (0, 0, 1.14), 0.08, 0.094, 0.008, _FLAT),
    ("chest", (0, 0, 1.14), (0, 0.004, 1.195), 0.094, 0.096, 0.004, (1, 0.78, 0.9)),
    ("neck", (0, 0.01, 1.27), (0, 0.008, 1.36), 0.029, 0.026, 0.02),
    ("head", (0, 0.008, 1.375), (0, 0.008, 1.4), 0.026, 0.026, 0),
    ("shoulder", (0.02, 0.01, 1.255), _SLEEVE_TOP - (0.02, 0, 0), 0.036, 0.03, 0.025),
    ("upper_arm", _SLEEVE_TOP, ELBOW, 0.036, 0.028, 0.008),
    ("forearm", ELBOW, _SLEEVE, 0.028, 0.035, 0),
    ("forearm", _SLEEVE, _CUFF, 0.03, 0.016, 0),
    ("thigh", HIP, KNEE, 0.066, 0.039, 0.026),
    ("shin", KNEE, _CALF, 0.039, 0.044, 0.003),
    ("shin", _CALF, ANKLE, 0.044, 0.026, 0),
    ("foot", (0.07, 0.013, 0.022), BALL, 0.031, 0.037, 0.02, (1, 1, 0.85)),
    ("foot", ANKLE, _between(ANKLE, BALL, 0.8), 0.029, 0.027, 0.012),
    ("toe", BALL, _between(BALL, TOE, 0.5), 0.037, 0.031, 0, (1, 1, 0.85)),
)


def capsules(names: list[str]) -> list[Capsule]:
    """The body's capsules, for a skeleton whose bones are in the order of `names`."""
    found = []
    for part, start, end, *shape in _ROWS:
        twins = (
            {part: np.ones(3)} if part in names else {f"{part}.{s}": m for s, m in SIDES.items()}
        )
        for name, mirror in twins.items():
            found.append(Capsule(names.index(name), mirror * start, mirror * end, *shape))
    return found


def with_firm_toes(points: Floats, weights: Floats, names: list[str]) -> Floats:
    """The weights, with the sole moved by the toe alone from the ball on, so that it stays flat."""
    shares = smoothstep(0.03, 0.005, points[:, 1] - BALL[1]) * smoothstep(
        BALL[2], 0.01, points[:, 2]
    )
    found = weights * (1 - shares[:, None])
    for side, mirror in SIDES.items():
        found[:, names.index(f"toe.{side}")] += shares * (points[:, 0] * mirror[0] > 0)
    return found
