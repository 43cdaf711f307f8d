"""Turns the eyes, head and neck to an object."""

from ..results.action_step import ActionStep


class LookAtResult(ActionStep):
    job = "look_at"
