"""Seamless skinned bodies, meshed from a distance function that wraps bones."""
