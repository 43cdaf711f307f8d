"""Brings a character into the scene: an imported model, the mannequin or a generated body."""
