"""Enabling, disabling and reloading the add-on."""

import sys

import bpy
import loader
import pytest
import snapshots
from sakuga.jobs.update import auto_update
from sturdiness import studio


def registered():
    """All that Blender holds of any add-on."""
    found = {("type", name) for name in dir(bpy.types)}
    for name in dir(bpy.types):
        kind = getattr(bpy.types, name)
        if hasattr(kind, "bl_rna") and issubclass(kind, bpy.types.ID | bpy.types.PoseBone):
            found |= {(name, each) for each in kind.bl_rna.properties.keys()}
        drawn = getattr(getattr(kind, "draw", None), "_draw_funcs", ())
        found |= {(name, number, each.__module__) for number, each in enumerate(drawn)}
    for name in dir(bpy.app.handlers):
        if isinstance(handlers := getattr(bpy.app.handlers, name), list):
            found |= {(name, number, each.__module__) for number, each in enumerate(handlers)}
    groups = bpy.types.PropertyGroup.__subclasses__()
    return found | {("group", each.__module__) for each in groups if each.is_registered}


def ours(found):
    return {each for each in found if "sakuga" in repr(each).lower()}


@pytest.fixture
def drawing(monkeypatch):
    """The viewport's draw handlers, which Blender does not list."""
    handles, space = [], bpy.types.SpaceView3D
    add, remove = space.draw_handler_add, space.draw_handler_remove

    def added(*given):
        handles.append(add(*given))
        return handles[-1]

    def removed(handle, region):
        handles.remove(handle)
        remove(handle, region)

    bpy.ops.preferences.addon_disable(module=loader.MODULE)
    monkeypatch.setattr(space, "draw_handler_add", added, raising=False)
    monkeypatch.setattr(space, "draw_handler_remove", removed, raising=False)
    bpy.ops.preferences.addon_enable(module=loader.MODULE)
    yield handles
    bpy.ops.preferences.addon_enable(module=loader.MODULE)


@pytest.mark.slow
def test_disabling_in_mid_update_leaves_nothing_and_enabling_finds_the_settings_again(drawing):
    studio.load(studio.file_after(*studio.run_of("sway_bake")))
    bpy.data.objects["Hero"].sakuga.sway.auto_update = True
    before, enabled = snapshots.take(), registered()
    assert drawing
    assert bpy.app.timers.is_registered(auto_update._tick)
    for _ in range(2):
        bpy.ops.preferences.addon_disable(module=loader.MODULE)
        assert not ours(registered())
        assert not drawing
        assert not bpy.app.timers.is_registered(auto_update._tick)
        studio.load(studio.save("without"))
        bpy.ops.preferences.addon_enable(module=loader.MODULE)
        assert ours(registered()) == ours(enabled)
    assert not snapshots.changes(before, snapshots.take())


@pytest.mark.slow
def test_reloading_from_source_registers_each_thing_once(monkeypatch):
    studio.load(studio.file_after("sway_setup"))
    enabled = ours(registered())
    bpy.ops.preferences.addon_disable(module=loader.MODULE)
    try:
        with monkeypatch.context() as patch:
            for name in [name for name in sys.modules if name.startswith(loader.MODULE)]:
                patch.delitem(sys.modules, name)
            bpy.ops.preferences.addon_enable(module=loader.MODULE)
            try:
                assert sys.modules[auto_update.__name__] is not auto_update
                assert ours(registered()) == enabled
                studio.perform("sway_bake")
            finally:
                bpy.ops.preferences.addon_disable(module=loader.MODULE)
            assert not ours(registered())
    finally:
        bpy.ops.preferences.addon_enable(module=loader.MODULE)
