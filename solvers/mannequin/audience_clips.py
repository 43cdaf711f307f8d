"""The mannequin's clips for an audience, standing and seated. All are cycles."""

from ..math.arrays import Floats
from .key_poses import Arm, Foot, KeyPose, through
from .posing import Pose

_ON_HIP = Arm(14, 110, 71, -72, 0, grip=1, palm=130)
_ON_LAP = Arm(-22, 52, 10, -22, 18, grip=-0.3, palm=95)
_SEATED = KeyPose(
    shift=(0, 0.02, -0.395),
    hips=(-18, 0, 0),
    chest=(6, 0, 0),
    arms=(_ON_LAP, _ON_LAP),
    feet=(Foot(-0.42, out=-0.01), Foot(-0.36, out=-0.01)),
)
_RAISED, _PULLED = (
    Arm(-150, 12, 30, 0, 0, grip=1, palm=40),
    Arm(-62, 112, 32, 14, -8, grip=1, palm=30),
)


def idle_relaxed(phase: Floats) -> Pose:
    """Stands on her left leg with a hand on her hip, breathes and tilts her head."""
    settled = KeyPose(
        shift=(0.04, 0, -0.008),
        hips=(0, -5, 4),
        chest=(0, 4, -2),
        head=(2, -3, 0),
        arms=(_ON_HIP, Arm(spread=12)),
    )
    breathing = settled.but(shift=(0.034, 0, -0.006), chest=(-2.5, 4, 0), head=(-1, -5, 4))
    tilted = settled.but(
        shift=(0.046, 0, -0.011),
        hips=(0, -6, 5),
        chest=(1, 3, -2),
        head=(3, 5, -4),
        arms=(_ON_HIP, Arm(2, 25, 13, grip=0.2)),
    )
    return through(phase, {0: settled, 0.3: breathing, 0.68: tilted, 1: settled})


def cheer(phase: Floats) -> Pose:
    """Bounces onto her toes and throws both fists up, to one side and then to the other."""
    low = KeyPose((0, 0.02, -0.06), (8, 0, 0), (7, 0, 0), (-2, 0, 0), (_PULLED, _PULLED))
    tiptoe = Foot(pitch=28)
    left, right = (
        KeyPose(
            shift=(0.012 * side, -0.015, 0.03),
            hips=(-2, -2 * side, 0),
            chest=(-8, 6 * side, 0),
            head=(-12, 8 * side, 0),
            arms=(_RAISED, _RAISED),
            feet=(tiptoe, tiptoe),
        )
        for side in (1, -1)
    )
    return through(phase, {0: low, 0.21: left, 0.5: low, 0.71: right, 1: low})


def clap(phase: Floats) -> Pose:
    """Two claps before her chest. The hands close faster than they part."""
    apart, together = (
        Arm(-20, 104, 14, -6, 18, grip=-0.7, palm=8),
        Arm(-26, 98, 9, -41, 33, grip=-0.9, palm=22),
    )
    opened = KeyPose((0, 0, -0.002), chest=(-2, 0, 0), head=(-3, 3, 0), arms=(apart, apart))
    closed = KeyPose((0, 0, -0.007), chest=(1, 0, 0), head=(-1, 4, 0), arms=(together, together))
    return through(phase, {0: closed, 1 / 3: opened, 0.5: closed, 5 / 6: opened, 1: closed})


def sit(phase: Floats) -> Pose:
    """Sits with her hands on her lap, breathes and looks a little to each side."""
    breathing = _SEATED.but(chest=(4, 1, 1), head=(-2, -3, 7))
    leaning = _SEATED.but(chest=(7, -1, -1), head=(2, 3, -5))
    return through(phase, {0: _SEATED, 0.32: breathing, 0.72: leaning, 1: _SEATED})


def sit_cheer(phase: Floats) -> Pose:
    """The arms of `cheer`, from her seat."""
    low = _SEATED.but(hips=(-14, 0, 0), chest=(12, 0, 0), arms=(_PULLED, _PULLED))
    left, right = (
        _SEATED.but(chest=(-7, 7 * side, 0), head=(-12, 9 * side, 0), arms=(_RAISED, _RAISED))
        for side in (1, -1)
    )
    return through(phase, {0: low, 0.21: left, 0.5: low, 0.71: right, 1: low})
