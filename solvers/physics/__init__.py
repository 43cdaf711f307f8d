"""Rigid-body simulation of props, ropes and ragdolls, all in one world.

Units are metres, kilograms and seconds, and vectors are rows, `(..., 3)`. A body's *local space*
has its origin at the centre of mass and its axes along the principal axes of inertia. A *twist* is
six numbers: the linear velocity in world space, then the angular velocity in local space. The
*ground* is an extra, last body that stands for every collider that is not simulated.
"""
