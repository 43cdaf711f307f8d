"""Bakes or removes a step that may lie deep in a rig's stack, and updates those above it."""

from bpy.types import Object, Scene

from ...errors import SakugaError
from ...messages import Message
from ...properties import ActionSettings
from ...solvers.progress import finish
from ..core.runner import Job, Report
from ..results import action_result, action_stack
from ..results.action_step import ActionStep
from ..results.bake_args import BakeArgs
from ..results.base import OUT_OF_DATE
from ..results.ranged_step import RangedStep
from . import kinds


def bake(step: RangedStep, args: BakeArgs) -> Job:
    """Run the step in place of an earlier one that it replaces, or else on top of the stack."""
    rig = step.owner
    replaced = (each for each in action_stack.of(rig) if step.replaces(each, args))
    stack = action_stack.down_to(rig, next(replaced, None))
    if len(stack) < 2 or action_stack.is_edited(stack):
        return (yield from step.run(args))
    with action_stack.uncovered(rig, stack[-1]):
        report: Report = yield from step.run(args)
    problem = _update_top(step.scene, rig, len(stack))
    # The job knew its action by a provisional name, while the old one was still in the stack.
    report = report if report.warning else Report("Baked '{}'", action_stack.of(rig)[0].name)
    return report.with_warnings(problem)


def remove(scene: Scene, rig: Object, job: str) -> Report:
    """Take the job's topmost result out of the rig's stack, and delete it unless it was edited."""
    action_result.check_bakeable(rig)
    results = (each for each in action_stack.of(rig) if ActionSettings.stored(each).job == job)
    if (action := next(results, None)) is None:
        raise SakugaError("'{}' plays no such result: there is nothing to remove", rig.name)
    above, name = action_stack.down_to(rig, action)[:-1], action.name
    if action_stack.is_edited(above):
        raise SakugaError(
            "'{}' was built on '{}' and then edited: remove its keys by hand", above[0].name, name
        )
    is_kept = action_stack.remove(rig, action)
    report = Report("'{}' was edited, and is kept" if is_kept else "Removed '{}'", name)
    return report.with_warnings(_update_top(scene, rig, len(above)))


def _update_top(scene: Scene, rig: Object, count: int) -> Message | None:
    """Bake those of the `count` top steps again that are out of date. Returns why one is not."""
    lowest = len(action_stack.of(rig)) - count
    steps = (each for each in kinds.results(scene) if isinstance(each, ActionStep))
    for step in [each for each in steps if (each.owner, each.top) == (rig, None)]:
        try:
            problem = finish(step.stale_reason()) if step.level >= lowest else None
            if problem == OUT_OF_DATE:
                finish(step.rebake())
                continue
        except SakugaError as error:
            problem = error.message
        if problem:
            return Message("{} of '{}': {}", Message(step.label), rig.name, problem)
    return None
