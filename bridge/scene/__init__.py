"""Reads cameras, skins and set geometry from a scene, and imports files into it."""
