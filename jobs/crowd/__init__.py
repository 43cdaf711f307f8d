"""Crowds of instances, and crowds of the objects themselves."""
