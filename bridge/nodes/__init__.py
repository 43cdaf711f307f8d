"""Builds and reads node trees, and the Geometry Nodes modifiers that play results."""
