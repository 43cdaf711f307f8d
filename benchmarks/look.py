"""What a frame of the default look costs on real characters, beside the first release and Line Art.

`SAKUGA_DANCERS` narrows the characters.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import bpy
import dances
import loader
import look_shots
from common import fresh
from sakuga.bridge.animation import pose
from sakuga.jobs.rig import humanoid

RELEASE = "a6c8f59"


def save_dancer(name, path):
    """Without Sakuga's records of her motion, which the release could not read."""
    fresh(1)
    rig = dances.dancer(name, look_shots.FIRST, look_shots.FIRST + look_shots.FRAMES)
    scene, skeleton = bpy.context.scene, pose.skeleton(rig)
    scene["rig"], scene["head"] = rig, skeleton.names[humanoid.roles(rig, skeleton)["head"]]
    for block in (scene, *bpy.data.objects, *bpy.data.actions, *bpy.data.armatures):
        if hasattr(block, "sakuga"):
            block.property_unset("sakuga")
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)


def measured(checkout, path, measure):
    command = [sys.executable, look_shots.__file__, checkout, path, measure]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return json.loads(path.with_suffix(".json").read_text())


def dancers():
    """Yields each one's name and file, and the two checkouts."""
    with tempfile.TemporaryDirectory() as folder:
        release = Path(folder, "release")
        subprocess.run(["git", "clone", "--quiet", loader.ROOT, release], check=True)
        subprocess.run(["git", "-C", release, "checkout", "--quiet", RELEASE], check=True)
        for name in os.environ.get("SAKUGA_DANCERS", ",".join(dances.CHARACTERS)).split(","):
            save_dancer(name, path := Path(folder, f"{name}.blend"))
            yield name, path, (loader.ROOT, release)


def run():
    for name, path, checkouts in dancers():
        rounds = [[measured(each, path, "cost") for each in checkouts] for _ in range(3)]
        own, released = map(min, zip(*rounds, strict=True))
        line_art = measured(checkouts[0], path, "line_art")
        peers = f"release: {released:.0f} ms; Line Art: {line_art:.0f} ms"
        yield f"A frame of {name}", f"{own:.0f} ms", peers
