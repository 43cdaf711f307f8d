"""Puts a figure with swinging hair on a page for a client, and writes web.html.

blender --background --python examples/web.py
"""

from pathlib import Path

import bpy

bpy.ops.wm.read_homefile(use_empty=True)
sakuga = bpy.ops.sakuga

sakuga.mannequin_add()
sakuga.sway_setup()  # The export simulates each clip, so there is nothing to bake.
sakuga.cel_add(tones=3)

sakuga.export_web(
    filepath=str(Path("web.html").resolve()),
    title="Hana",
    clips=[{"name": "Idle"}, {"name": "Run"}, {"name": "Jump"}],
    one_shot="Jump",  # What a click on her plays.
)
