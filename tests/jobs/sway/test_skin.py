"""Swaying meshes stay out of the body, garments and cloth, by Blender's own BVH."""

import bpy
import crossings
import dances
import measure
import numpy as np
import outfits
import pytest
import rigs
import scenes
import sheets

sakuga = bpy.ops.sakuga
pytestmark = pytest.mark.slow


def legs(face):
    return face.center.z < 0.9 and abs(face.center.x) < 0.2


def crossed(first, second, frames, wanted=lambda _: True):
    """For each frame, how many faces of the second mesh the first one cuts."""

    def count():
        return len(
            {face for _, face in sheets.tree(first).overlap(sheets.tree(second, None, wanted))}
        )

    return measure.over(frames, count)


def body():
    return bpy.data.objects["Mannequin Body"]


def bake(rig, **arguments):
    scenes.select(rig)
    sakuga.sway_setup()
    sakuga.sway_bake(**arguments)


@pytest.mark.parametrize(
    ("name", "rigid_share", "swing"),
    [("Miku v2", 0.4, 0.15), ("Unity-chan", 0.4, 0.1), ("SD Unity-chan", 0.2, 0.1)],
)
def test_thick_hair_swings_and_stays_out_of_the_body_in_a_dance(name, rigid_share, swing):
    rig, frames = dances.dancer(name, 400, 520), range(400, 521, 3)
    sakuga.sway_setup()
    skin = crossings.Skin(rig, crossings.swaying_parts(rig))

    def share():
        return measure.over(frames, lambda: skin.cross([("Long Hair", "Body")])[0, 1]).mean()

    assert share() > rigid_share
    sakuga.sway_bake()
    assert share() <= 0.05
    tips = measure.over(range(400, 521), skin.tips("Long Hair"))
    assert crossings.swing(tips) > swing
    assert crossings.buzz(tips, 30) < 0.002


def test_a_tie_stays_off_the_chest_and_hair_off_the_skirt():
    rig = dances.dancer("Miku v2", 400, 520)
    bake(rig)
    skin = crossings.Skin(rig, crossings.swaying_parts(rig))
    pairs = [("Ribbon", "Body"), ("Long Hair", "Skirt")]
    assert measure.over(range(400, 521, 3), lambda: skin.cross(pairs)[:, 1]).mean(0).max() <= 0.05


def test_a_fringe_a_bow_and_a_cuff_keep_their_shape_in_a_dance():
    rig, frames = dances.dancer("Unity-chan", 400, 520), range(400, 521)
    sakuga.sway_setup()
    limits = {"Short Hair": 45, "Bow": 45, "Cuff": 20}
    bones = {
        name: limits[group]
        for name, group in rigs.swaying(rig).items()
        if group in limits and rig.pose.bones[name].children
    }
    assert set(bones.values()) == {45, 20}

    def directions():
        ends = [(rig.pose.bones[name], rig.pose.bones[name].children[0]) for name in bones]
        return measure.over(frames, lambda: [child.head - bone.head for bone, child in ends])

    rigid = directions()
    sakuga.sway_bake()
    angles = measure.degrees(directions(), rigid).max(0)
    assert (angles < np.array(list(bones.values())) + 1).all()
    assert angles.min() > 3


@pytest.mark.parametrize(("wide", "thick"), [(0.07, 0.01), (0.02, 0.05)])
def test_a_lock_lies_on_the_back_by_its_own_thickness(mannequin, wide, thick):
    outfits.undress(mannequin, "Hair", "Skirt")
    lock = outfits.lock(mannequin, "head", outfits.PONYTAIL, wide, thick)
    outfits.stand(mannequin)
    outfits.turn(mannequin, "spine", {2: 0, 14: 50})
    bake(mannequin, frame_end=48)
    assert not crossed(lock, body(), range(1, 49, 4)).any()
    measure.at(48)
    back = sheets.tree(body(), None, lambda face: 1 < face.center.z < 1.3)
    assert min(back.find_nearest(each)[3] for each in measure.vertices(lock).tolist()) < 0.03


def test_hair_that_is_modelled_in_the_body_is_not_pushed_out(mannequin):
    outfits.undress(mannequin, "Hair")
    lock = outfits.lock(
        mannequin, "head", [(0, 0.1, z) for z in (1.5, 1.35, 1.2, 1.05)], 0.08, 0.05
    )
    outfits.stand(mannequin)
    assert crossed(lock, body(), [1]).all()
    modelled = measure.vertices(lock)
    bake(mannequin)
    measure.at(24)
    assert measure.norm(measure.vertices(lock) - modelled).max() < 1e-3


@pytest.mark.parametrize("how", ["bone", "constraint", "scaled", "set up"])
def test_a_wig_meets_the_body_of_the_character_that_wears_it(mannequin, how):
    outfits.stand(mannequin)
    wig = outfits.wig(mannequin)
    if how == "constraint":
        wig.parent = None
        constraint = scenes.change(
            wig.constraints.new("CHILD_OF"), target=mannequin, subtarget="head"
        )
        constraint.inverse_matrix = mannequin.data.bones["head"].matrix_local.inverted()
    elif how == "scaled":
        scenes.change(mannequin, scale=(0.01,) * 3, rotation_euler=(0, 0, 1), location=(3, 0, 0))
    elif how == "set up":
        scenes.select(mannequin)
        sakuga.sway_setup()
    outfits.turn(mannequin, "spine", {2: 0, 14: 50})
    lock, colliders = bpy.data.objects["Lock"], len(mannequin.sakuga.colliders)
    bake(wig, frame_end=40)
    assert not crossed(lock, body(), range(1, 41, 3)).any()
    measure.at(40)
    spine = measure.head(mannequin, "spine")
    assert measure.norm(measure.vertices(lock) - spine).min() < 0.15 * mannequin.scale.x
    assert len(mannequin.sakuga.colliders) == colliders


