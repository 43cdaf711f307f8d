"""Props, ropes and ragdolls: rigid bodies of the Verlet core, in one world, in metres."""
