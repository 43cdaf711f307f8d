"""The add-ons that users import MMD and VRM models with, enabled for one test at a time."""

import os
import tempfile
from pathlib import Path

import bpy
import scenes

FOLDER = Path(os.environ.get("SAKUGA_ADDONS", scenes.ASSETS.parent / "addons"))
REPOSITORY = "test_addons"
MIKU, APPEARANCE_MIKU = "miku_v2/miku_v2.pmd", "appearance_miku/Appearance Miku.pmx"
DANCE = "wavefile/wavefile_v2.vmd"


def enable(name):
    """Enable `mmd_tools` or `vrm`, installing it from its zip the first time."""
    archive, module = FOLDER / f"{name}.zip", f"bl_ext.{REPOSITORY}.{name}"
    if not archive.is_file():
        scenes.skip_without(f"No add-on at {archive}: set SAKUGA_ADDONS")
    repositories = bpy.context.preferences.extensions.repos
    repository = next((each for each in repositories if each.module == REPOSITORY), None)
    repository = repository or repositories.new(
        name="Test add-ons", module=REPOSITORY, custom_directory=tempfile.mkdtemp()
    )
    if not Path(repository.directory, name).exists():
        bpy.ops.extensions.package_install_files(
            filepath=str(archive), repo=REPOSITORY, enable_on_install=True
        )
    if module not in bpy.context.preferences.addons:
        bpy.ops.preferences.addon_enable(module=module)


def disable_all():
    for module in bpy.context.preferences.addons.keys():
        if module.startswith(f"bl_ext.{REPOSITORY}."):
            bpy.ops.preferences.addon_disable(module=module)


def _added_armature(run):
    before = set(bpy.data.objects)
    run()
    added = (each for each in bpy.data.objects if each not in before)
    return scenes.select(next(each for each in added if each.type == "ARMATURE"))


def mmd_model(name):
    """Import a real model as MMD Tools' own menu does, and return its armature."""
    path = scenes.asset(name)
    enable("mmd_tools")
    return _added_armature(
        lambda: bpy.ops.mmd_tools.import_model(filepath=path, scale=0.08, log_level="ERROR")
    )


def mmd_dance(rig, name=DANCE):
    """Give an MMD model a .vmd motion through MMD Tools."""
    scenes.select(rig.parent)
    path = Path(scenes.asset(name))
    bpy.ops.mmd_tools.import_vmd(
        directory=str(path.parent), files=[{"name": path.name}], filepath=str(path), scale=0.08
    )
    return scenes.select(rig)


def vrm_model(name):
    """Import a real model, or one at an absolute path, through the VRM add-on."""
    path = scenes.asset(name)
    enable("vrm")
    return _added_armature(lambda: bpy.ops.import_scene.vrm(filepath=path))


def vrma_of(rig, folder):
    """Export the scene's range of a VRM model's motion through the VRM add-on. Returns the path."""
    path = str(Path(folder, "exported.vrma"))
    rig.data.vrm_addon_extension.spec_version = "1.0"
    bpy.ops.export_scene.vrma(filepath=path, armature_object_name=rig.name)
    return path
