"""Real characters' rigs without their meshes, each imported only once."""

import bpy
import scenes
import walkers


def bare(name):
    """Opens a file in place of the present one."""

    def make():
        walkers.bare(scenes.load(name))
        for action in bpy.data.actions:
            action.use_fake_user = True

    scenes.opened(name, make)
    return scenes.select(bpy.context.view_layer.objects.active)
