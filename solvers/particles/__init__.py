"""The position-based Verlet solver that simulates hair, skirts and cloth.

Vectors are columns, `(3, n)`. Lengths are in metres and times in seconds, for a character that is
scaled to human height. Callers convert to and from this solver space.

The *goal* is where the animation alone would put the particles. A *pin* is a particle with an
inverse mass of 0, which follows its goal exactly. *Transport* is motion that is added to the
positions without changing the velocities, so that it causes no inertia. A *margin* is the distance
that is kept from a collider; a margin of minus infinity switches that collision off.
"""
