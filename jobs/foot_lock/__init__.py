"""Foot lock: contacts, the ground, and the bake."""
