"""Motion from another armature or from files, as new actions."""
