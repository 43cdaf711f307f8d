"""An object in NLA Tweak Mode is read as it plays outside it, or is named in an error."""

import bpy
import measure
import numpy as np
import pytest
import scenes
import things
from performers import figure, limb_error, retarget

sakuga = bpy.ops.sakuga


def tweak(obj, start=1):
    """Push the action down, and open its strip for editing."""
    animation = obj.animation_data
    track = animation.nla_tracks.active = animation.nla_tracks.new()
    strip = track.strips.new("Strip", start, animation.action)
    animation.action, strip.select = None, True
    animation.use_tweak_mode = True
    assert animation.action == strip.action
    return obj


@pytest.mark.slow
@pytest.mark.parametrize("how", ["named", "all", "as it plays"])
def test_a_source_in_tweak_mode_is_retargeted(how):
    source, target = figure("Source", "Kick"), figure()
    clip = source.rig.animation_data.action
    tweak(source.rig, start=11 if how == "as it plays" else 1)
    arguments = {"named": {"action": clip.name}, "all": {"all_actions": True}}.get(how, {})
    made = retarget(source, target, **arguments)
    assert source.rig.animation_data.use_tweak_mode
    if how == "all":
        scenes.play(target.rig, f"{clip.name} on Figure")
    else:
        assert made.frame_range[0] == (11 if how == "as it plays" else 1)
    assert limb_error(source, target, [12, 16, 20]).max() < 1


def test_leaving_tweak_mode_outdates_nothing(capfd):
    source, target = figure("Source", "Kick"), figure()
    tweak(source.rig)
    retarget(source, target)
    source.rig.animation_data.use_tweak_mode = False
    things.printed(capfd)
    sakuga.update_all()
    assert "All is up to date" in things.printed(capfd)


def test_a_collider_in_tweak_mode_pushes_a_prop():
    pusher = things.collider(things.box((-1, 0, 0.3), 0.6))
    scenes.key(pusher, "location", {1: (-1, 0, 0.3), 10: (0.5, 0, 0.3)})
    tweak(pusher, start=3)
    cube = things.prop(things.box((0, 0, 0.1)))
    things.bake(12)
    path = things.path(cube)[:, 0]
    assert abs(path[4]) < 1e-3
    assert path[-1] > 0.8


def test_a_target_in_tweak_mode_is_reached(scene):
    scene.frame_end, target = 8, scenes.add("Cup")
    scenes.key(target, "location", {1: (0.2, -0.25, 1), 5: (0.3, -0.2, 1.2)})
    tweak(target, start=3)
    rig = scenes.select(figure().rig)
    sakuga.ik_bake(bone="hand.L", target=target.name)
    misses = measure.over(range(1, 9), lambda: measure.head(rig, "hand.L") - target.location[:])
    assert np.abs(misses).max() < 0.003


@pytest.mark.slow
def test_every_operator_takes_a_character_in_tweak_mode(scene, mannequin, tmp_path):
    scene.frame_end = 3
    scenes.camera()
    tweak(mannequin)
    bpy.data.batch_remove(set(bpy.data.actions) - {mannequin.animation_data.action})
    source = figure("Source", "Wave").rig
    mannequin.sakuga.world.pre_roll = 0
    for name, arguments in {
        "export_web": {"filepath": str(tmp_path / "page.html")},
        "sway_setup": {},
        "sway_bake": {},
        "crowd_add": {"character": mannequin.name, "count": 2},
        "lines_generate": {},
        "ragdoll_setup": {},
    }.items():
        scenes.select(mannequin)
        getattr(sakuga, name)(**arguments)
    for name, arguments in {
        "retarget": {"source": source.name},
        "foot_lock": {},
        "physics_bake": {},
        "sway_to_action": {},
    }.items():
        scenes.select(mannequin)
        with pytest.raises(RuntimeError, match=r"^Error: 'Mannequin' is tweaking an NLA strip"):
            getattr(sakuga, name)(**arguments)
    assert mannequin.animation_data.use_tweak_mode
