"""Props, ropes and ragdolls, simulated together."""
