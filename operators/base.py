"""What all operators share: a poll that says why, the running of a job, and its report."""

from abc import abstractmethod
from typing import Any

import bpy
from bpy.props import IntProperty
from bpy.types import Context, Event, Object, Operator

from .. import language
from ..errors import SakugaError
from ..jobs import migration
from ..jobs.core import frame_ranges, modal_guard, selection
from ..jobs.core.runner import Job, Report, Runner
from ..jobs.results import shape_slots
from ..jobs.results.bake_args import BakeArgs
from ..jobs.sway import setup as sway_setup
from ..jobs.update import auto_update, bone_renames, other_scenes
from ..messages import Message

NAVIGATION = {"MIDDLEMOUSE", "WHEELUPMOUSE", "WHEELDOWNMOUSE", "TRACKPADPAN", "TRACKPADZOOM"}


class JobOperator(Operator):
    """Runs `job` as one undo step. From a button or menu it shows progress and stops on Esc."""

    bl_options = {"REGISTER", "UNDO"}

    works_in_edit_mode = False
    reads_simulations = False
    """Whether the job reads baked sway or cloth, and so must wait for a preview's exact bake."""
    sets_up_sway = False
    """Whether the job may give a rig its first sway groups."""

    @abstractmethod
    def job(self, context: Context) -> Job | Report:
        """The operator's one call. Quick work may return its report at once."""

    @classmethod
    def disabled_reason(cls, context: Context) -> Message | None:
        """Why the operator is greyed out, or nothing."""
        return None

    @classmethod
    def poll(cls, context: Context) -> bool:
        reason: Message | None
        if context.mode not in ("OBJECT", "POSE") and not cls.works_in_edit_mode:
            reason = Message("Switch to Object Mode or Pose Mode first")
        elif modal_guard.is_rendering():
            reason = Message("Wait for the render to end, or stop it")
            modal_guard.redraw_after_render()
        elif "UNDO" in cls.bl_options and selection.in_linked_scene(context):
            reason = Message("This scene is linked from another file: work in a local one")
        else:
            reason = cls.disabled_reason(context)
        if reason:
            cls.poll_message_set(language.tooltip(reason))  # type: ignore[arg-type, call-arg]
        return not reason

    def given(self, name: str, otherwise: Any) -> Any:
        """The argument if the caller passed it, else the stored setting."""
        return getattr(self, name) if self.properties.is_property_set(name) else otherwise

    def fill(self, stored: Any, *names: str) -> None:
        """Give the arguments that the caller left out the values of the stored settings."""
        for name in names:
            setattr(self, name, self.given(name, getattr(stored, name)))

    def draw_only(self, *names: str) -> None:
        layout: Any = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        for name in names:
            layout.prop(self, name)

    def execute(self, context: Context) -> set[Any]:
        try:
            return self._finished(self._start(context).complete(self.bl_label))
        except SakugaError as error:
            return self._failed(error)

    def invoke(self, context: Context, event: Event) -> set[Any]:
        return self.execute(context) if bpy.app.background else self.run_in_slices(context)

    def run_in_slices(self, context: Context) -> set[Any]:
        try:
            self._runner = self._start(context)
            if report := self._runner.run_slice():
                return self._finished(report)
        except SakugaError as error:
            return self._failed(error)
        return self._go_modal(context, 0.001)

    def modal(self, context: Context, event: Event) -> set[Any]:
        if event.type == "ESC" or not self._timer:
            self.cancel(context)
            return self.stopped()
        if event.type != "TIMER":
            # The view can move, but nothing that the job reads can be edited under it.
            return {"PASS_THROUGH" if event.type in NAVIGATION else "RUNNING_MODAL"}
        if modal_guard.is_rendering():  # Begun from another window.
            return {"RUNNING_MODAL"}
        working = False
        try:
            report = self._runner.run_slice()
            working = report is None
        except SakugaError as error:
            return self._failed(error)
        except ReferenceError:
            return self._failed(SakugaError("Something was deleted during the job: run it again"))
        finally:
            if not working:
                self.cancel(context)
        if report:
            return self._finished(report)
        self._show_progress(context)
        return {"RUNNING_MODAL"}

    def stopped(self) -> set[Any]:
        self._tell("INFO", Message("Cancelled: nothing was changed"))
        return {"CANCELLED"}

    def cancel(self, context: Context) -> None:
        if hasattr(self, "_runner"):  # No job has started when a dialog is closed.
            self._runner.cancel()
            self._leave_modal(context)

    def _go_modal(self, context: Context, tick: float) -> set[Any]:
        self._timer: Any = context.window_manager.event_timer_add(tick, window=context.window)
        self._workspace: Any = context.workspace
        self._stop = lambda: self.cancel(bpy.context)
        context.window_manager.modal_handler_add(self)
        modal_guard.watch(self._stop)
        return {"RUNNING_MODAL"}

    def _leave_modal(self, context: Context) -> None:
        """Remove the timer and the progress bar. `modal` then ends on its next event."""
        if self._timer:
            modal_guard.forget(self._stop)
            context.window_manager.event_timer_remove(self._timer)
            self._timer = None
            self._workspace.status_text_set(None)

    def _start(self, context: Context) -> Runner:
        migration.run()
        bone_renames.follow()
        shape_slots.follow_all()
        context.view_layer.update()
        selection.check_format(context)
        return Runner(other_scenes.with_warning(context.scene, self._whole_job(context)))

    def _whole_job(self, context: Context) -> Job:
        scene = context.scene
        if self.reads_simulations:
            yield from auto_update.finish_previews(scene)
        set_up = sway_setup.rigs(scene) if self.sets_up_sway and self._is_from_window() else None
        job = self.job(context)
        report = job if isinstance(job, Report) else (yield from job)
        if set_up is not None:
            sway_setup.turn_on_auto_update(sway_setup.rigs(scene) - set_up)
        return report

    def _is_from_window(self) -> bool:
        """Whether a button, a menu or a dropped file started it, and no script."""
        return self.options.is_invoke and not bpy.app.background

    def _show_progress(self, context: Context) -> None:
        _, done, total, *_ = self._runner.progress
        status = language.report(self._runner.status)

        def draw(header: Any, _: Context) -> None:
            bar = header.layout.row()
            bar.ui_units_x = 16
            bar.progress(factor=done / total, text=status, translate=False)
            header.layout.label(icon="EVENT_ESC")
            header.layout.separator()
            header.layout.label(text="Cancel")

        context.workspace.status_text_set(draw)  # type: ignore[attr-defined]

    def _finished(self, report: Report) -> set[Any]:
        bpy.context.view_layer.update()
        for area in getattr(bpy.context.screen, "areas", ()):
            area.tag_redraw()
        self._tell("WARNING" if report.warning else "INFO", report.message)
        return {"FINISHED"}

    def _failed(self, error: SakugaError) -> set[Any]:
        self._tell("ERROR", error.message)
        return {"CANCELLED"}

    def _tell(self, level: Any, message: Message) -> None:
        self.report({level}, language.report(message))


