"""Cloth: its set-up, its bake, and keeping that up to date."""
