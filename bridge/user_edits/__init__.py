"""Detects what a user has changed in a data-block that Sakuga made."""
