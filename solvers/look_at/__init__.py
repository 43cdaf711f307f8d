"""Turns the eyes, head and neck toward a target."""
