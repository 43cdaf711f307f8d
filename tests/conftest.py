"""Loads the checkout into real Blender through its extension loader, as `sakuga`."""

import os
import sys
import tempfile

import pytest

_profile, _repository = tempfile.TemporaryDirectory(), tempfile.TemporaryDirectory()
if "bpy" not in sys.modules:
    os.environ["BLENDER_USER_RESOURCES"] = _profile.name

import bpy  # noqa: E402
import loader  # noqa: E402
import scenes  # noqa: E402

loader.enable(_repository.name)


@pytest.fixture(autouse=True)
def scene():
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.frame_end = 24
    return bpy.context.scene


@pytest.fixture
def mannequin():
    return scenes.mannequin()
