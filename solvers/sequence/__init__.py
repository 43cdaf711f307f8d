"""Joins clips into one motion, along a path and over the ground."""
