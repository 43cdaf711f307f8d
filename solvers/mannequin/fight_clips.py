"""The mannequin's clips for a fight. All start from one stance, with the left foot forward."""

from ..math.arrays import Floats
from .key_poses import Arm, Foot, KeyPose, through
from .posing import Pose

_FRONT, _BACK = Foot(-0.17, out=0.04, splay=-8), Foot(0.19, pitch=10, out=0.07, splay=30)
_PUSHING = _BACK._replace(pitch=38, splay=4)
_LEAD = Arm(-48, 100, 26, -8, -8, grip=1, palm=25)
_REAR = Arm(-22, 128, 16, -14, -8, grip=1, palm=25)
_GUARD = KeyPose(
    (0, 0, -0.055), (4, 0, -24), (9, 0, -26), (5, 0, -4), (_LEAD, _REAR), (_FRONT, _BACK)
)


def guard(phase: Floats) -> Pose:
    """Bounces on bent knees. The fists sink after the body."""
    low = _GUARD.but(shift=(0.003, -0.012, -0.085), chest=(11, 0, -24), head=(4, 0, -4))
    rising = _GUARD.but(
        shift=(0.002, -0.008, -0.072),
        chest=(12, 0, -24),
        head=(8, 0, -3),
        arms=(_LEAD._replace(swing=-45, bend=93), _REAR._replace(bend=121)),
    )
    return through(phase, {0: _GUARD, 0.45: low, 0.7: rising, 1: _GUARD})


def attack(phase: Floats) -> Pose:
    """Winds up over the back foot, and throws a straight right. The hips lead the fist."""
    wound = KeyPose(
        shift=(-0.025, 0.07, -0.09),
        hips=(0, 0, -38),
        chest=(0, -4, -62),
        head=(6, 0, -12),
        arms=(Arm(-62, 45, 42, -15, 10, grip=0.5, palm=50), Arm(28, 122, 42, -10, -5, grip=1)),
        feet=(_FRONT, _BACK._replace(pitch=0)),
    )
    driving = wound.but(
        shift=(0, -0.03, -0.1),
        hips=(6, 0, -2),
        chest=(10, 0, -14),
        head=(4, 0, -4),
        arms=(_LEAD, Arm(-12, 112, 46, -25, -5, grip=1, palm=45)),
        feet=(_FRONT, _BACK._replace(pitch=24, splay=16)),
    )
    landed = KeyPose(
        shift=(0.025, -0.12, -0.1),
        hips=(12, 0, 20),
        chest=(20, 4, 40),
        head=(6, 0, 6),
        arms=(Arm(18, 122, 20, -5, -8, grip=1), Arm(-106, 4, 32, 0, 0, grip=1, palm=85)),
        feet=(_FRONT, _PUSHING),
    )
    spent = landed.but(shift=(0.028, -0.1, -0.112), chest=(21, 4, 37), head=(10, 0, 8))
    drawn = _GUARD.but(
        shift=(0.01, -0.04, -0.085),
        hips=(6, 0, -10),
        chest=(13, 0, -6),
        arms=(_LEAD._replace(swing=-28, bend=112), _REAR._replace(swing=-36, bend=112)),
    )
    keys = {0.27: wound, 0.35: driving, 0.42: landed, 0.55: spent, 0.76: drawn}
    return through(phase, {0: _GUARD, **keys, 1: _GUARD})


def attack_overhead(phase: Floats) -> Pose:
    """Rears up with the right fist behind her head, and brings it down with all her weight."""
    dipped = _GUARD.but(shift=(0, 0.015, -0.09), chest=(15, 0, -32))
    reared = KeyPose(
        shift=(-0.02, 0.06, -0.035),
        hips=(-5, 0, -34),
        chest=(-18, -8, -44),
        head=(-2, 0, -10),
        arms=(Arm(-70, 35, 36, -10, 15, grip=-0.5, palm=60), Arm(-158, 78, 34, 0, 0, 15, 1)),
        feet=(_FRONT._replace(pitch=-14), _BACK),
    )
    hanging = reared.but(shift=(-0.015, 0.04, -0.028), hips=(-5, 0, -26), chest=(-21, -8, -46))
    over = hanging.but(
        shift=(0, -0.05, -0.07),
        hips=(6, 0, 0),
        chest=(4, 0, -4),
        head=(0, 0, -2),
        arms=(_LEAD._replace(swing=-30), Arm(-160, 42, 20, 0, 0, 15, 1)),
        feet=(_FRONT, _BACK._replace(pitch=26, splay=14)),
    )
    landed = KeyPose(
        shift=(0.02, -0.11, -0.13),
        hips=(16, 0, 16),
        chest=(30, 4, 28),
        head=(10, 0, 5),
        arms=(Arm(30, 100, 30, 0, -8, grip=1), Arm(-108, 10, 18, 0, 0, -15, 1)),
        feet=(_FRONT, _PUSHING),
    )
    spent = landed.but(
        shift=(0.025, -0.11, -0.17),
        hips=(20, 0, 18),
        chest=(42, 4, 32),
        head=(22, 0, 6),
        arms=(Arm(42, 85, 34, 0, -8, grip=1), Arm(-80, 22, 14, 0, 0, -15, 1)),
    )
    keys = {0.1: dipped, 0.33: reared, 0.41: hanging, 0.47: over, 0.53: landed, 0.64: spent}
    return through(phase, {0: _GUARD, **keys, 1: _GUARD})


