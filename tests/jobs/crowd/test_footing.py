import bpy
import extras
import flocks
import measure
import numpy as np
import pytest
import scenes

sakuga = bpy.ops.sakuga
SKEWS = {
    "tilted": {"rotation_euler": (1.2, 0.3, 1)},
    "stretched": {"scale": (3, 0.4, 1)},
    "both, mirrored": {"scale": (-2, 0.5, 1), "rotation_euler": (0.4, 0, 2)},
}


def skewed(skew, **arguments):
    crowd, settings = extras.add(size=(12, 12, 12), **arguments)
    scenes.change(settings, size_variety=0, build_variety=0)
    scenes.change(crowd, **SKEWS[skew])
    bpy.context.view_layer.update()
    return crowd, settings


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["GROUND", "AIR"])
@pytest.mark.parametrize("skew", SKEWS)
def test_a_tilted_or_stretched_crowd_has_upright_agents_of_their_own_shape(skew, mode):
    extras.dart()
    crowd, settings = skewed(skew, count=60, mode=mode)
    sakuga.crowd_scatter()
    standing = measure.agents(crowd)
    assert np.allclose(standing[:, :3, 2], (0, 0, 1), atol=1e-3)
    assert flocks.closest(standing[None, :, :3, 3]) > 1.99 * settings.radius
    sakuga.crowd_bake(frame_end=24)
    agents = measure.over(range(1, 25), lambda: measure.agents(crowd))
    assert np.allclose(agents[0], standing, atol=1e-3)
    turns = agents[..., :3, :3]
    assert np.allclose(turns @ turns.swapaxes(-1, -2), np.eye(3), atol=1e-3)
    travel = np.diff(agents[..., :3, 3], axis=0)
    assert np.quantile(measure.degrees(travel, -turns[1:, ..., 1]), 0.95) < 1


def test_stretching_a_crowd_stretches_its_box():
    extras.dart()
    crowd, _ = skewed("stretched", count=200)
    sakuga.crowd_scatter()
    assert np.allclose(np.ptp(measure.agents(crowd)[:, :3, 3], axis=0), (36, 4.8, 0), atol=1)


@pytest.mark.slow
def test_an_agent_of_a_skewed_crowd_is_made_real_as_it_was():
    extras.stepper()
    crowd, _ = skewed("both, mirrored", count=2)
    sakuga.crowd_bake(frame_end=12)
    before = extras.played(crowd, [1, 12])[:, 1]
    sakuga.crowd_agent_promote(agent=1)
    skin = bpy.context.object.children[0]
    own = measure.over([1, 12], lambda: measure.vertices(skin))
    assert np.allclose(own, before, atol=0.01)
