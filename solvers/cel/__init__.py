"""Cel shading: flat tones, palettes, and splitting a mesh along the borders of its tones."""