class OnFile(JobOperator):
    """An operator that opens the file browser first."""

    def before_browsing(self, context: Context) -> None:
        """Fill in what the browser shows."""

    def invoke(self, context: Context, event: Event) -> set[Any]:
        try:
            self.before_browsing(context)
        except SakugaError as error:
            return self._failed(error)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def cancel(self, context: Context) -> None:
        """Do nothing: no job has started when the file browser is closed."""


class BakeOperator(JobOperator):
    """A job over a range of frames."""

    frame_start: IntProperty(
        name="Start", description="First frame; by default the scene's", options={"SKIP_SAVE"}
    )
    frame_end: IntProperty(
        name="End", description="Last frame; by default the scene's", options={"SKIP_SAVE"}
    )
    step: IntProperty(
        name="Step",
        description="Hold each result for this many frames: 2 animates on twos",
        default=1,
        min=1,
        soft_max=4,
        options={"SKIP_SAVE"},
    )

    def scene_range(self, context: Context) -> frame_ranges.FrameRange:
        return frame_ranges.whole(context.scene)

    def frame_range(self, context: Context) -> frame_ranges.FrameRange:
        scene, usual = context.scene, self.scene_range(context)
        # Written back, so that Adjust Last Operation shows what was used.
        self.frame_start = self.given("frame_start", usual.start)
        self.frame_end = self.given("frame_end", usual.end)
        self.step = self.given("step", usual.step)
        return frame_ranges.of(scene, self.frame_start, self.frame_end, self.step)

    def args(self, context: Context, **arguments: Any) -> BakeArgs:
        return BakeArgs.in_scene(context.scene, self.frame_range(context), **arguments)


class OnClipRange(BakeOperator):
    """A bake whose range is by default an action's."""

    frame_start: IntProperty(
        name="Start", description="First frame; by default the action's", options={"SKIP_SAVE"}
    )
    frame_end: IntProperty(
        name="End", description="Last frame; by default the action's", options={"SKIP_SAVE"}
    )


def active(context: Context) -> Object:
    """The active object. The poll has checked that there is one."""
    obj = context.active_object
    assert obj is not None
    return obj


def rig(context: Context) -> Object:
    """The active armature, or that of the active mesh. The poll has checked that there is one."""
    found = selection.rig(context)
    assert found is not None
    return found


class OnSelection(JobOperator):
    """For operators that act on all that is selected."""

    @classmethod
    def disabled_reason(cls, context: Context) -> Message | None:
        chosen = context.selected_objects or context.active_object
        return None if chosen else Message("Select a mesh or an armature")


class OnRig:
    """For operators that act on the active armature."""

    @classmethod
    def disabled_reason(cls, context: Context) -> Message | None:
        return None if selection.rig(context) else Message("Select an armature")


class OnMesh:
    """For operators that act on the active mesh."""

    @classmethod
    def disabled_reason(cls, context: Context) -> Message | None:
        obj = context.active_object
        return None if obj and obj.type == "MESH" else Message("Select a mesh")
