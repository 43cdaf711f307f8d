"""Crowds whose agents are instances of a character, and crowds of existing objects."""
