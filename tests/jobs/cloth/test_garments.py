"""Cloth that is worn, and cloth that is simulated through a proxy."""

import bpy
import measure
import numpy as np
import pytest
import scenes
from mathutils import Vector
from sheets import baked, ball, deepest, hold, loose, sheet, stretch, tree, tube

sakuga = bpy.ops.sakuga


def moved_by_bake(obj, frames):
    animated = measure.over(frames, lambda: measure.vertices(obj))
    return measure.norm(baked(obj, frames) - animated).max(0)


@pytest.mark.slow
def test_the_mages_cape_swings_from_the_shoulders_and_stays_outside_the_body():
    scenes.play(scenes.load("kaykit_mage.glb"), "Running_A")
    cape = bpy.data.objects["Mage_Cape"]
    heights, moved = measure.vertices(cape)[:, 2], moved_by_bake(cape, range(1, 20))
    assert moved[heights.argmax()] < 1e-4
    assert 0.1 < moved.max() < 1.2

    def crossings():
        hanging = tree(cape, wanted=lambda face: moved[face.vertices[:],].min() > 1e-4)
        parts = ("Mage_Body", "Mage_LegLeft", "Mage_LegRight")
        return sum(len(hanging.overlap(tree(bpy.data.objects[part]))) for part in parts)

    assert not measure.over(range(1, 20), crossings).any()


@pytest.mark.slow
@pytest.mark.parametrize("clip", ["Walk", "Run"])
def test_the_dress_of_a_whole_body_is_found_and_no_leg_passes_through_it(clip):
    scenes.play(scenes.load("quaternius_dress.fbx"), f"HumanArmature|HumanArmature|Female_{clip}")
    obj = bpy.data.objects["Female"]
    moved = moved_by_bake(obj, range(1, 26))
    faces = {face.index: obj.material_slots[face.material_index].name for face in obj.data.polygons}
    swung = {face.index for face in obj.data.polygons if moved[face.vertices[:],].max() > 1e-3}
    assert {faces[index] for index in swung} == {"Dress"}
    assert moved.max() > 0.15
    legs = {each.index for each in obj.vertex_groups if "Leg" in each.name}
    on_legs = np.array(
        [sum(g.weight for g in v.groups if g.group in legs) > 0.9 for v in obj.data.vertices]
    )

    def crossings():
        skirt = tree(obj, wanted=lambda face: moved[face.vertices[:],].min() > 1e-3)
        limbs = tree(obj, wanted=lambda f: f.index not in swung and on_legs[f.vertices[:],].all())
        return len(skirt.overlap(limbs))

    assert not measure.over(range(1, 26), crossings).any()


def test_a_whole_body_with_no_garment_in_its_materials_is_refused(mannequin):
    scenes.select(bpy.data.objects["Mannequin Body"]).data.materials.clear()
    with pytest.raises(RuntimeError, match="'Mannequin Body' is a whole body"):
        sakuga.cloth_setup()


@pytest.mark.slow
@pytest.mark.parametrize("transform", ["plain", "tiny", "mirrored"])
def test_a_gown_is_held_above_the_hips_and_kept_off_running_legs(mannequin, transform):
    gown = tube(mannequin, 1.2, 0.45, (0.13, 0.36))
    heights, waist = measure.vertices(gown)[:, 2], mannequin.data.bones["thigh.L"].head_local.z
    scenes.play(scenes.change(mannequin, **scenes.TRANSFORMS[transform]), "Run")
    moved = moved_by_bake(gown, range(1, 13)) / abs(mannequin.scale.x)
    assert moved[heights > waist + 0.05].max() < 1e-4
    assert moved[heights < waist].min() > 1e-4
    assert gown.sakuga.cloth.body == "LOWER"

    def room():
        knees = [measure.head(mannequin, f"shin.{side}") for side in "LR"]
        return min(tree(gown).find_nearest(Vector(knee))[3] for knee in knees)

    assert measure.over(range(1, 13), room).min() / abs(mannequin.scale.x) > 0.03


