"""Results of format 1: the current stay current, the stale stale, and the edited protected."""

from pathlib import Path

import bpy
import measure
import numpy as np
import pytest
import scenes
import snapshots
from sakuga.jobs import migration
from sturdiness import format_1, studio
from sturdiness.studio import obj, stale

pytestmark = pytest.mark.slow

sakuga = bpy.ops.sakuga
SHOT = Path(__file__).with_name("format_1_shot.blend")


def open_as_saved_after(change, path=SHOT):
    """As if the change had been made and saved by the release."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(migration, "run", lambda: None)
        studio.load(path)
        assert obj("Hero").sakuga.version == 1
        change()
        saved = studio.save("format 1")
    studio.load(saved)


def played(name="Hero"):
    return obj(name).animation_data.action


def hands(name):
    return measure.over(range(1, 5), lambda: measure.tails(obj(name), "hand"))


def nudge(action):
    scenes.curves(action)[-1].keyframe_points[-1].co.y += 0.2


@pytest.mark.parametrize("path", [SHOT, format_1.PATH])
def test_update_all_finds_nothing_to_do_and_nor_does_it_after_saving(path):
    studio.load(path)
    for _ in range(2):
        assert not stale()
        before = snapshots.take()
        sakuga.update_all()
        assert not snapshots.changes(before, snapshots.take())
        studio.load(studio.save("migrated"))


CHANGES = {
    "Motion": lambda: scenes.change(obj("Target"), location=(0.3, -0.1, 1.2)),
    "Sway": lambda: scenes.change(obj("Hero").sakuga.sway.groups[0], gravity=3),
    "Cloth": lambda: scenes.change(obj("Flag").sakuga.cloth, gravity=0.2),
    "Physics": lambda: scenes.change(obj("Box").sakuga.physics, velocity=(1, 0, 2)),
    "Lines": lambda: scenes.change(bpy.context.scene.camera, location=(1, -4, 1)),
    "Tones": lambda: scenes.change(obj("Sun"), rotation_euler=(0, -1, 0)),
    "Body Goals": lambda: scenes.change(obj("Dancer"), location=(-3, 1, 0)),
}


@pytest.mark.parametrize("label", CHANGES)
def test_a_result_that_was_saved_out_of_date_is_still_so_and_is_replaced(label):
    open_as_saved_after(CHANGES[label])
    counts = len(bpy.data.actions), len(bpy.data.objects)
    assert label in stale()
    sakuga.update_all()
    assert not stale()
    assert counts == (len(bpy.data.actions), len(bpy.data.objects))


EDITS = {
    "key": nudge,
    "name": lambda action: scenes.change(action, name="Mine"),
    "asset": lambda action: action.asset_mark(),
    "marker": lambda action: action.pose_markers.new("Hit"),
    "range": lambda action: scenes.change(action, use_frame_range=True),
    "group": lambda action: scenes.change(scenes.curves(action)[0].group, mute=True),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_action_that_was_edited_stays_protected(edit):
    open_as_saved_after(lambda: EDITS[edit](played()))
    action, keys = played(), measure.keys(played())
    CHANGES["Motion"]()
    sakuga.update_all()
    assert (played(), measure.keys(action)) == (action, keys)
    assert "Motion" in stale()


def test_names_have_become_references():
    studio.load(SHOT)
    for block in (obj("Source"), played("Source"), obj("Floor"), target := obj("Target")):
        block.name += " renamed"
    assert not stale()
    target.location = (0.3, -0.1, 1.2)
    sakuga.update_all()
    assert np.allclose(measure.head(obj("Hero"), "hand.L"), target.location, atol=1e-3)


def test_a_source_that_had_been_renamed_is_found_again():
    open_as_saved_after(lambda: scenes.change(obj("Source"), name="Actor"))
    before = hands("Hero")
    assert not stale()
    for curve in scenes.curves(played("Actor")):
        curve.keyframe_points[-1].co.y += 0.1
    sakuga.update_all()
    assert not stale()
    assert not np.allclose(hands("Hero"), before, atol=0.01)


def test_body_goals_now_follow_the_character():
    studio.load(SHOT)
    before = hands("Dancer")
    obj("Dancer").location.y += 2
    sakuga.update_all()
    assert np.allclose(hands("Dancer"), before + (0, 2, 0), atol=2e-3)


def test_an_appended_character_does_not_take_the_motion_of_a_source_of_the_same_name():
    studio.load(SHOT)
    before = hands("Dancer")
    studio.load(studio.file_after())
    nudge(played("Source"))
    bpy.ops.wm.append(directory=f"{SHOT}/Object", filename="Dancer")
    bpy.context.scene.render.fps = 30
    sakuga.update_all()
    assert not stale()
    assert np.allclose(hands("Dancer"), before, atol=2e-3)
