"""Detects foot contacts, and removes foot sliding."""
