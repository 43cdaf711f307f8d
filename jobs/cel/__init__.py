"""Cel tones: as materials, and cut into a copy of the mesh."""
