"""Finds and keys the expressions of a face."""

from ..results.action_step import ActionStep


class BlinkResult(ActionStep):
    job = "blink"
