"""One hanging bone, against the closed forms for a pendulum on a spring."""

from dataclasses import replace

import numpy as np
import pytest
from sakuga.solvers.particles.preroll_loop import Timing
from sakuga.solvers.particles.world import Colliders, World
from sakuga.solvers.progress import finish
from sakuga.solvers.rig.skeleton import Motion, Skeleton
from sakuga.solvers.sway import simulation
from sakuga.solvers.sway.bone_chains import BoneChains
from sakuga.solvers.sway.inputs import SwayInputs
from sakuga.solvers.sway.presets import FACTORS, SpringSettings

FPS, LENGTH, G = 48, 0.3, 9.81
SECONDS = np.arange(2 * FPS) / FPS
FREQUENCY = 2 * np.pi * 2
"""In radians a second: Stiffness 1 is 8 Hz, so Stiffness 0.5 is 2 Hz."""
SPRING = SpringSettings(
    stiffness=(0.5, 0.5), damping=(1, 1), gravity=0, drag=0, inertia=1, top_speed=100
)


def swing_angles(settings, x=0.0, tilt=0.0, wind=0.0, influence=1.0):
    """The bone's angle from straight down toward +X on each frame, in the world.

    The rig is moved to `x` and tilted toward +X by `tilt`, and the wind blows along X.
    """
    frames = len(SECONDS)
    rest = np.tile(np.eye(4), (2, 1, 1))
    rest[:, :3, :3] = (1, 0, 0), (0, 0, 1), (0, -1, 0)
    rest[0, 2, 3] = LENGTH
    yes, up = np.ones(2, bool), np.array([0, 0, 1.0])
    skeleton = Skeleton(
        ("head", "hair"), np.array([-1, 0]), rest, np.full(2, LENGTH), yes, yes, ("FULL",) * 2, up
    )
    tip = np.array([[0, LENGTH, 0]])
    one, links, factors = np.array([1]), np.zeros((0, 2), int), np.ones((1, len(FACTORS)))
    chains = BoneChains(skeleton, one, tip, {1: settings}, one, links, factors)

    matrices = np.tile(np.eye(4), (frames, 1, 1))
    cos, sin = np.cos(tilt), np.sin(tilt)
    matrices[:, :3, :3] = (cos, 0, -sin), (0, 1, 0), (sin, 0, cos)
    matrices[:, 0, 3] = x
    pose, basis = np.tile(rest, (frames, 1, 1, 1)), np.tile(np.eye(4), (frames, 2, 1, 1))
    motion = Motion(skeleton, matrices, pose, basis, np.ones((frames, 2, 3)))

    flags, radii, ids = np.zeros(0, bool), np.zeros((0, 2)), np.zeros((0, 1), int)
    colliders = Colliders(np.zeros((0, 2, 3)), radii, flags, flags, radii, ids, ids)
    air = np.tile((wind, 0, 0), (frames, 1))
    world = World(colliders, np.zeros((frames, 0, 4, 4)), air, 0, SECONDS)

    resets, influences = np.zeros(frames, bool), np.full(frames, influence)
    inputs = SwayInputs(chains, motion, world, np.zeros(0, int), resets, influences, Timing(FPS, 0))
    added = finish(simulation.swing(inputs))[:, 0]
    direction = (matrices[:, :3, :3] @ rest[1, :3, :3] @ added)[:, :, 1]
    return np.arctan2(direction[:, 0], -direction[:, 2])


def test_steady_travel_without_drag_leaves_the_bone_as_modelled():
    assert np.abs(swing_angles(replace(SPRING, gravity=1), x=3 * SECONDS)).max() < 1e-3


@pytest.mark.parametrize("gravity", [0, 1])
@pytest.mark.parametrize("inertia", [0.5, 1])
def test_steady_acceleration_is_balanced_by_the_spring_and_gravity(gravity, inertia):
    angles = swing_angles(replace(SPRING, gravity=gravity, inertia=inertia), x=5 * SECONDS**2)
    expected = np.arctan(-10 * inertia / (FREQUENCY**2 * LENGTH + gravity * G))
    assert angles[-1] == pytest.approx(expected, rel=0.03)


def test_steady_wind_is_balanced_by_the_spring():
    angles = swing_angles(replace(SPRING, drag=2), wind=6)
    assert angles[-1] == pytest.approx(np.arctan(2 * 6 / (FREQUENCY**2 * LENGTH)), rel=0.03)


def test_bone_without_stiffness_hangs_straight_down_from_a_tilted_rig():
    limp = replace(SPRING, stiffness=(0, 0))
    assert swing_angles(limp, tilt=0.5)[-1] == pytest.approx(0.5, abs=1e-3)
    assert swing_angles(replace(limp, gravity=1), tilt=0.5)[-1] == pytest.approx(0, abs=0.01)


def test_nudged_bone_swings_at_the_frequency_of_its_stiffness():
    angles = swing_angles(replace(SPRING, damping=(0, 0)), x=0.2 * np.maximum(SECONDS - 0.1, 0))
    crossings = np.flatnonzero(np.diff(np.sign(angles[FPS // 4 :]))) / FPS
    assert np.abs(angles).max() == pytest.approx(0.2 / (FREQUENCY * LENGTH), rel=0.1)
    assert 2 * np.diff(crossings).mean() == pytest.approx(2 * np.pi / FREQUENCY, rel=0.03)


def test_strong_wind_holds_the_bone_at_its_angle_limit():
    angles = swing_angles(replace(SPRING, drag=2, angle_limit=0.3), wind=30)
    assert angles[-1] == pytest.approx(0.3, abs=0.01)


def test_half_influence_gives_half_the_angle():
    full, half = (swing_angles(replace(SPRING, drag=2), wind=6, influence=i) for i in (1, 0.5))
    assert full[-1] > 0.1
    assert half == pytest.approx(full / 2, abs=1e-4)
