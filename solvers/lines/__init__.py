"""Ink lines and cel tones: what a camera would draw of a mesh."""