def test_hair_lies_on_a_cape_once_that_is_baked(mannequin, capfd):
    bpy.context.scene.frame_end = 36
    scenes.play(mannequin, "Jump")
    bake(mannequin)
    cape, hair = outfits.cloth_cape(mannequin), bpy.data.objects["Mannequin Hair"]
    sakuga.cloth_bake()
    assert crossed(hair, cape, range(1, 37, 2)).mean() > 4
    sakuga.update_all()
    assert crossed(hair, cape, range(1, 37, 2)).mean() < 0.5
    capfd.readouterr()
    sakuga.update_all()
    assert "up to date" in capfd.readouterr().out


def test_an_edit_of_the_mesh_is_baked_in_by_update_all(mannequin):
    outfits.undress(mannequin, "Hair", "Skirt")
    lock = outfits.lock(mannequin, "head", outfits.PONYTAIL, 0.02, 0.01)
    outfits.stand(mannequin)
    outfits.turn(mannequin, "spine", {2: 0, 14: 50})
    bake(mannequin)
    for vertex in lock.data.vertices:
        vertex.co.y += 5 * (vertex.co.y - 0.19) * (vertex.co.z < 1.35)
    assert crossed(lock, body(), [24]).all()
    sakuga.update_all()
    assert not crossed(lock, body(), [24]).any()


@pytest.mark.parametrize("outfit", [outfits.slit_skirt, outfits.panels])
def test_a_long_narrow_skirt_with_a_slit_lies_on_her_legs_when_she_sits(mannequin, outfit):
    skirt = outfit(mannequin)
    outfits.sit(mannequin)
    assert crossed(skirt, body(), [30], legs).all()
    bake(mannequin, frame_end=40)
    assert not crossed(skirt, body(), range(1, 41, 3), legs).any()
    measure.at(40)
    above_knees = (measure.head(mannequin, "shin.L") + measure.head(mannequin, "shin.R")) / 2
    assert sheets.tree(skirt).ray_cast(above_knees, (0, 0, 1))[3] < 0.13


def test_a_long_narrow_skirt_with_a_slit_follows_her_legs_in_a_dance(mannequin):
    skirt, source = outfits.slit_skirt(mannequin), dances.dancer("Miku v2", 400, 520)
    scenes.select(mannequin)
    sakuga.retarget(source=source.name)
    frames = range(400, 521, 4)
    assert (crossed(skirt, body(), frames, legs) > 0).mean() > 0.5
    bake(mannequin)
    assert (crossed(skirt, body(), frames, legs) > 0).mean() <= 0.05


def test_skirt_chains_on_the_spine_or_on_a_helper_meet_the_legs():
    helper = [("Belt", (0, 0, 1), (0, 0, 1.05), "Spine")]
    rig = scenes.rig(
        rigs.body()
        + helper
        + rigs.skirt(parent=lambda angle: "Belt" if np.cos(angle) > 0 else "Hips")
    )
    outfits.turn(
        rig, "L_Leg0", {2: 0, 12: -80}, rig.data.bones["L_Leg0"].matrix_local.to_3x3().row[0]
    )
    hem = measure.tail(rig, "Skirt01_3")
    bake(rig)
    measure.at(24)
    assert measure.tail(rig, "Skirt01_3")[2] > hem[2] + 0.15


def test_a_lock_on_the_wrong_side_of_an_arm_comes_back_without_a_pop(mannequin):
    outfits.undress(mannequin, "Hair", "Skirt")
    joints = [(0.26, 0.1, z) for z in np.linspace(1.5, 0.6, 7)]
    lock = outfits.lock(mannequin, "head", joints, 0.025, 0.025)
    outfits.stand(mannequin)
    modelled = measure.vertices(lock)
    # The wind lifts it out past her hand, and lets it fall in front of the arm.
    scenes.key(
        mannequin.sakuga.world,
        "wind",
        {1: (0, 0, 0), 6: (9, 0, 6), 30: (9, 0, 6), 44: (2, -9, 3), 60: (-2, -6, 0), 72: (0, 0, 0)},
    )
    bake(mannequin, frame_end=170)
    shapes = measure.over(range(1, 171), lambda: measure.vertices(lock))
    assert shapes[62, :, 1].mean() < -0.1
    assert measure.norm(shapes[-1] - modelled).max() < 0.03
    assert measure.norm(np.diff(shapes[66:], 2, axis=0)).max() < 0.04


def test_a_hand_that_is_scaled_to_nothing_is_passed_over(mannequin):
    scenes.play(mannequin, "Jump")
    scenes.key(mannequin.pose.bones["hand.L"], "scale", {1: (1, 1, 1), 5: (0, 0, 0)})
    rigid = measure.over([12], lambda: measure.tails(mannequin, "hair"))
    bake(mannequin)
    assert (
        0.02
        < measure.norm(measure.over([12], lambda: measure.tails(mannequin, "hair")) - rigid).max()
        < 1
    )


def test_a_rider_sways_as_she_does_on_foot(mannequin):
    scenes.play(mannequin, "Jump")
    bake(mannequin)
    alone = measure.over([12], lambda: measure.tails(mannequin))
    mannequin.parent = ship = scenes.rig([("hull", (0, 0, 0), (0, 0, 8), None)], "Ship")
    outfits.lock(ship, "hull", [(3, 0, 8), (3, 0, 4)])
    bake(mannequin)
    assert np.allclose(measure.over([12], lambda: measure.tails(mannequin)), alone, atol=1e-4)
