"""Reads and writes Blender's basic data: objects, meshes, actions and their buffers."""
