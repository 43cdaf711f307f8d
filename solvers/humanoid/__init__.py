"""Identifies the parts of a human body among a skeleton's bones, and its reference pose."""
