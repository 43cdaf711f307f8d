"""Numerical solvers, on numpy arrays. A few use mathutils, and none imports bpy."""
