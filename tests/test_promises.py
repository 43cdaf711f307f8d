"""What holds for every job."""

from types import SimpleNamespace

import bpy
import loader
import measure
import pytest
import scenes
import snapshots
from sakuga.jobs.cloth.result import ClothResult
from sakuga.jobs.core import frame_ranges, runner
from sakuga.jobs.crowd import result as crowd
from sakuga.jobs.foot_lock import result as foot_lock
from sakuga.jobs.ik import goals, solve
from sakuga.jobs.ik import result as ik
from sakuga.jobs.lines import generate, sets
from sakuga.jobs.physics.result import PhysicsResult
from sakuga.jobs.results.bake_args import BakeArgs
from sakuga.jobs.retarget import clips, convert
from sakuga.jobs.retarget import result as retarget
from sakuga.jobs.sway.result import SwayResult
from sakuga.jobs.web import clips as web_clips
from sakuga.jobs.web import export as web

sakuga = bpy.ops.sakuga


@pytest.fixture
def shot(mannequin, operator):
    """What the operator needs is set up, and nothing is baked."""
    scenes.without_crowd_clips(mannequin)
    bpy.context.scene.frame_end = 6
    if operator == "ik_bake":
        target = scenes.add("Target", location=(0.3, -0.2, 1.2))
        scenes.change(mannequin.sakuga.ik.goals.add(), bone="hand.L", target=target)
    elif operator == "sway_bake":
        sakuga.sway_setup()
    elif operator == "retarget":
        source = scenes.add("Source", mannequin.data)
        scenes.key(source.pose.bones["head"], "rotation_quaternion", {1: (1, 1, 0, 0)})
        sakuga.retarget_pairs()
    elif operator == "crowd_bake":
        sakuga.crowd_add(count=5)
    elif operator == "cloth_bake":
        bpy.ops.mesh.primitive_grid_add(rotation=(1, 0, 0))
        sakuga.cloth_setup()
    elif operator == "physics_bake":
        sakuga.ragdoll_setup()
        bpy.ops.mesh.primitive_cube_add(location=(3, 0, 2))
        sakuga.rope_add()
        bpy.context.scene.sakuga.physics.pre_roll = 0
    elif operator == "lines_generate":
        scenes.camera((0, -4, 1), (0, 0, 1))
        bpy.context.scene.sakuga.lines.animated = True


SUBJECTS = {
    "ik_bake": "Mannequin",
    "foot_lock": "Mannequin",
    "retarget": "Mannequin",
    "sway_bake": "Mannequin",
    "cloth_bake": "Grid",
    "physics_bake": "Mannequin",
    "crowd_bake": "Mannequin Crowd",
    "lines_generate": "Mannequin",
}


@pytest.mark.slow
@pytest.mark.parametrize("operator", SUBJECTS)
def test_a_bake_is_one_undo_step_and_keeps_the_frame_and_selection(shot, operator):
    scenes.select(bpy.data.objects[SUBJECTS[operator]])
    measure.at(4)
    before = snapshots.take()
    bpy.ops.ed.undo_push()
    getattr(sakuga, operator)("EXEC_DEFAULT", True)
    after = snapshots.take()
    assert snapshots.changes(before, after)
    assert bpy.context.scene.frame_current == 4
    assert [obj.name for obj in bpy.context.selected_objects] == [SUBJECTS[operator]]
    bpy.ops.ed.undo()
    assert not snapshots.since(before)
    bpy.ops.ed.redo()
    assert not snapshots.since(after)


@pytest.mark.slow
@pytest.mark.parametrize("operator", SUBJECTS)
def test_the_file_is_untouched_wherever_a_bake_can_be_stopped(shot, scene, operator):
    obj, frames = scenes.select(bpy.data.objects[SUBJECTS[operator]]), frame_ranges.of(scene, 1, 6)
    job = {
        "ik_bake": lambda: ik.run(
            scene, obj, solve.IKOptions([goals.Goal("hand.L", bpy.data.objects["Target"])]), frames
        ),
        "foot_lock": lambda: foot_lock.run(scene, obj, frames, ""),
        "retarget": lambda: retarget.run(
            scene,
            obj,
            clips.read(scene, bpy.data.objects["Source"], [None], 0),
            convert.RetargetOptions(),
        ),
        "sway_bake": lambda: SwayResult(scene, obj).run(BakeArgs((1, 6))),
        "cloth_bake": lambda: ClothResult(scene, obj).run(BakeArgs((1, 6))),
        "physics_bake": lambda: PhysicsResult(scene, scene).run(BakeArgs((1, 6))),
        "crowd_bake": lambda: crowd.run(scene, [obj], frames),
        "lines_generate": lambda: generate.generate(
            bpy.context.view_layer, sets.selected(bpy.context, {}), frames, 1
        ),
    }[operator]()
    before = snapshots.take()
    unchanged = [not snapshots.since(before) for _ in job]
    assert unchanged
    assert all(unchanged)