_STRUCK = KeyPose(
    shift=(0, 0.035, -0.06),
    hips=(-2, 0, -22),
    chest=(-14, 3, -14),
    head=(-30, 8, 16),
    arms=(Arm(-52, 62, 38, 5, 10, grip=0.2), Arm(-38, 85, 34, 5, 10, grip=0.2)),
    feet=(_FRONT, _BACK),
)


def hit(phase: Floats) -> Pose:
    """The head snaps back, the body follows onto the back foot, and she ducks into her guard."""
    reeling = KeyPose(
        shift=(-0.02, 0.11, -0.085),
        hips=(-8, 0, -20),
        chest=(-22, 5, -8),
        head=(-22, 10, 22),
        arms=(Arm(-36, 50, 52, 15, 20, grip=-0.4), Arm(-20, 66, 50, 15, 20, grip=-0.4)),
        feet=(_FRONT._replace(pitch=-20), _BACK._replace(pitch=0)),
    )
    ducked = _GUARD.but(shift=(-0.01, 0.05, -0.105), chest=(17, 0, -24), head=(19, 0, 0))
    return through(phase, {0: _GUARD, 0.11: _STRUCK, 0.3: reeling, 0.66: ducked, 1: _GUARD})


def fall(phase: Floats) -> Pose:
    """Staggers, drops on her seat and then her back. Her legs fly up and her head rolls aside."""
    behind = _BACK._replace(pitch=0)
    reeling = KeyPose(
        shift=(-0.02, 0.14, -0.09),
        hips=(-12, 0, -16),
        chest=(-28, 4, -6),
        head=(-36, 8, 18),
        arms=(Arm(-62, 40, 55, 15, 20, grip=-0.7), Arm(-45, 55, 58, 15, 20, grip=-0.7)),
        feet=(_FRONT._replace(pitch=-22), behind),
    )
    buckling = KeyPose(
        shift=(-0.02, 0.3, -0.3),
        hips=(-18, 0, -10),
        chest=(-14, 2, -4),
        head=(-14, 4, 10),
        arms=(Arm(-88, 30, 36, 10, -15, grip=-0.6), Arm(-76, 40, 42, 10, -15, grip=-0.6)),
        feet=(Foot(-0.19, 0.02, -30, 0.04), behind),
    )
    seated = KeyPose(
        shift=(0, 0.42, -0.775),
        hips=(-48, 0, -3),
        chest=(-26, 0, 0),
        head=(2, 0, 4),
        arms=(Arm(-92, 35, 36, 10, -20, grip=-0.3), Arm(-100, 30, 40, 10, -20, grip=-0.3)),
        feet=(Foot(-0.33, 0.1, -45, 0.05), Foot(-0.1, 0.04, -20, 0.07, 20)),
    )
    flat = KeyPose(
        shift=(0, 0.47, -0.805),
        hips=(-92, 0, 0),
        chest=(-86, 0, 0),
        head=(-62, 0, 0),
        arms=(Arm(-48, 45, 58, 40, -15), Arm(-60, 50, 66, 50, -15)),
        feet=(Foot(-0.3, 0.34, -80, 0.07, 8), Foot(-0.16, 0.22, -55, 0.07, 15)),
    )
    sprawled = (Arm(12, 14, 58, 75, 0, palm=-70), Arm(8, 58, 84, 92, 0))
    bounced = flat.but(
        shift=(0, 0.48, -0.785),
        chest=(-84, 0, 0),
        head=(-82, 0, 0),
        arms=sprawled,
        feet=(Foot(-0.35, 0.24, -70, 0.08, 10), Foot(-0.2, 0.1, -40, 0.07, 15)),
    )
    lying = bounced.but(
        shift=(0, 0.48, -0.815),
        hips=(-90, 0, 0),
        chest=(-89, 0, 0),
        head=(-78, 0, 6),
        feet=(Foot(-0.36, 0, -62, 0.09, 14), Foot(-0.22, 0, -26, 0.07, 15)),
    )
    still = lying.but(
        head=(-80, 0, 20),
        feet=(Foot(-0.365, 0, -56, 0.09, 22), Foot(-0.29, 0, -36, 0.08, 20)),
    )
    keys = {0.055: _STRUCK, 0.17: reeling, 0.33: buckling, 0.47: seated, 0.57: flat, 0.67: bounced}
    return through(phase, {0: _GUARD, **keys, 0.77: lying, 0.95: still, 1: still})
