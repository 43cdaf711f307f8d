"""Reads a character for the web: its meshes at rest, their paint, and their motion."""
