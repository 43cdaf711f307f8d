"""Tells which results are out of date, and makes them again."""
