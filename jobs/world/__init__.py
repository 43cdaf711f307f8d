"""What simulations collide with and are pushed by: colliders, the floor and the wind."""
