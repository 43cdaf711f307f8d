"""Results that say when they are out of date, and Update All."""

import bpy
import measure
import numpy as np
import pytest
import scenes
import snapshots
from sakuga.jobs.update import auto_update
from sakuga.messages import from_json
from sturdiness import studio
from sturdiness.studio import obj, stale

sakuga = bpy.ops.sakuga
JOBS = (
    *("retarget", "foot_lock", "ik_bake", "sway_bake", "physics_bake", "cloth_bake"),
    *("cel_add", "crowd_bake", "lines_generate", "cel_bake"),
)


def stack():
    action, names = obj("Hero").animation_data.action, []
    while action:
        names.append(action.name)
        action = action.sakuga.source
    return names


def seen():
    """All that the shot shows, on every frame."""
    names = sorted(each.name for each in bpy.context.scene.objects if each.type == "MESH")
    return {name: studio.played(name) for name in names}


def nudge(action, path):
    curve = next(each for each in scenes.curves(action) if each.data_path.endswith(path))
    curve.keyframe_points[-1].co.y += 0.2
    curve.update()
    action.update_tag()


@pytest.fixture
def shot():
    studio.load(studio.file_after(*studio.run_of(*JOBS)))
    assert not stale()


def target():
    return obj("Hero").sakuga.ik.goals[0].target


def limit(empty):
    scenes.change(empty.constraints.new("LIMIT_LOCATION"), use_min_z=True, min_z=1.1)


def bend(bone):
    scenes.change(bone.constraints.new("LIMIT_ROTATION"), use_limit_x=True, min_x=0.2, max_x=0.2)


def swell(mesh):
    mesh.shape_key_add()
    shape = mesh.shape_key_add()
    shape.value, shape.points[0].co.z = 1, 0.1


def hook(mesh):
    scenes.change(mesh.modifiers.new("Hook", "HOOK"), object=obj("Source"), subtarget="hips")


def correct(operator, **given):
    studio.aim(operator)
    studio.run(operator, **given)


def bone(rig, name):
    return obj(rig).pose.bones[name]


CHANGES = {
    "bone constraint": (lambda: bend(bone("Hero", "spine")), "Motion"),
    "source's constraint": (lambda: bend(bone("Source", "spine")), "Motion"),
    "joint limit": (lambda: scenes.change(bone("Hero", "forearm.R"), lock_ik_x=True), "Motion"),
    "bone pair": (
        lambda: scenes.change(obj("Hero").sakuga.retarget.pairs["head"], source="spine"),
        "Motion",
    ),
    "humanoid map": (lambda: correct("humanoid_assign", bone=""), "Motion"),
    "hook": (lambda: hook(obj("Floor")), "Motion"),
    "shape key": (lambda: swell(obj("Floor")), "Motion"),
    "material": (
        lambda: scenes.change(obj("Body").material_slots[0], material=bpy.data.materials.new("")),
        "Crowd",
    ),
    "source key": (lambda: nudge(obj("Source").animation_data.action, "location"), "Motion"),
    "ik target": (lambda: scenes.change(target(), delta_location=(0, -0.1, 0.1)), "Motion"),
    "ik weight": (lambda: scenes.change(obj("Hero").sakuga.ik.goals[0], softness=0.2), "Motion"),
    "ground": (lambda: scenes.change(obj("Floor"), location=(0, 0, 0.04)), "Motion"),
    "constraint": (lambda: limit(target()), "Motion"),
    "hair": (lambda: scenes.change(obj("Hero").sakuga.sway.groups[0], gravity=3), "Sway"),
    "cloth": (lambda: scenes.change(obj("Flag").sakuga.cloth, gravity=0.2), "Cloth"),
    "prop": (lambda: scenes.change(obj("Box").sakuga.physics, velocity=(1, 0, 2)), "Physics"),
    "floor": (lambda: scenes.change(bpy.context.scene.sakuga.physics, floor=-1), "Physics"),
    "crowd goal": (lambda: scenes.change(obj("Target"), location=(9, 3, 0)), "Crowd"),
    "crowd speed": (lambda: scenes.change(obj("Hero Crowd").sakuga.crowd, speed=3), "Crowd"),
    "camera": (lambda: scenes.change(bpy.context.scene.camera, location=(1, -4, 1)), "Lines"),
    "light": (lambda: scenes.change(obj("Sun"), rotation_euler=(0, -1, 0)), "Tones"),
    "range": (lambda: scenes.change(bpy.context.scene, frame_end=3), "Crowd"),
    "step": (lambda: scenes.change(bpy.context.scene.sakuga, step=2), "Motion"),
}


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_told_and_update_all_leaves_nothing_behind(shot, change):
    make, label = CHANGES[change]
    names, actions = stack(), set(bpy.data.actions.keys())
    make()
    assert label in stale()
    sakuga.update_all()
    assert not stale()
    assert (stack(), set(bpy.data.actions.keys())) == (names, actions)


