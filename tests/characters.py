"""Real characters' rigs without their meshes, each imported only once."""

import atexit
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


@atexit.register
def _unregister_rig_scripts():
    """A generated Rigify rig's script registers classes, and Blender 4.5 then hangs at exit."""
    for each in (*bpy.types.Panel.__subclasses__(), *bpy.types.Operator.__subclasses__()):
        if each.__module__ == "builtins" and each.is_registered:
            bpy.utils.unregister_class(each)
