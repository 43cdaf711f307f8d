"""Which way is up for a character does not depend on how its object is turned."""

from math import pi

import bpy
import measure
import numpy as np
import performers
import pytest
import scenes
from mathutils import Euler, Matrix
from performers import figure
from sakuga.bridge.animation import pose

sakuga = bpy.ops.sakuga
STANDING, LYING = (0, 0, 0), (-pi / 2, 0, 0)


def with_y_up(rig):
    """As an FBX import: the bones lie along Y, and a parent stands them up."""
    rig.data.transform(Matrix.Rotation(-pi / 2, 4, "X"))
    rig.parent = scenes.add("Import", rotation_euler=(pi / 2, 0, 0))
    return scenes.select(rig)


@pytest.mark.parametrize("name", ["named", "nameless", "y up", "fox.glb", "godette.vrm"])
def test_up_is_along_the_legs_however_the_object_is_turned(name):
    if "." in name:
        rig = scenes.load(name)
    else:
        actor = figure()
        rig = with_y_up(actor.rig) if name == "y up" else actor.rig
    for number, bone in enumerate(rig.data.bones[:] if name == "nameless" else ()):
        bone.name = f"b{number}"
    for angles in np.random.default_rng(0).uniform(-pi, pi, (5, 3)):
        scenes.change(rig, rotation_mode="XYZ", rotation_euler=angles)
        assert tuple(pose.skeleton(rig).up) == ((0, 1, 0) if name == "y up" else (0, 0, 1))


@pytest.mark.slow
def test_hair_hangs_alike_whether_the_object_or_the_root_bone_lays_her_down(scene, mannequin):
    scene.frame_end = 3
    mannequin.animation_data_clear()
    root = next(bone for bone in mannequin.pose.bones if not bone.parent)
    lying, rest = Euler(LYING).to_matrix().to_4x4(), root.matrix.copy()
    hair = []
    for placed, posed in ((lying, Matrix()), (Matrix(), lying)):
        mannequin.matrix_world, root.matrix = placed, posed @ rest
        scenes.select(mannequin)
        sakuga.sway_setup()
        sakuga.sway_bake()
        hair.append(measure.tails(mannequin, "hair"))
    sakuga.sway_clear()
    assert measure.norm(hair[0] - hair[1]).max() < 0.02
    assert (measure.tails(mannequin, "hair") - hair[0])[:, 2].max() > 0.1


@pytest.mark.slow
@pytest.mark.parametrize("turner", ["object", "parent", "constraint", "y up"])
@pytest.mark.parametrize("turns", [(STANDING, LYING), (LYING, STANDING), (STANDING, (0, 1.5, 0))])
def test_a_source_that_falls_or_gets_up_is_followed(turner, turns):
    source, target = figure("Source", "" if turner == "y up" else "Wave"), figure()
    turned = source.rig if turner == "object" else scenes.add("Turner")
    if turner == "constraint":
        source.rig.constraints.new("COPY_ROTATION").target = turned
    elif turner == "parent":
        source.rig.parent = turned
    elif turner == "y up":
        with_y_up(source.rig).parent.parent = turned
        scenes.key(source.rig.pose.bones["head"], "scale", {1: (1, 1, 1), 40: (1, 1, 1)})
    scenes.key(turned, "rotation_euler", dict(zip((3, 8), turns, strict=True)))
    measure.at(30)
    performers.retarget(source, target)
    when = [1, 5, 30]
    assert performers.limb_error(source, target, when).max() < 1
    heads = performers.both(source, target, lambda actor: measure.head(actor.rig, "head"), when)
    assert measure.norm(heads[0] - heads[1]).max() < 0.15


def test_a_source_that_rests_lying_down_and_falls_early_is_followed():
    true, source, target = figure("True", "Wave"), figure("Source", "Wave"), figure()
    for actor in (true, source):
        root = next(bone for bone in actor.rig.pose.bones if not bone.parent)
        root.rotation_mode = "XYZ"
        scenes.key(root, "rotation_euler", {3: STANDING, 8: LYING})
    laid = Matrix.Rotation(-pi / 2, 4, "X")
    performers.rested(source, {name: laid @ at for name, at in performers.rests(source).items()})
    performers.retarget(source, target)
    assert performers.limb_error(true, target, [1, 5, 30]).max() < 1
