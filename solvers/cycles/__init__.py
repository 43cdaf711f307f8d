"""Walk cycles, for crowds and sequences: where one is in a capture, and how far it travels."""
