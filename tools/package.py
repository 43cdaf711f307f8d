"""Builds the manual, and then validates and zips the extension with Blender's own packager."""

import subprocess
import sys
from pathlib import Path

import bpy
import manual

ROOT = Path(__file__).resolve().parents[1]
PACKAGER = Path(bpy.utils.system_resource("SCRIPTS"), "addons_core/bl_pkg/cli/blender_ext.py")

if __name__ == "__main__":
    manual.build(ROOT / "manual")
    (ROOT / "dist").mkdir(exist_ok=True)
    for command in (["validate"], ["build", "--output-dir", "dist"]):
        subprocess.run([sys.executable, PACKAGER, *command], cwd=ROOT, check=True)
