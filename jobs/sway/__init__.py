"""Hair, skirts and other bone chains."""
