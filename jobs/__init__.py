"""Each feature's path: read the scene, solve, and write only at the end."""
