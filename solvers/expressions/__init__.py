"""Facial expressions: their names in each convention, their transfer, and blinks."""
