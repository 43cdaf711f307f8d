"""Draws the sidebar on a layout that only listens, for the texts that are put together there."""

from functools import cache
from types import SimpleNamespace

import bpy
import pytest
import scenes
from sakuga import language
from sakuga.panels import base
from sturdiness import studio

SET_UP = (
    "humanoid_find",
    "expressions_find",
    "cel_add",
    "sway_setup",
    "ik_goal_add",
    "cloth_setup",
    "crowd_add",
)


class Layout:
    """Takes any call, and has every section open. `shown` is each call's keyword arguments."""

    def __init__(self, shown):
        self.shown = shown

    def __getattr__(self, name):
        def call(*_, **look):
            self.shown.append(look)
            return (self, self) if name == "panel" else self

        return call


def sidebar():
    """The keyword arguments of all that the panels draw for the active object."""
    shown = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(base, "_fits", lambda _: True)  # Without a window there is no width.
        for panel in base.SidebarPanel.__subclasses__():
            if panel.is_registered:
                panel.draw(SimpleNamespace(layout=Layout(shown)), bpy.context)
    return shown


@cache
def everything():
    """Over all objects of a shot that is set up, the texts for Blender and the templates."""
    studio.load(studio.file_after(*studio.run_of(*SET_UP)))
    by_blender, by_sakuga = set(), set()

    def note(template):
        by_sakuga.add(template)
        return template

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(language, "label", lambda message: message.render(note))
        for obj in bpy.context.view_layer.objects:
            scenes.select(obj)
            by_blender |= {each.get("text") for each in sidebar() if "translate" not in each}
    sockets = (item for group in bpy.data.node_groups for item in group.interface.items_tree)
    by_blender |= {each.description for each in sockets}
    return SimpleNamespace(by_blender=by_blender - {None}, by_sakuga=by_sakuga)
