"""Runs each short script in examples/, and checks the files that it writes."""

import runpy
from pathlib import Path
from xml.etree import ElementTree

import bpy
import exports
import measure
import numpy as np
import pytest
import scenes
import walkers

EXAMPLES = sorted(path for path in (scenes.ROOT / "examples").glob("*.py") if path.stem != "demo")


def opened(name):
    bpy.ops.wm.open_mainfile(filepath=str(Path(f"{name}.blend").resolve()))
    return bpy.data.objects


def check_bodies():
    objects = opened("bodies")
    low, high = np.percentile(measure.vertices(objects["Bare Body"]), (0, 100), axis=0)
    assert low[0] < 1 < high[0]
    assert (low[2], high[2]) == pytest.approx((0, 1.8), abs=0.1)
    assert objects["Bare Body"].find_armature() == objects["Bare"]


def check_retarget():
    hero = opened("retarget")["Hero"]
    hand, head, foot = measure.over(
        range(18, 42), lambda: [measure.head(hero, bone) for bone in ("hand.R", "head", "foot.L")]
    ).swapaxes(0, 1)
    assert (hand[:, 2] > head[:, 2]).all()
    assert np.ptp(foot[:, 1]) == pytest.approx(0.6 * 1.1 / 1.6, rel=0.15)


def check_ik():
    objects = opened("ik")
    rig = objects["Mannequin"]
    hand, foot = measure.over(
        range(1, 49, 3), lambda: [measure.head(rig, bone) for bone in ("hand.L", "foot.L")]
    ).swapaxes(0, 1)
    assert measure.norm(hand - objects["Rail"].location).max() < 1e-3
    assert np.ptp(foot[:, 1]) > 0.4


def check_feet():
    rig = walkers.bare(opened("feet")["Mannequin"])
    assert walkers.skating(walkers.legs(rig, range(1, 50))) < 0.002
    scenes.play(rig, "Walk")
    assert walkers.skating(walkers.legs(rig, range(1, 50))) > 0.05


def check_sequence():
    rig = walkers.bare(opened("sequence")["Mannequin"])
    frames = range(1, bpy.context.scene.frame_end + 1)
    hips, head = measure.over(
        frames, lambda: [measure.head(rig, bone) for bone in ("hips", "head")]
    ).swapaxes(0, 1)
    assert np.allclose(hips[[0, -1], :2], [(-5, 0), (5, 0)], atol=0.15)
    speeds = measure.norm(np.diff(hips[:, :2], axis=0)) * 24
    assert speeds[:48].mean() == pytest.approx(1, rel=0.1)
    assert speeds.max() == pytest.approx(3, rel=0.15)
    assert measure.degrees((head - hips)[-60:], np.array([0, 0, 1])).max() > 30


def check_expressions():
    objects = opened("expressions")
    rig, blocks = objects["Mannequin"], objects["Mannequin Face"].data.shape_keys.key_blocks

    def gaze_error():
        to_ball = np.array(objects["Sphere"].location) - measure.head(rig, "eye.L")
        return measure.degrees(np.array(rig.pose.bones["eye.L"].y_axis), to_ball)

    assert measure.over(range(1, 193, 8), gaze_error).max() < 2
    blink, smile = measure.over(
        range(1, 193), lambda: [blocks[name].value for name in ("blink", "happy")]
    ).T
    assert blink.max() == smile[-1] == 1
    assert (blink + smile).max() <= 1


def check_sway():
    rig = opened("sway")["Mannequin"]
    swung = measure.tail(rig, "hair_back_4_4")
    scenes.select(rig)
    bpy.ops.sakuga.sway_clear()
    measure.at(1)
    assert swung[1] > measure.tail(rig, "hair_back_4_4")[1] + 0.02


def check_cloth():
    objects = opened("cloth")
    flag = measure.over((1, 12, 24), lambda: measure.vertices(objects["Flag"]))
    assert np.allclose(flag[..., 0].min(1), 0.5, atol=1e-4)
    assert (flag[..., 0].max(1) > 1.2).all()
    assert np.ptp(flag[..., 1], axis=0).max() > 0.1
    skirt = scenes.select(objects["Mannequin Skirt"])
    swung = measure.vertices(skirt)
    bpy.ops.sakuga.cloth_clear()
    assert 0.05 < measure.norm(swung - measure.vertices(skirt)).max() < 0.5


def check_physics():
    objects = opened("physics")
    head, ball, crate = measure.over(
        (1, 48),
        lambda: (
            [measure.head(objects["Mannequin"], "head")]
            + [objects[name].location.copy() for name in ("Sphere", "Cube")]
        ),
    ).swapaxes(0, 1)
    assert head[1, 2] < 0.4 < 1.2 < head[0, 2]
    assert measure.norm(ball - (0, 0, 2.6)) == pytest.approx([1.5, 1.5], abs=0.1)
    assert crate[1, 2] == pytest.approx(0.1, abs=0.01)


def check_crowd():
    crowd = opened("crowd")["Mannequin Crowd"]
    first, last = measure.over((1, 96), lambda: measure.agents(crowd)[:, 1, 3])
    assert len(first) == 50
    assert (last < first - 2).all()


def check_battle():
    objects = opened("battle")

    def standing():
        """How many of each army are upright."""
        shown = [
            (each.parent.name, each.object.bound_box[6][2] > 1)
            for each in bpy.context.evaluated_depsgraph_get().object_instances
            if each.is_instance
        ]
        return [shown.count((army, True)) for army in ("Red", "Blue")]

    counts = measure.over((1, 240, 480, 720), standing)
    assert counts[0].tolist() == [60, 60] and (np.diff(counts[:, 1]) <= 0).all()
    assert counts[1, 1] > 0 and counts[-1, 1] < 3 and counts[-1, 0] > 40
    assert {objects[name].type for name in ("Above", "Inside")} == {"CAMERA"}


def check_lines():
    drawing = ElementTree.parse("lines.svg")
    paths = drawing.findall(".//{*}path")
    assert len(paths) > 100
    assert len({each.get("fill") for each in drawing.iter()}) > 10
    assert len(measure.vertices(opened("lines")["Mannequin Lines"])) > 1000


def check_tones():
    pixels = np.reshape(bpy.data.images.load("tones.png").pixels, (-1, 4))
    figure = pixels[pixels[:, 3] == 1]
    _, counts = np.unique((figure * 32).round(), axis=0, return_counts=True)
    assert len(figure) > 0.2 * len(pixels)
    assert np.sort(counts)[-40:].sum() > 0.85 * len(figure)


def check_web():
    document = exports.in_page(Path("web.html"))
    assert exports.names(document["clips"]) == ["Idle", "Run", "Jump"]
    assert (document["name"], document["idle"], document["oneShot"]) == ("Hana", 0, 2)
    assert len(document["meshes"][0]["tones"]["tints"]) == 3
    scenes.play(bpy.context.object, "Run")
    assert 0.02 < exports.error(document, "Run", (1, 9)) < 0.4  # By its sway.


@pytest.mark.slow
@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_example(path, tmp_path, monkeypatch):
    """Every example needs a `check_` function of its name."""
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(path), run_name="__main__")
    globals()[f"check_{path.stem}"]()
