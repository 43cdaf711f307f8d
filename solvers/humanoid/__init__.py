"""Finds which bone is which part of a human body, and how that body stands."""
