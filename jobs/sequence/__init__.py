"""Joins clips into one action."""
