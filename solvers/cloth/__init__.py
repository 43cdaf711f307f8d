"""A mesh as a body of points on the Verlet core."""
