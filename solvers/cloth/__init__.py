"""Cloth simulation of a mesh with the particle solver."""
