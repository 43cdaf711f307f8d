"""Blender data to and from arrays. Every difference between Blender versions lives here."""
