"""Whatever the settings, nothing gains energy."""

import bpy
import numpy as np
import pytest
import scenes
import things
from sakuga.solvers.physics.simulation import RigidSimulation

sakuga = bpy.ops.sakuga
SETTINGS = ("mass", "friction", "bounce", "damping", "stiffness", "slack")


def scramble(settings, names, random):
    """Each setting to one end of the range that it allows, or to somewhere between."""
    for name in names:
        limits = settings.bl_rna.properties[name]
        part = random.choice([0, 1, random.random(), random.random() ** 6])
        setattr(settings, name, limits.hard_min + part * (limits.hard_max - limits.hard_min))


@pytest.fixture
def energies(monkeypatch):
    """Of the free bodies after each frame, in joules: motion, and height above the floor."""
    taken, advance = [], RigidSimulation.advance

    def watched(simulation, frame):
        advance(simulation, frame)
        mass, twist = simulation.bodies.mass, simulation.bodies.twist
        half_step = 1 / (2 * simulation.rate)  # Verlet's velocities are that much older.
        heights = simulation.bodies.centre[:, 2] - twist[:, 2] * half_step
        own = (mass * twist**2).sum(1) / 2 + 9.81 * mass[:, 0] * heights
        taken.append(own[simulation.loose].sum())

    monkeypatch.setattr(RigidSimulation, "advance", watched)
    return taken


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_energy_never_grows_for_any_settings(scene, energies, seed):
    random = np.random.default_rng(seed)
    if seed % 3 == 0:
        scenes.change(scenes.mannequin(), location=(0, 0, 0.3))
        sakuga.ragdoll_setup()
    else:
        for number in range(3):
            place = (*random.uniform(-0.1, 0.1, 2), 0.4 + 0.6 * number)
            obj = (things.box, things.ball)[random.integers(2)](place)
            things.prop(scenes.change(obj, rotation_euler=random.uniform(0, 3, 3)))
        if seed % 3 == 1:
            things.rope((0.8, 0, 2), obj).sakuga.physics.links = random.integers(3, 30)
    for obj in scene.objects:
        scramble(obj.sakuga.physics, SETTINGS, random)
        scenes.change(
            obj.sakuga.physics, velocity=random.normal(0, 1, 3), spin=random.normal(0, 8, 3)
        )
    things.bake(28, quality=random.integers(3, 6), pre_roll=0)
    assert len(energies) == 27
    assert energies[-1] < energies[0]
    assert (energies - np.minimum.accumulate(energies)).max() < 0.005 * energies[0]
