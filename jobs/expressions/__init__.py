"""Finds and keys the expressions of a face."""
