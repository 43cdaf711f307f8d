"""Puts one skeleton's motion on another, all frames at once."""