@pytest.mark.slow
def test_update_all_gives_what_running_every_job_in_order_does(shot):
    def change():
        nudge(obj("Source").animation_data.action, "rotation_quaternion")
        obj("Flag").sakuga.world.wind = (0, 4, 0)
        obj("Target").location.x = 6

    before, goal = seen(), target().matrix_world.copy()
    change()
    sakuga.update_all()
    updated = seen()
    # Where a crowd starts depends on the scene that it is added to, so it is only baked again.
    studio.perform("crowd_bake")
    crowd = {"Hero Crowd": studio.played("Hero Crowd")}

    studio.load(studio.file_after())
    change()
    for operator in studio.run_of(*JOBS):
        studio.perform(operator)
        if operator == "ik_goal_add":  # Its empty is put where the hand is, and that has moved.
            target().matrix_world = goal
    for name, wanted in (seen() | crowd).items():
        assert np.allclose(updated[name], wanted, atol=1e-4), name
    for name in ("Body", "Flag", "Hero Crowd", "Body Tones"):
        assert not np.array_equal(updated[name], before[name]), name


def test_scrubbing_renaming_and_selecting_make_nothing_out_of_date(shot):
    bpy.context.scene.frame_set(4)
    obj("Flag").name, obj("Box").name = "旗", "箱"
    scenes.select(obj("Source"))
    obj("Hero").sakuga.ik.active_goal = 3
    obj("Hero").update_tag()
    assert not stale()
    before = snapshots.take()
    sakuga.update_all()
    assert not snapshots.changes(before, snapshots.take())


def test_renaming_bones_and_materials_and_sorting_into_collections_change_nothing(shot):
    for each in (*obj("Hero").data.bones, *bpy.data.materials):
        each.name += " mine"
    for name in ("Box", "Hero"):
        home = bpy.data.collections.new(name)
        bpy.context.scene.collection.children.link(home)
        bpy.context.scene.collection.objects.unlink(obj(name))
        home.objects.link(obj(name))
    assert not stale()


def test_a_crowd_of_many_colours_follows_the_colour_of_its_character():
    studio.load(studio.file_after("crowd_add"))
    obj("Hero Crowd").sakuga.crowd.colour_variety = 0.5
    studio.perform("crowd_bake")
    skin = scenes.change(bpy.data.materials["Skin"], name="Paint")
    assert not stale()
    skin.diffuse_color = (1, 0, 0, 1)
    assert stale() == {"Crowd"}


@pytest.mark.slow
def test_a_constraint_is_followed_by_its_menus_and_its_bone_but_not_by_what_keys_set(shot):
    track = target().constraints.new("DAMPED_TRACK")
    scenes.change(track, target=obj("Source"), subtarget="head")
    scenes.key(track, "influence", {1: 0, 4: 1})
    for change in ({"track_axis": "TRACK_Z"}, {"subtarget": "hips"}):
        sakuga.update_all()
        bpy.context.scene.frame_set(bpy.context.scene.frame_current + 1)
        target().update_tag()
        assert not stale()
        scenes.change(track, **change)
        assert "Motion" in stale()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["FREE", "ALIGNED"])
