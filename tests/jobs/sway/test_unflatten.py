"""Sway that is baked over a flattened action is there once."""

import bpy
import measure
import numpy as np
import pytest
import rigs
import scenes

sakuga = bpy.ops.sakuga


def baked(rig):
    sakuga.sway_bake()
    return measure.over(range(1, 42, 4), lambda: measure.head(rig, "Hair4"))


@pytest.mark.slow
@pytest.mark.parametrize("place", ["action", "strip", "moved"])
def test_a_bake_over_a_flattened_action_equals_one_over_its_source(place):
    rig = rigs.dancer()
    group, source = rig.sakuga.sway.groups[0], rig.animation_data.action
    scenes.key(
        rig.pose.bones["Hair1"], "rotation_quaternion", {1: (1, 0, 0, 0), 30: (1, 0.2, 0, 0)}
    )
    first = baked(rig)
    group.gravity += 2
    expected = baked(rig)
    assert measure.norm(expected - first).max() > 0.01
    group.gravity -= 2
    sakuga.sway_bake()
    sakuga.sway_to_action()
    flattened = rig.animation_data.action
    group.gravity += 2
    if place == "strip":
        rig.animation_data.nla_tracks.new().strips.new("Flat", 1, flattened)
        rig.animation_data.action = None
    elif place == "moved":  # The body is the flattened action's, with the user's edits.
        root = next(bone for bone in rig.pose.bones if not bone.parent)
        path = root.path_from_id("location")
        curve = next(each for each in scenes.curves(flattened) if each.data_path == path)
        for point in curve.keyframe_points:
            point.co[1] += 0.5
        expected += 0.5 * np.array(root.bone.x_axis)
    keys = measure.keys(flattened), measure.keys(source)
    assert measure.norm(baked(rig) - expected).max() < 1e-3
    assert (measure.keys(flattened), measure.keys(source)) == keys
