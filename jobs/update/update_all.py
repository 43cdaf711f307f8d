"""Update All, which bakes again what is out of date, and Accept Results."""

from contextlib import suppress

from bpy.types import Scene

from ...errors import SakugaError
from ...messages import Message, counted, to_json
from ..core.runner import Job, Report
from ..results.base import OUT_OF_DATE
from . import auto_update, kinds

MAX_ROUNDS = 3
"""Passes over all results. One may depend on a later one, as when a hand reaches for a prop."""


def update(scene: Scene) -> Job:
    """Bake again all that is out of date.

    A result that cannot be is reported, and stops no other.
    """
    done: set[tuple[str, str]] = set()
    warnings: list[Message] = []
    for _ in range(MAX_ROUNDS):
        rebaked, problems = set(), []
        for each in kinds.results(scene, thorough=True):
            # By name, since hulls and cut tones are replaced by new objects.
            label, name = each.label, each.owner.name
            try:
                problem = yield from each.stale_reason(thorough=True)
                if problem == OUT_OF_DATE:
                    report = yield from each.rebake()
                    rebaked.add((label, name))
                    warnings += [report.message] if report.warning else []
                    continue
            except SakugaError as error:
                problem = error.message
            each.record.problem = to_json(problem)
            if problem:
                problems.append(Message("{} of '{}': {}", Message(label), name, problem))
        done |= rebaked
        if not rebaked:
            break
    auto_update.post_notices(kinds.results(scene))
    text = (
        Message("Updated {}", counted(len(done), "result"))
        if done or problems
        else Message("All is up to date")
    )
    return Report(text).with_warnings(*[*problems, *warnings][:1])


def accept(scene: Scene) -> Job:
    """Stop listing the results that Update All cannot bake again, until an input changes again."""
    keys = []
    for each in kinds.results(scene, thorough=True):
        with suppress(SakugaError):  # A result with bad settings stays listed.
            if (yield from each.stale_reason(thorough=True)) not in (None, OUT_OF_DATE):
                keys.append((each, (yield from each.input_key(thorough=True))))
    linked = []
    for each, key in keys:
        if (block := each.record.id_data).is_editable:
            each.record.inputs, each.record.problem = key.text, ""
        else:
            linked.append(Message("'{}' is linked: accept it in its own file", block.name))
    auto_update.post_notices(kinds.results(scene))
    accepted = counted(len(keys) - len(linked), "result")
    return Report("Accepted {}", accepted).with_warnings(*linked[:1])
