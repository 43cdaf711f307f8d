"""Turns the eyes, head and neck to an object."""
