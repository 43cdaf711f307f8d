"""Exports a character and its clips as a web page, or as data for another player."""