def test_a_handle_counts_by_its_type_and_by_where_it_is_dragged(shot, kind):
    scenes.key(floor := obj("Floor"), "location", {1: (0, 0, 0), 9: (0, 0, 0.02)}, "BEZIER")
    key = scenes.curves(floor.animation_data.action)[2].keyframe_points[0]
    for change in ({"handle_right_type": kind}, {"handle_right": (3, 0.03)}):
        sakuga.update_all()
        assert not stale()
        scenes.change(key, **change)
        floor.animation_data.action.update_tag()
        assert "Motion" in stale()


@pytest.mark.slow
def test_corrected_contacts_outlive_a_new_name_for_their_clip(shot):
    feet = obj("Hero").sakuga.feet
    end = feet.contacts[0].end = feet.contacts[0].end - 1
    sakuga.update_all()
    bpy.data.actions[feet.clip].name = "Mine"
    obj("Hero").update_tag()
    assert not stale()
    obj("Floor").location.z = 0.02
    sakuga.update_all()
    assert feet.contacts[0].end == end


@pytest.mark.slow
@pytest.mark.parametrize("linked", [False, True])
def test_a_duplicated_character_and_its_original_are_each_brought_up_to_date(linked):
    studio.load(studio.file_after(*studio.run_of("retarget", "foot_lock", "ik_bake")))
    scenes.select(obj("Hero"))
    for part in obj("Hero").children:  # Her shoes and her skin are inputs too.
        part.select_set(True)
    bpy.ops.object.duplicate(linked=linked)
    twin = bpy.context.object
    assert not stale()
    nudge(obj("Source").animation_data.action, "rotation_quaternion")
    sakuga.update_all()
    assert not stale()
    updated = measure.over(
        range(1, 5), lambda: [measure.tails(rig, "") for rig in (obj("Hero"), twin)]
    )
    assert np.allclose(updated[:, 0], updated[:, 1], atol=1e-5)

    twin.location.y += 0.05
    sakuga.update_all()
    assert not stale()
    kept = measure.over(range(1, 5), lambda: measure.tails(obj("Hero"), ""))
    assert np.allclose(kept, updated[:, 0], atol=1e-5)


@pytest.mark.slow
def test_a_result_edited_by_hand_is_kept_and_named_while_the_rest_follows_it(shot):
    action = obj("Hero").animation_data.action
    nudge(action, "rotation_quaternion")
    keys = [point.co[:] for curve in scenes.curves(action) for point in curve.keyframe_points]
    target().location.z += 0.1
    obj("Flag").sakuga.cloth.gravity = 0.1
    sakuga.update_all()
    assert obj("Hero").animation_data.action == action
    assert keys == [each.co[:] for curve in scenes.curves(action) for each in curve.keyframe_points]
    assert stale() == {"Motion"}
    assert "edited by hand" in str(auto_update.notices()[0].problem)


@pytest.mark.slow
def test_an_edit_lower_in_the_stack_is_kept_and_built_on(shot):
    planted = obj("Hero").animation_data.action.sakuga.source
    nudge(planted, "location")
    before, name = studio.played("Body"), planted.name
    sakuga.update_all()
    assert not stale()
    assert obj("Hero").animation_data.action.sakuga.source == planted and planted.name == name
    assert not np.allclose(studio.played("Body"), before, atol=0.01)


def test_motion_whose_source_and_target_were_deleted_is_final(shot):
    bpy.data.batch_remove([obj("Source"), target()])
    assert "Motion" not in stale()


