"""Enables this checkout in the running Blender, through its extension loader."""

import sys
from pathlib import Path

import bpy

ROOT = Path(__file__).resolve().parents[1]
REPOSITORY = "sakuga_checkout"
MODULE = f"bl_ext.{REPOSITORY}.sakuga"


def enable(folder, checkout=ROOT):
    """Link the checkout into a new extension repository in `folder`, and import it as `sakuga`.

    The preferences are not saved, so the user's own Blender is left as it was.
    """
    link = Path(folder, "sakuga")
    link.symlink_to(checkout, target_is_directory=True)
    preferences = bpy.context.preferences
    preferences.use_preferences_save = False
    for installed in [name for name in preferences.addons.keys() if name.endswith(".sakuga")]:
        bpy.ops.preferences.addon_disable(module=installed)
    preferences.extensions.repos.new(
        name="Sakuga checkout", module=REPOSITORY, custom_directory=str(folder)
    )
    bpy.ops.preferences.addon_enable(module=MODULE)
    for name in [name for name in sys.modules if name.startswith(MODULE)]:
        sys.modules[name.replace(MODULE, "sakuga")] = sys.modules[name]


def install(archive):
    """Install and enable another extension from its zip, beside the link that `enable` made."""
    if not Path(archive).is_file():
        raise SystemExit(f"There is no file '{archive}': give the zip of an extension")
    bpy.ops.extensions.package_install_files(
        filepath=str(archive), repo=REPOSITORY, enable_on_install=True
    )
