"""The built-in mannequin, 1.6 m tall and facing -Y: its bones, body, costume and clips."""
