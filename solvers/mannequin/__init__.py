"""The built-in figure, 1.6 tall and facing -Y: bones, body, costume and clips."""
