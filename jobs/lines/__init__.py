"""Ink lines: live in nodes, generated as meshes, as an inverted hull, or as an SVG."""
