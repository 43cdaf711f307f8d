"""Validates the extension and builds its zip in `dist`, with Blender's own packager."""

import subprocess
import sys
from pathlib import Path

import bpy

ROOT = Path(__file__).resolve().parents[1]
PACKAGER = Path(bpy.utils.system_resource("SCRIPTS"), "addons_core/bl_pkg/cli/blender_ext.py")

if __name__ == "__main__":
    (ROOT / "dist").mkdir(exist_ok=True)
    for command in (["validate"], ["build", "--output-dir", "dist"]):
        subprocess.run([sys.executable, PACKAGER, *command], cwd=ROOT, check=True)
