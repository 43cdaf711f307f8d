"""Generates a skinned body round a skeleton from capsules, and fits capsules to a given body."""
