"""Secondary motion of bone chains, such as hair and skirts, on the particle solver."""
