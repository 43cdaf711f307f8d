"""Builds a few frames of the demo: round its kick, and of a real character in a given motion."""

import pickle
import subprocess
import sys
from pathlib import Path

import addons
import bpy
import measure
import numpy as np
import pytest
import scenes
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector

pytestmark = pytest.mark.slow

SNAPSHOT = """
import bpy, measure

def snapshot(frame):
    measure.at(frame)
    objects = bpy.data.objects
    return [
        *(measure.tails(objects[name]) for name in ("Mannequin", "Ninja")),
        *(measure.vertices(objects[name]) for name in ("Banner", "Mannequin Lines")),
        *(measure.agents(objects[f"{name} Crowd"]) for name in ("Extra", "Bird", "Petal")),
    ]
"""


def played_without_sakuga(frames, folder):
    blend, taken, script = (folder / name for name in ("demo.blend", "taken", "play.py"))
    bpy.ops.wm.save_as_mainfile(filepath=str(blend), copy=True)
    script.write_text(
        f"import pickle, sys\nsys.path += {sys.path!r}\n{SNAPSHOT}\n"
        f"bpy.ops.wm.open_mainfile(filepath={str(blend)!r})\n"
        "assert not dir(bpy.ops.sakuga)\n"
        f"with open({str(taken)!r}, 'wb') as file:\n"
        f"    pickle.dump({{frame: snapshot(frame) for frame in {frames}}}, file)\n"
    )
    blender = [bpy.app.binary_path, "--background", "--factory-startup", "--python"]
    subprocess.run(
        [*(blender if bpy.app.binary_path else [sys.executable]), script], check=True, timeout=120
    )
    return pickle.loads(taken.read_bytes())


def test_the_kick_fells_him_and_plays_the_same_in_any_order_without_sakuga(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(scenes.ROOT / "examples")
    import demo

    first, last = demo.HIT - 2, demo.RECOIL + 4
    heroine, _ = demo.build(first=first, last=last)
    ninja = bpy.data.objects["Ninja"]

    def reach():
        return measure.norm(measure.head(heroine, "foot.R") - measure.head(ninja, "chest"))

    before, hit, after = measure.over((first, demo.HIT, last), reach)
    assert hit < 0.3 < before
    assert after > 1

    exec(SNAPSHOT, scope := {})
    expected = {frame: scope["snapshot"](frame) for frame in range(first, last + 1)}
    for early, late in zip(expected[first], expected[last], strict=True):
        assert early.size
        assert early.shape != late.shape or not np.allclose(early, late, atol=0.01)

    bpy.ops.sakuga.update_all()  # It finds nothing to change.
    shuffled = (last - 1, first + 1, last, first, demo.RECOIL)
    played = played_without_sakuga(shuffled, tmp_path)
    for frame in shuffled:
        for array, wanted in zip(played[frame], expected[frame], strict=True):
            assert np.allclose(array, wanted, atol=1e-6)


@pytest.mark.parametrize(
    ("character", "motion"),
    [
        (addons.APPEARANCE_MIKU, "cmu_12_01_walk.bvh"),
        ("sd_unitychan/Utc_sum_humanoid.fbx", "unitychan/Animations/unitychan_UMATOBI00.fbx"),
    ],
)
def test_a_real_character_performs_a_motion_on_the_ground_and_in_view(
    scene, monkeypatch, character, motion
):
    monkeypatch.syspath_prepend(scenes.ROOT / "examples")
    import demo

    paths = [Path(scenes.asset(name)) for name in (character, motion)]
    addons.enable("mmd_tools")
    rig, _ = demo.build_with_motion(*paths, seconds=0.5)
    skins = [obj for obj in rig.children if obj.find_armature() and obj.sakuga.cel.shader]
    frames = range(scene.frame_start, scene.frame_end + 1, 3)
    shown = measure.over(frames, lambda: np.vstack([measure.vertices(obj) for obj in skins]))
    assert abs(np.median(shown[..., 2].min(1))) < 0.04
    assert measure.norm(shown[-1] - shown[0]).max() > 0.2
    assert rig.sakuga.sway.layer
    for frame, points in zip(frames, shown, strict=True):
        measure.at(frame)
        seen = [world_to_camera_view(scene, scene.camera, Vector(at)).xy for at in points[::20]]
        assert 0 < np.min(seen) < np.max(seen) < 1
        assert np.ptp(seen, axis=0)[1] > 0.45
