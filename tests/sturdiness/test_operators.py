"""Every operator, whatever state the file is in.

With SAKUGA_THOROUGH set, each meets all situations, in a bare shot and in a finished one.
"""

import os

import bpy
import pytest
import scenes
import snapshots
from sakuga.jobs.update import auto_update
from sturdiness import studio
from sturdiness.situations import SITUATIONS
from sturdiness.trial import Trial

THOROUGH = bool(os.environ.get("SAKUGA_THOROUGH"))
FOR_ALL = ("edit_mode", "linked_scene", "own_newer")
FOR_THE_QUICK = (
    *("empty_scene", "on_the_camera", "pose_mode", "disabled", "multi_user", "linked_objects"),
    *("editable_override", "others_deleted", "own_place_nan", "bones_nan"),
)
FOR_SOME = {
    "cel_clear": ("others_newer", "linked_meshes", "newer_materials"),
    "crowd_add": ("others_far",),
    "crowd_agent_promote": ("linked_meshes",),
    "crowd_agent_remove": ("linked_meshes",),
    "crowd_bake": ("own_place_far",),
    "ik_body_goals": ("keys_nan",),
    "lines_generate": ("own_place_far",),
    "lines_hull": ("system_override",),
    "retarget_files": ("bones_place_nan",),
    "sway_bake": ("own_place_far",),
    "sway_group_add": ("vertices_nan", "own_scale_zero"),
    "sway_rig": ("others_far", "own_place_far"),
    "sway_to_action": ("keys_nan",),
}
FINISHED = studio.run_of(
    *("retarget", "ik_bake", "foot_lock", "sway_bake", "cloth_bake"),
    *("cel_add", "lines_generate", "crowd_bake"),
)


def cases():
    for operator in studio.OPERATORS:
        quick = () if studio.use_of(operator).is_slow else FOR_THE_QUICK
        chosen = SITUATIONS if THOROUGH else (*FOR_ALL, *quick, *FOR_SOME.get(operator, ()))
        for shot in ("bare", "finished")[: 1 + THOROUGH]:
            yield from ((operator, situation, shot) for situation in chosen)


def options_of(operator):
    return getattr(bpy.types, f"SAKUGA_OT_{operator}").bl_options


def prepare(operator, shot="bare"):
    done = FINISHED if shot == "finished" else ()
    studio.load(studio.file_after(*dict.fromkeys((*done, *studio.needs(operator)))))
    return studio.aim(operator) or scenes.select(bpy.data.objects["Hero"])


@pytest.mark.slow
@pytest.mark.parametrize(("operator", "situation", "shot"), list(cases()))
def test_it_works_or_says_why_not_and_changes_nothing(operator, situation, shot):
    SITUATIONS[situation](prepare(operator, shot))
    assert not Trial(operator).faults


@pytest.mark.parametrize("operator", studio.OPERATORS)
def test_it_works_in_the_plain_shot_and_undo_and_redo_restore_the_file(operator):
    """It is in the quick tier, which therefore runs every operator."""
    prepare(operator)
    bpy.ops.ed.undo_push()
    trial = Trial(operator, "EXEC_DEFAULT", True)
    assert (trial.refusal, trial.faults) == ("", [])
    changed = snapshots.changes(trial.before, trial.after)
    assert bool(changed) == ("UNDO" in options_of(operator))
    if changed:
        bpy.ops.ed.undo()
        assert not snapshots.changes(trial.before, snapshots.take())
        bpy.ops.ed.redo()
        assert not snapshots.changes(trial.after, snapshots.take())


def is_ranged(operator):
    return "frame_start" in getattr(studio.sakuga, operator).get_rna_type().properties


@pytest.mark.slow
@pytest.mark.parametrize("operator", [*filter(is_ranged, studio.OPERATORS)])
@pytest.mark.parametrize(("start", "end"), [(3, 3), (-4, -2), (3, 1)])
def test_any_range_works_but_a_backward_one(operator, start, end):
    prepare(operator)
    trial = Trial(operator, frame_start=start, frame_end=end)
    assert not trial.faults
    assert "before it starts" in trial.refusal if end < start else not trial.refusal


@pytest.mark.slow
@pytest.mark.parametrize("operator", ["cel_add", "lines_hull", "sway_bake", "crowd_agent_promote"])
def test_work_on_an_overridden_character_is_the_same_after_reopening(operator):
    studio.load(studio.file_after())
    bpy.data.objects["Cape"].data.materials.append(bpy.data.materials["Skin"])
    SITUATIONS["editable_override"](bpy.data.objects["Hero"])
    studio.perform(*studio.run_of(operator))
    bpy.context.scene.frame_set(3)
    auto_update.catch_up()  # Cast shadows wait for a render or a save.
    before = snapshots.take()
    studio.load(studio.save("overridden"))
    after = snapshots.take()
    assert not snapshots.changes(*map(snapshots.local, (before, after)))


def test_removing_an_agent_leaves_a_linked_duplicate_of_the_crowd_whole():
    crowd = prepare("crowd_agent_remove")
    twin = crowd.copy()
    studio.run("crowd_agent_remove")
    assert (len(crowd.data.vertices), len(twin.data.vertices)) == (2, 3)


def test_the_snapshot_sees_small_changes():
    rig = prepare("sway_clear")
    body = bpy.data.objects["Body"]
    for owner, name, value in (
        (rig.sakuga.sway.groups[0], "drag", 7),
        (rig.pose.bones["hair0"].constraints[0], "influence", 0.5),
        (scenes.curves(rig.animation_data.action)[0].keyframe_points[0], "co", (0, 3)),
        (body.data.vertices[5], "co", (1, 2, 3)),
        (body.vertex_groups[0], "name", "other"),
        (body.material_slots[0], "link", "OBJECT"),
        (bpy.context.scene.render, "fps", 25),
    ):
        before = snapshots.take()
        setattr(owner, name, value)
        assert snapshots.changes(before, snapshots.take()), name
