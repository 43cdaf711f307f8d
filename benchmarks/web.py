"""The web export, beside Blender's glTF exporter."""

import tempfile
from pathlib import Path

import bpy
import scenes
from common import fresh, seconds


def timed(export, path, repeats=3):
    taken = seconds(lambda: export(filepath=str(path)), repeats)
    return f"{taken:.1f} s, {path.stat().st_size / 1e6:.1f} MB"


def run():
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "character.html")
        if scenes.ASSETS.is_dir():
            fresh(1)
            scenes.load("kaykit_mage.glb")
            own = timed(bpy.ops.sakuga.export_web, page)
            peer = timed(bpy.ops.export_scene.gltf, page.with_suffix(".glb"), repeats=1)
            yield "export_web, the mage with 76 clips", own, f"5 s, 15 MB; glTF: {peer}"
        fresh(1)
        bpy.ops.sakuga.mannequin_add()
        bpy.ops.sakuga.sway_setup()
        name = "export_web, the mannequin with 17 clips and sway"
        yield name, timed(bpy.ops.sakuga.export_web, page), ""
