"""Sakuga: IK, hair, cloth, crowds and ink lines for anime-style shots."""

# Blender's modules are imported on registration, so that `import sakuga.solvers` needs no bpy.


def register() -> None:
    """Add Sakuga's words, settings, operators and panels to Blender."""
    from . import language, operators, panels, properties

    for floor in (language, properties, operators, panels):
        floor.register()


def unregister() -> None:
    """Take away all that `register` added."""
    from . import language, operators, panels, properties

    for floor in (panels, operators, properties, language):
        floor.unregister()
