"""Finds the results that are out of date, and bakes them again."""
