"""Joins clips into one action."""

from ..results.action_step import ActionStep


class SequenceResult(ActionStep):
    job = "sequence"
