"""Hair, skirts and other bone chains on the Verlet core."""
