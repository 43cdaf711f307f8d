"""Retargets motion from another armature or from files, into new actions."""
