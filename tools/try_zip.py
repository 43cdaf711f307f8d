"""Installs the newest zip in a clean Blender profile, and runs a job from it."""

import importlib
import os
import tempfile
from pathlib import Path


def main(profile):
    os.environ["BLENDER_USER_RESOURCES"] = profile
    import bpy

    built = Path(__file__).resolve().parents[1].glob("dist/sakuga-*.zip")
    archive = max(built, key=lambda path: path.stat().st_mtime)
    bpy.ops.extensions.package_install_files(
        filepath=str(archive), repo="user_default", enable_on_install=True
    )
    bpy.ops.sakuga.mannequin_add()
    rig = bpy.context.object
    rig.animation_data.action = bpy.data.actions["Run"]
    bpy.context.scene.frame_set(10)
    before = rig.pose.bones["hair_back_4_4"].tail.copy()
    bpy.ops.sakuga.sway_setup()
    bpy.ops.sakuga.sway_bake(frame_end=24)
    swing = (rig.pose.bones["hair_back_4_4"].tail - before).length
    if swing < 0.01:
        raise SystemExit(f"The hair swung only {swing} in the installed {archive.name}")
    page = Path(profile, "mannequin.html")
    bpy.ops.sakuga.export_web(filepath=str(page), sway=False)
    if "@compute" not in page.read_text("utf-8"):
        raise SystemExit(f"The web page from the installed {archive.name} has no player")
    words = importlib.import_module("bl_ext.user_default.sakuga.language.catalogue")
    if "ja" not in words.languages() or not words.of("ja").interface.get("Bake Sway"):
        raise SystemExit(f"The installed {archive.name} has no Japanese")
    print(f"{archive.name} works in Blender {bpy.app.version_string}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
