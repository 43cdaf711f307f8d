"""Real characters' rigs without their meshes, each imported only once."""

import tempfile
from pathlib import Path

import bpy
import scenes
import walkers

_folder = tempfile.TemporaryDirectory()


def bare(name):
    """Opens a file in place of the present one."""
    path = Path(_folder.name, f"{Path(name).name}.blend")
    if not path.exists():
        walkers.bare(scenes.load(name))
        for action in bpy.data.actions:
            action.use_fake_user = True
        bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, compress=False)
    else:
        bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False)
    return scenes.select(bpy.context.view_layer.objects.active)
