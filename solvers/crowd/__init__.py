"""Flocking (Reynolds 1987), on the ground and in the air."""
