"""Samples poses and object transforms over time, and writes them back as keys."""
