"""Control rigs: the body inside one, and the controls that pose it."""
