"""Sway and cloth across cuts, holds, cycles, resets and changes of size."""

from math import radians

import bpy
import measure
import numpy as np
import outfits
import pytest
import scenes

sakuga = bpy.ops.sakuga
pytestmark = pytest.mark.slow


class Simulated:
    """The mannequin on a carrier, with her hair swaying or with a cape of cloth."""

    def __init__(self, rig, kind):
        self.rig, self.kind, self.carrier = rig, kind, scenes.add("Carrier")
        bpy.context.scene.frame_end = 36
        rig.parent = self.carrier
        if kind == "sway":
            outfits.undress(rig, "Skirt")
            sakuga.sway_setup()
        self.mesh = (
            outfits.cloth_cape(rig) if kind == "cloth" else bpy.data.objects["Mannequin Hair"]
        )

    def shapes(self):
        """The mesh on every frame, in the rig's space."""

        def read():
            data = self.mesh.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
            count = len(data.vertices)
            return [data.vertices[each].co[:] for each in range(0, count, count // 100)]

        return measure.over(range(1, bpy.context.scene.frame_end + 1), read)

    def baked(self):
        scenes.select(self.rig if self.kind == "sway" else self.mesh)
        getattr(sakuga, f"{self.kind}_bake")()
        return self.shapes()

    def step(self, places):
        """Key the carrier's Y and its degrees about Z, by frame, with constant interpolation."""
        self.carrier.animation_data_clear()
        for path, value in (
            ("location", lambda y, _: (0, y, 0)),
            ("rotation_euler", lambda _, degrees: (0, 0, radians(degrees))),
        ):
            values = {frame: value(*place) for frame, place in places.items()}
            scenes.key(self.carrier, path, values, "CONSTANT")


@pytest.fixture(params=["sway", "cloth"])
def her(mannequin, request):
    outfits.stand(mannequin)
    return Simulated(mannequin, request.param)


@pytest.mark.parametrize("cut", [(0.15, 0), (0, 50)])
def test_a_small_cut_throws_nothing(her, cut):
    calm = her.baked()
    her.step({1: (0, 0), 20: cut})
    assert measure.norm(her.baked() - calm).max() < 0.03


@pytest.mark.parametrize("held", [2, 3])
def test_a_dash_on_twos_or_threes_swings_as_it_does_on_ones(her, held):
    rigid, swings = her.shapes(), []
    for step in (1, held):
        her.step({frame: (-7 * (frame - 1) / 24, 0) for frame in range(1, 44, step)})
        swings.append(measure.norm(her.baked() - rigid).max(1)[5:30].mean())
    assert swings[0] > 0.1
    assert swings[1] == pytest.approx(swings[0], rel=0.15)


def test_where_the_pose_is_held_the_simulation_is_held_with_it(her):
    angles = {frame: 30 * np.sin(frame / 5) for frame in range(1, 38, 2)}
    outfits.turn(her.rig, "spine", angles)
    for curve in scenes.curves(her.rig.animation_data.action):
        for point in curve.keyframe_points:
            point.interpolation = "CONSTANT"
    rigid, shapes = her.shapes(), her.baked()
    assert measure.norm(shapes - rigid).max() > 0.05
    assert measure.norm(shapes[1:-2:2] - shapes[:-3:2]).max() < 1e-4


@pytest.mark.parametrize("speed", [0, 3])
def test_a_cycle_repeats_exactly_without_being_asked_to(her, speed):
    scenes.play(her.rig, "Run")
    period = round(np.ptp(her.rig.animation_data.action.frame_range))
    bpy.context.scene.frame_end = 2 * period + 7
    scenes.key(her.carrier, "location", {1: (0, 0, 0), 97: (0, -4 * speed, 0)})
    rigid, shapes = her.shapes(), her.baked()
    assert measure.norm(shapes - rigid).max() > 0.05
    assert measure.norm(shapes[period:] - shapes[:-period]).max() < 0.002


def test_a_cycle_that_is_played_once_closes_and_then_comes_to_rest(her):
    scenes.play(her.rig, "Run")
    action = her.rig.animation_data.action
    for curve in scenes.curves(action):
        for modifier in list(curve.modifiers):
            curve.modifiers.remove(modifier)
    period, bpy.context.scene.frame_end = round(np.ptp(action.frame_range)), 96
    shapes = her.baked()
    steps = measure.norm(np.diff(shapes, axis=0)).max(1)
    assert measure.norm(shapes[period] - shapes[0]).max() < 0.002
    assert steps[period:].max() < 1.2 * steps[:period].max()
    assert steps[-1] < 0.1 * steps[period]


def test_a_gesture_that_ends_as_it_began_starts_calm(her):
    calm = her.baked()
    outfits.turn(her.rig, "spine", {2: 0, 8: 40, 16: 0})
    shapes = her.baked()
    assert (
        measure.norm(shapes[0] - calm[0]).max() < 0.01 < measure.norm(shapes[17] - calm[17]).max()
    )


@pytest.mark.parametrize("scaled", ["object", "root bone"])
def test_growing_from_nothing_bakes_and_ends_as_without_it(her, scaled):
    outfits.turn(her.rig, "spine", {14: 0, 24: 40})
    expected = her.baked()
    owner = her.rig if scaled == "object" else her.rig.pose.bones["root"]
    scenes.key(owner, "scale", {3: (0, 0, 0), 12: (1, 1, 1)})
    shapes = her.baked()
    assert np.isfinite(shapes).all()
    assert measure.norm(shapes - expected)[12:].max() < 0.02


def test_a_keyed_reset_puts_cloth_in_its_animated_shape(mannequin):
    outfits.stand(mannequin)
    her = Simulated(mannequin, "cloth")
    animated = her.shapes()
    scenes.key(her.mesh.sakuga.cloth, "reset", {1: False, 15: True, 20: False}, "CONSTANT")
    away = measure.norm(her.baked() - animated).max(1)
    assert away[14:19].max() < 1e-5 < 0.05 < min(away[13], away[35])
    assert away[19] < 0.03


def test_a_move_from_standing_to_standing_is_no_cycle(her):
    calm = her.baked()
    scenes.key(her.carrier, "location", {12: (0, 0, 0), 24: (0, -1.5, 0)}, "BEZIER")
    shapes = her.baked()
    assert measure.norm(shapes - calm)[:9].max() < 1e-3 < 0.1 < measure.norm(shapes - calm).max()


def test_hair_bakes_over_a_cape_that_grows_from_nothing(mannequin):
    outfits.stand(mannequin)
    her = Simulated(mannequin, "cloth")
    scenes.key(mannequin, "scale", {3: (0, 0, 0), 12: (1, 1, 1)})
    her.baked()
    rest = measure.over([36], lambda: measure.tails(mannequin))
    scenes.select(mannequin)
    sakuga.sway_setup()
    sakuga.sway_bake()
    assert measure.norm(measure.over([36], lambda: measure.tails(mannequin)) - rest).max() < 0.05
