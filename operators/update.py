"""Update All, and accepting what it cannot update."""

from typing import Any

from bpy.types import Context

from ..jobs.core.runner import Job, Report
from ..jobs.update import update_all
from .base import JobOperator


class SAKUGA_OT_update_all(JobOperator):
    """Bake again all that is out of date, in the right order. What was edited by hand is kept"""

    bl_idname = "sakuga.update_all"
    bl_label = "Update All"

    def job(self, context: Context) -> Job:
        return update_all.update(context.scene)

    def stopped(self) -> set[Any]:
        """On Esc the operator finishes, so that one undo takes back the results that are done."""
        return self._finished(Report("Stopped: the results that were finished are kept"))


class SAKUGA_OT_results_accept(JobOperator):
    """Stop listing the results that were edited, or cannot be made again. They stay as they are"""

    bl_idname = "sakuga.results_accept"
    bl_label = "Accept Results"

    def job(self, context: Context) -> Job:
        return update_all.accept(context.scene)
