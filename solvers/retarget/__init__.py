"""Retargeting: transfers one skeleton's motion to another, all frames at once."""
