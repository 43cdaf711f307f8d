"""Reads the VRM format, in versions 0.x and 1.0."""
