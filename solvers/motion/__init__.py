"""Body motion: the humanoid map, and planted feet."""
