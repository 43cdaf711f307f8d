"""The Updates panel: what is out of date, and the step that all bakes share."""

from bpy.types import Context, UILayout

from ..jobs.update.auto_update import notices
from ..properties import SceneSettings
from .base import SidebarPanel, caption, main_action, problem

MAX_NOTICES = 4


class SAKUGA_PT_update(SidebarPanel):
    bl_label = "Updates"
    bl_order = 1
    manual_page = "updates"
    bl_options = set()

    def draw(self, context: Context) -> None:
        layout = self.layout
        layout.prop(SceneSettings.stored(context.scene), "step", text="Frames per Pose")
        main_action(layout, "sakuga.update_all", "Update All", "FILE_REFRESH")
        if notices():
            _notices(layout.box())
        if any(each.is_kept for each in notices()):
            layout.operator("sakuga.results_accept", icon="CHECKMARK")


def _notices(layout: UILayout) -> None:
    """Draw each problem once, above the results that have it."""
    shown = notices()[:MAX_NOTICES]
    for text in dict.fromkeys(each.problem for each in shown):
        column = layout.column(align=True)
        problem(column, text)
        for each in (each for each in shown if each.problem == text):
            row = column.split(factor=0.4)
            row.label(**caption(each.label))
            row.label(text=each.name, translate=False)
    if len(notices()) > MAX_NOTICES:
        layout.label(text="…", translate=False)
