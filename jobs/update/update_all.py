"""Update All: bakes again what is out of date."""

from contextlib import suppress

from bpy.types import Scene

from ...errors import SakugaError
from ..results.base import OUT_OF_DATE
from ..runner import Job, Report, counted
from . import auto_update, kinds

MOST_ROUNDS = 3
"""A result may depend on a later one: a hand reaches for a prop, and a crowd carries hulls."""


def update(scene: Scene) -> Job:
    """A result that is kept, or cannot be made, is named and stops no other."""
    done: set[tuple[str, str]] = set()
    warnings: list[str] = []
    for _ in range(MOST_ROUNDS):
        rebaked, problems = set(), []
        for each in kinds.results(scene, thorough=True):
            # By name, since hulls and cut tones are replaced by new objects.
            label, name = each.label, each.owner.name
            try:
                problem = yield from each.stale_reason(thorough=True)
                if problem == OUT_OF_DATE:
                    report = yield from each.rebake()
                    rebaked.add((label, name))
                    warnings += [report.text] if report.warning else []
                    continue
            except SakugaError as error:
                problem = str(error)
            each.record.problem = problem
            problems += [f"{label} of '{name}': {problem}"] if problem else []
        done |= rebaked
        if not rebaked:
            break
    auto_update.post_notices(kinds.results(scene))
    text = f"Updated {counted(len(done), 'result')}" if done or problems else "All is up to date"
    return Report("; ".join([text, *[*problems, *warnings][:1]]), bool(problems or warnings))


def accept(scene: Scene) -> Job:
    """Stop listing the results that Update All cannot bake again, until an input changes again."""
    keys = []
    for each in kinds.results(scene, thorough=True):
        with suppress(SakugaError):  # A result with bad settings stays listed.
            if (yield from each.stale_reason(thorough=True)) not in ("", OUT_OF_DATE):
                keys.append((each, (yield from each.input_key(thorough=True))))
    linked = [each for each, _ in keys if not each.record.id_data.is_editable]
    keys = [(each, key) for each, key in keys if each not in linked]
    for each, key in keys:
        each.record.inputs, each.record.problem = key.text, ""
    auto_update.post_notices(kinds.results(scene))
    text = f"Accepted {counted(len(keys), 'result')}"
    if linked:
        name = linked[0].record.id_data.name
        return Report(f"{text}; '{name}' is linked: accept it in its own file", warning=True)
    return Report(text)
