"""A skeleton, its bone names and its forward kinematics."""
