"""Prints the benchmarks as a Markdown table: all of them, or those that are named."""

import importlib
import os
import sys
import tempfile
from pathlib import Path

import bpy

ROOT = Path(__file__).resolve().parents[1]
sys.path += [str(ROOT / "tools"), str(ROOT / "tests")]

ALL = (
    *("ik", "puppet", "retarget", "contacts", "motion_files", "sequence"),
    *("sway", "cloth", "physics", "crowd", "crowd_looks", "lines", "tones", "web"),
    *("results", "dance", "look", "flicker"),
)

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        importlib.import_module("loader").enable(folder)
        names = sys.argv[1:] or ALL
        rows = [row for name in names for row in importlib.import_module(name).run()]
    print(f"\n| Job | Blender {bpy.app.version_string} | Peer or target |\n|---|---|---|")
    for row in rows:
        print(f"| {' | '.join(row)} |")
    sys.stdout.flush()
    os._exit(0)  # Blender 4.5's module can hang in its shutdown.