@pytest.mark.slow
@pytest.mark.parametrize("operator", SUBJECTS)
def test_one_frame_works_and_a_backward_range_is_named(shot, operator):
    scenes.select(bpy.data.objects[SUBJECTS[operator]])
    assert getattr(sakuga, operator)(frame_start=-3, frame_end=-3) == {"FINISHED"}
    with pytest.raises(RuntimeError, match=r"ends \(2\) before it starts \(5\)"):
        getattr(sakuga, operator)(frame_start=5, frame_end=2)
    with pytest.raises(RuntimeError, match="shorten it"):
        getattr(sakuga, operator)(frame_end=1_000_000)


@pytest.mark.slow
@pytest.mark.parametrize("operator", SUBJECTS)
def test_settings_of_a_newer_format_are_refused_and_kept(shot, operator):
    obj = scenes.select(bpy.data.objects[SUBJECTS[operator]])
    assert obj.sakuga.version == 2
    obj.sakuga.version = 3
    before = snapshots.take()
    with pytest.raises(RuntimeError, match="newer Sakuga"):
        getattr(sakuga, operator)()
    assert not snapshots.since(before)


@pytest.mark.slow
@pytest.mark.parametrize("operator", ["cloth_bake"])
def test_a_long_headless_job_prints_its_progress(shot, monkeypatch, capsys):
    monkeypatch.setattr(runner, "SECONDS_BETWEEN_LINES", 0)
    sakuga.cloth_bake()
    assert "Sakuga | Bake Cloth | Simulating: 5 of " in capsys.readouterr().out


@pytest.mark.slow
def test_a_web_export_changes_nothing_wherever_it_is_stopped(scene, mannequin, tmp_path):
    scenes.without_crowd_clips(mannequin)
    sakuga.sway_setup()
    scene.frame_end = 3
    sakuga.web_clips_tick(export=False)
    measure.at(2)
    chosen = web_clips.ClipOptions([], [], [], "", "", timeline=True)
    outline = web.OutlineOptions(1, (0, 0, 0), is_even=False, has_one_colour=False)
    request = web.WebOptions(str(tmp_path / "a.html"), "HTML", chosen, "", True, outline, 64)
    before = snapshots.take()
    job = web.export(scene, bpy.context.view_layer, mannequin, request)
    assert {(not snapshots.since(before), any(tmp_path.iterdir())) for _ in job} == {(True, False)}
    assert not snapshots.since(before)
    assert (tmp_path / "a.html").exists()

    mannequin.sakuga.version = 3
    with pytest.raises(RuntimeError, match="newer Sakuga"):
        sakuga.export_web(filepath=request.filepath)


def operators_in(menu):
    found = []
    layout = SimpleNamespace(
        operator=found.append, menu=lambda name: found.extend(operators_in(name)), separator=list
    )
    getattr(bpy.types, menu).draw(SimpleNamespace(layout=layout), bpy.context)
    return found


def test_every_operator_is_in_a_menu_and_has_a_tooltip():
    listed = {name.removeprefix("sakuga.") for name in operators_in("SAKUGA_MT_main")}
    assert listed == set(dir(sakuga))
    assert all(getattr(sakuga, name).get_rna_type().description for name in listed)


@pytest.mark.slow
@pytest.mark.parametrize("name", dir(sakuga))
@pytest.mark.parametrize("subject", ["nothing", "light", "bone", "cube", "editing"])
def test_no_operator_shows_a_traceback_on_the_wrong_thing(name, subject):
    if subject == "light":
        bpy.ops.object.light_add()
    elif subject == "bone":
        bpy.ops.object.armature_add()
    elif subject != "nothing":
        bpy.ops.mesh.primitive_cube_add(enter_editmode=subject == "editing")
    before = snapshots.take()
    try:
        assert getattr(sakuga, name)() == {"FINISHED"}
    except RuntimeError as error:
        assert "Traceback" not in str(error)
        assert "context is incorrect" not in str(error)
        assert not snapshots.since(before)


def test_disabling_leaves_nothing_behind():
    bpy.ops.preferences.addon_disable(module=loader.MODULE)
    try:
        assert not dir(sakuga)
        assert not hasattr(bpy.context.scene, "sakuga")
        handlers = (each for group in bpy.app.handlers if isinstance(group, list) for each in group)
        assert not [each for each in handlers if "sakuga" in each.__module__]
    finally:
        bpy.ops.preferences.addon_enable(module=loader.MODULE)
