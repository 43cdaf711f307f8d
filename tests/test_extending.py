"""Follows the recipes of docs/architecture.md in a copy of the source, and uses what they add."""

import re
import shutil
import subprocess
import sys

import pytest
from scenes import ROOT

STEP = re.compile(r"```\w+\n# (Create|Append to|Insert in) (\S+)(?: after: (.+))?\n((?s:.*?))```")
USE = """
import os, sys, tempfile
import bpy, loader, numpy as np
loader.enable(tempfile.mkdtemp())
ops, scene = bpy.ops.sakuga, bpy.context.scene
scene.frame_end = 24
ops.mannequin_add()
rig = bpy.context.object
rig.animation_data.action = bpy.data.actions["Run"]

def path():
    frames = range(1, 25)
    return np.array([scene.frame_set(each) or rig.pose.bones["foot.L"].head[:] for each in frames])

def jerkiness():
    return np.abs(np.diff(path(), 2, axis=0)).sum()

raw = jerkiness()
ops.smooth()
smoothed = jerkiness()
rig.sakuga.smooth.radius = 6
ops.update_all()
assert jerkiness() < 0.9 * smoothed < 0.81 * raw, (raw, smoothed, jerkiness())
assert bpy.types.SAKUGA_PT_smooth.is_registered

bpy.data.objects["Light"].location = target = (0.3, -0.2, 1.1)
ops.ik_solve(bone="hand.L", target="Light", solver="MIXED", chain_length=3)
assert np.allclose(rig.pose.bones["hand.L"].head, target, atol=1e-3)

ops.crowd_add(character=rig.name, count=12, size=(3, 3, 0), goal="Light")
crowd = bpy.context.object.sakuga.crowd
crowd.states[1].playback, crowd.rules[0].condition, crowd.rules[0].seconds = "LOOP", "HELD_UP", 0
crowd.rules[0].delay, crowd.rules[1].chance, crowd.states[1].movement = 0, 0, "LIE"
ops.crowd_bake()
scene.frame_set(24)
shown = bpy.context.evaluated_depsgraph_get().object_instances
assert any(each.matrix_world[2][2] < 0.5 for each in shown if each.is_instance)
print("The recipes work", flush=True)
os._exit(0)
"""


def follow(step, checkout):
    verb, name, anchor, code = step.groups()
    path = checkout / name
    if verb == "Insert in":
        before, after = path.read_text("utf-8").split(anchor)
        code = f"{before}{anchor}\n{code}{after}"
    elif verb == "Append to":
        code = f"{path.read_text('utf-8')}\n\n{code}"
    path.write_text(code, "utf-8")


@pytest.mark.slow
def test_the_recipes_add_a_working_solver_condition_and_feature(tmp_path):
    checkout = tmp_path / "checkout"
    shutil.copytree(ROOT, checkout, ignore=shutil.ignore_patterns(".*", "tests", "out", "dist"))
    for step in STEP.finditer((ROOT / "docs/architecture.md").read_text("utf-8")):
        follow(step, checkout)
    run = subprocess.run(
        [sys.executable, "-c", USE], cwd=checkout / "tools", capture_output=True, text=True
    )
    assert "The recipes work" in run.stdout, run.stderr
