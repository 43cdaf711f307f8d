"""Vectors, rotations, filters, mesh topology and spatial searches on numpy arrays."""
