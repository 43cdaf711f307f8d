"""Runs an operator, and says which promises it broke."""

import re

import snapshots
from sturdiness import studio

_SENTENCE = re.compile(r"(Error: |Operator \S+\.poll\(\) )(?!failed)[^\n]{10,400}\n?")


class Trial:
    """`refusal` is the operator's message, if it did not run."""

    def __init__(self, operator, *how, **given):
        is_greyed = not getattr(studio.sakuga, operator).poll()
        self.before, self.refusal = {} if is_greyed else snapshots.take(), ""
        idle = _idle()
        try:
            ended = studio.run(operator, *how, **given)
        except RuntimeError as error:
            ended, self.refusal = None, str(error)
        self.after = {} if is_greyed else snapshots.take()
        if self.refusal:
            self.faults = snapshots.changes(self.before, self.after)[:5]
            if not _SENTENCE.fullmatch(self.refusal):
                self.faults.insert(0, f"no sentence: {self.refusal}")
        else:
            self.faults = [f"ended {ended}"] * (ended != {"FINISHED"})
            self.faults += [
                f"{key} is left over" for key in _idle() - idle if key not in self.before
            ]
            self.faults += _wrong_changes(self.before, self.after)[:5]


def _idle():
    return {snapshots.key_of(block) for block in snapshots.blocks() if not block.users}


def _wrong_changes(before, after):
    """What even an operator that works must not do."""
    new = {key: values for key, values in after.items() if values != before.get(key)}
    old = {key: before[key] for key in new.keys() & before.keys()}
    nans = snapshots.not_numbers(new) - snapshots.not_numbers(old)
    found = [f"{key}{path} is not a number" for key, path in sorted(nans)]
    for key, values in before.items():
        is_linked, is_newer = key[2], values.get(".sakuga.version", 0) > studio.FORMAT
        if key[0] == "SCENE" and after[key][".frame_current"] != values[".frame_current"]:
            found.append("the frame has moved")
        if is_newer or (is_linked and key in after):
            own = (_part(each, key, "" if is_linked else ".sakuga") for each in (before, after))
            found += [f"not its to change: {each}" for each in snapshots.changes(*own)]
    return found


def _part(snapshot, key, prefix):
    if key not in snapshot:
        return {}
    return {key: {path: each for path, each in snapshot[key].items() if path.startswith(prefix)}}
