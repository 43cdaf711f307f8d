"""Builds and reads node trees, and manages the Geometry Nodes modifiers that play baked results."""