@pytest.mark.slow
def test_a_running_body_as_a_mesh_collider_stays_inside_a_gown(mannequin):
    body = scenes.select(bpy.data.objects["Mannequin Body"])
    sakuga.collider_add()
    gown = tube(mannequin, 1.0, 0.45, (0.17, 0.36), sides=56, rings=20)
    scenes.play(mannequin, "Run")
    sakuga.cloth_setup()
    gown.sakuga.cloth.body, mannequin.sakuga.world.pre_roll = "NONE", 0

    def crossings():
        hanging = tree(gown, wanted=lambda face: face.center.z < 0.8)
        return len(hanging.overlap(tree(body)))

    assert measure.over(range(4, 13, 4), crossings).any()
    sakuga.cloth_bake(frame_end=12)
    assert not measure.over(range(2, 13, 2), crossings).any()


@pytest.mark.slow
def test_the_bake_does_not_depend_on_the_playhead(mannequin):
    gown = tube(mannequin, 1.0, 0.6, (0.15, 0.3), sides=12, rings=4)
    scenes.play(mannequin, "Run")
    first = baked(gown, [6])
    measure.at(11)
    assert np.array_equal(baked(gown, [6]), first)


@pytest.mark.slow
def test_a_dense_sheet_drapes_through_a_proxy_as_a_coarser_one_does():
    solid = tree(ball(location=(0, 0, -0.35)))
    expected = baked(hold(loose(24), [600, 624]), [24])[0]
    obj = hold(loose(96), [97 * 96, 97 * 97 - 1])
    obj.sakuga.cloth.proxy_points = 700
    first, last = baked(obj, [1, 24])
    assert np.abs(first[:, 2]).max() < 1e-4
    assert np.allclose(last[-1], (0.5, 0.5, 0), atol=1e-5)
    assert deepest(last, solid) < 0.002
    assert stretch(obj, last[None]) < 1.15
    assert measure.norm(last.reshape(97, 97, 3)[::4, ::4].reshape(-1, 3) - expected).mean() < 0.04


@pytest.mark.slow
@pytest.mark.parametrize("cells", [8, 40])
def test_a_thick_sheet_keeps_its_thickness(cells):
    obj, _ = sheet(cells)
    obj.modifiers.new("Thick", "SOLIDIFY").thickness = 0.015
    bpy.ops.object.modifier_apply(modifier="Thick")
    ball(location=(0, 0.1, -0.4))
    outer, inner = np.split(baked(obj, [24])[0], 2)
    assert outer[:, 2].min() < -0.5
    assert np.quantile(np.abs(measure.norm(outer - inner) - 0.015), 0.95) < 0.003


def buttoned(obj, location):
    """The button is the last eight vertices."""
    bpy.ops.mesh.primitive_cube_add(size=0.02, location=location)
    scenes.select(obj, bpy.context.object)
    bpy.ops.object.join()
    return obj


@pytest.mark.parametrize("make", [lambda: sheet()[0], loose], ids=["pinned", "loose"])
def test_a_button_rides_on_the_cloth(make):
    last = baked(buttoned(make(), (0, -0.25, 0.01)), [18])[0]
    cloth, button = last[:-8], last[-8:]
    assert cloth[13 * 3 + 6, 2] < -0.4
    assert np.linalg.norm(button.mean(0) - cloth[13 * 3 + 6]) == pytest.approx(0.01, abs=0.004)


def test_a_button_on_what_is_pinned_stays_there():
    obj = hold(loose(), range(13 * 6, 13 * 13))
    last = baked(buttoned(obj, (0, 0.25, 0.01)), [18])[0]
    assert last[:, 2].min() < -0.3
    assert np.allclose(last[-8:].mean(0), (0, 0.25, 0.01), atol=1e-5)


@pytest.mark.slow
def test_a_patch_bends_with_the_cloth_under_it():
    ball(0.15, location=(0, 0, -0.2))
    obj, patch = loose(30), loose(6, scale=(0.19,) * 3, location=(0, 0, 0.005))
    scenes.select(obj, patch)
    bpy.ops.object.join()
    last = baked(obj, [18])[0]
    assert np.ptp(measure.norm(last[-49:] - (0, 0, -0.2))) < 0.02 < np.ptp(last[-49:, 2])


def test_a_scrap_that_lies_on_nothing_falls_by_itself():
    last = baked(buttoned(sheet()[0], (2, 0, 0)), [24])[0]
    assert np.allclose(last[-8:, :2].mean(0), (2, 0), atol=0.05)
    assert last[-8:, 2].max() < -1.5