def test_one_result_that_cannot_be_made_stops_no_other(shot):
    obj("Flag").sakuga.cloth.pin_group = "Gone"
    obj("Hero").sakuga.sway.groups[0].gravity = 3
    sakuga.update_all()
    assert stale() == {"Cloth"}
    assert "'Gone'" in str(from_json(obj("Flag").sakuga.cloth.problem))


def test_a_range_that_was_asked_for_is_kept():
    studio.load(studio.file_after("sway_setup"))
    studio.aim("sway_bake")
    sakuga.sway_bake(frame_start=2, frame_end=3)
    obj("Hero").sakuga.sway.groups[0].gravity = 3
    assert stale() == {"Sway"}
    sakuga.update_all()
    assert not stale()
    assert obj("Hero").sakuga.sway.layer.animation_data.action.frame_range[:] == (2, 3)


def test_removing_an_agent_leaves_the_crowd_current(shot):
    studio.perform("crowd_agent_remove")
    assert not stale()


@pytest.mark.slow
@pytest.mark.parametrize("clip_start", [0, 1])
@pytest.mark.parametrize("afterwards", [False, True])
def test_on_twos_body_hair_cloth_props_crowd_and_lines_hold_together(clip_start, afterwards):
    studio.load(studio.file_after())
    scene, frames = scenes.change(bpy.context.scene, frame_end=7), range(1, 8)
    for curve in scenes.curves(obj("Source").animation_data.action):
        first, last = curve.keyframe_points
        first.co.x, last.co.x = clip_start, 8
        curve.update()
    scene.sakuga.step = 1 if afterwards else 2
    studio.perform(*studio.run_of(*(each for each in JOBS if each not in ("ik_bake", "cel_bake"))))
    if afterwards:
        scene.sakuga.step = 2
        sakuga.update_all()

    lines = next(each for each in scene.objects if each.sakuga.lines.sources)
    hair = obj("Hero").pose.bones["hair1"]
    parts = {
        "body": lambda: measure.vertices(obj("Body"))[:18],
        "hair": lambda: np.array(hair.parent.matrix.inverted() @ hair.matrix),
        "cloth": lambda: measure.vertices(obj("Flag")),
        "prop": lambda: measure.vertices(obj("Box")),
        "crowd": lambda: measure.agents(obj("Hero Crowd")),
        "lines": lambda: measure.vertices(lines).sum(0),
    }
    for name, read in parts.items():
        shown = measure.over(frames, read).reshape(len(frames), -1)
        moves = np.abs(np.diff(shown, axis=0)).max(1) > 1e-6
        assert moves.tolist() == [False, True] * 3, name


def test_a_cycle_of_an_odd_length_repeats_and_holds_with_the_scene():
    studio.load(studio.file_after())
    for curve in scenes.curves(obj("Source").animation_data.action):
        curve.modifiers.new("CYCLES")
    bpy.context.scene.sakuga.step = 2
    studio.perform(*studio.run_of("retarget"))
    shown = measure.over(range(1, 12), lambda: measure.vertices(obj("Body"))).reshape(11, -1)
    assert (np.abs(np.diff(shown, axis=0)).max(1) > 1e-6).tolist() == [False, True] * 5


@pytest.mark.slow
def test_a_body_on_twos_has_the_footfalls_and_the_hair_of_one_on_ones(mannequin, scene):
    def made(step):
        scene.sakuga.step = step
        sakuga.retarget_files(filepath=scenes.asset("cmu_12_01_walk.bvh"), fit_range=True)
        sakuga.foot_lock()
        sakuga.sway_bake(frame_end=50)
        hair = measure.over(range(2, 50, 2), lambda: measure.tails(mannequin, "hair"))
        return len(mannequin.sakuga.feet.contacts), measure.norm(np.diff(hair, 2, axis=0)).mean()

    sakuga.sway_setup()
    (contacts, shake), (held_contacts, held_shake) = made(1), made(2)
    assert abs(held_contacts - contacts) <= 2
    assert held_shake < 1.1 * shake
