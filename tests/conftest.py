"""Loads the checkout into real Blender through its extension loader, as `sakuga`."""

import atexit
import os
import sys
import tempfile

import pytest

_scratch = tempfile.TemporaryDirectory()
tempfile.tempdir = os.environ["TMPDIR"] = _scratch.name
if "bpy" not in sys.modules:
    os.environ["BLENDER_USER_RESOURCES"] = tempfile.mkdtemp()

import addons  # noqa: E402
import bpy  # noqa: E402
import loader  # noqa: E402
import scenes  # noqa: E402

loader.enable(tempfile.mkdtemp())


def pytest_sessionfinish(exitstatus):
    """Leave without Blender's shutdown, which in the 4.5 module hangs after EEVEE or Rigify."""

    @atexit.register
    def leave():
        _scratch.cleanup()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(exitstatus)


@pytest.fixture(autouse=True)
def scene():
    addons.disable_all()
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.frame_end = 24
    return bpy.context.scene


@pytest.fixture
def mannequin():
    return scenes.mannequin()


@pytest.fixture(autouse=True)
def _preset_menus(monkeypatch):
    """Blender writes the name of the last preset over its menu's label, for good."""
    for menu in (bpy.types.SAKUGA_MT_retarget_presets, bpy.types.SAKUGA_MT_sway_presets):
        monkeypatch.setattr(menu, "bl_label", menu.bl_label)
