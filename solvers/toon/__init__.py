"""Ink lines: which edges a camera would draw, and ribbons of a set width along them."""
