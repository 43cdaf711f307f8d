"""Sakuga: IK, hair, cloth, crowds and ink lines for anime-style shots."""

# Blender's modules are imported on registration, so that `import sakuga.solvers` needs no bpy.


def register() -> None:
    """Add Sakuga's translations, settings, operators and panels to Blender."""
    from . import registration

    registration.register()


def glTF2ExportUserExtension() -> object:
    """Blender's glTF exporter looks for this name in every add-on."""
    from . import registration

    return registration.gltf_extension()


def unregister() -> None:
    """Remove all that `register` added."""
    from . import registration

    registration.unregister()
