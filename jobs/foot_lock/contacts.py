"""Stores a rig's foot contacts for each action. A list that the user has corrected is kept."""

import json
from typing import Any

import numpy as np
from bpy.types import Action, Object

from ...bridge.data import buffers, objects
from ...errors import SakugaError
from ...properties.common import add_item, remove_item
from ...properties.foot_lock import POINTS, FootLockSettings
from ...solvers.frames import FrameRange
from ...solvers.math import filters
from ...solvers.math.arrays import Bools, Floats
from ..core.runner import Report
from ..results.action_result import ActionResult

JOB = "foot_lock"

Row = tuple[str, int, int, bool]
"""A contact's point, start and end, and whether it is enabled."""
_NEVER_FOUND = "corrected"
"""Matches no list's hash, so that the list counts as corrected."""


def corrected(rig: Object, clip: Action | None, frame_range: FrameRange) -> Bools | None:
    """The user's contacts (frames, legs, heel and toe) for the clip, or None if not corrected."""
    rows = _corrections(FootLockSettings.of(rig), clip)
    if rows is None:
        return None
    flags = np.zeros((len(frame_range), len(POINTS)), bool)
    for point, start, end, _ in (row for row in rows if row[3]):
        _check_order(rig, start, end)
        flags[:, POINTS.index(point)] |= (frame_range.all >= start) & (frame_range.all <= end)
    return flags.reshape(-1, 2, 2)


def store(rig: Object, clip: Action | None, frame_range: FrameRange, flags: Bools) -> None:
    """Store detected contacts (frames, legs, 2) for the clip, in place of any corrections."""
    found = [
        (frame_range.start + span.start, frame_range.start + span.stop - 1, point)
        for point, column in zip(POINTS, flags.reshape(len(flags), -1).T, strict=True)
        for span in filters.spans(column)
    ]
    feet = _listed(rig, clip, [(point, start, end, True) for start, end, point in sorted(found)])
    feet.found = _fingerprint(feet)


def show(rig: Object, clip: Action | None) -> None:
    """Switch the panel's list to that clip, with its corrections if it has any."""
    feet = FootLockSettings.of(rig)
    if not (_is_for(feet, clip) and feet.found):
        rows = _corrections(feet, clip)
        _listed(rig, clip, rows or [])
        feet.found = _fingerprint(feet) if rows is None else _NEVER_FOUND


def mark(rig: Object, frame_range: FrameRange, points: Floats, leg_length: float) -> None:
    """Store each contact's position and size, for the viewport's guides."""
    for contact in FootLockSettings.of(rig).contacts:
        if frame_range.start <= contact.end and contact.start <= frame_range.end:
            frame = max(contact.start - frame_range.start, 0)
            place = points[frame].reshape(-1, 3)[POINTS.index(contact.point)]
            contact.mark = (*place, 0.04 * leg_length)


def add(rig: Object, point: str, start: int, end: int) -> Report:
    clip, feet = ActionResult(rig, JOB).source, FootLockSettings.of(rig)
    _check_order(rig, start, end)
    show(rig, clip)
    contact = add_item(feet.contacts, "Contact")
    contact.point, contact.start, contact.end = point, start, end
    feet.active_contact = len(feet.contacts) - 1
    return Report("Added a contact from frame {} to {}", start, end)


def remove(rig: Object, index: int) -> Report:
    objects.check_editable(rig)
    feet = FootLockSettings.of(rig)
    if not 0 <= index < len(feet.contacts):
        raise SakugaError("'{}' has no such contact: choose one in the Foot Lock panel", rig.name)
    remove_item(feet.contacts, index)
    feet.active_contact = min(index, len(feet.contacts) - 1)
    return Report("Removed the contact")


def _check_order(rig: Object, start: int, end: int) -> None:
    if end < start:
        raise SakugaError(
            "A contact of '{}' ends ({}) before it starts ({}): swap them", rig.name, end, start
        )


def _corrections(feet: Any, clip: Action | None) -> list[Row] | None:
    if _is_for(feet, clip):
        return _rows(feet) if _is_corrected(feet) else None
    kept = (each for each in feet.other_lists if each.enabled and _is_for(each, clip))
    return next((json.loads(each.rows) for each in kept), None)


def _listed(rig: Object, clip: Action | None, rows: list[Row]) -> Any:
    """Fill the panel's list for the clip. Corrections that it held for another are kept."""
    feet = FootLockSettings.stamp(rig)
    if _is_corrected(feet):
        kept = add_item(feet.other_lists, "List")
        kept.action, kept.clip, kept.rows = feet.action, feet.clip, json.dumps(_rows(feet))
    for index, kept in reversed(list(enumerate(feet.other_lists))):
        if _is_for(kept, clip) or (kept.clip and not kept.action):
            remove_item(feet.other_lists, index)
    for index in reversed(range(len(feet.contacts))):
        remove_item(feet.contacts, index)
    for number, row in enumerate(rows, len(feet.contacts)):
        contact = feet.contacts.add()
        contact.name = str(number)
        contact.point, contact.start, contact.end, contact.enabled = row
    feet.action, feet.clip, feet.active_contact = clip, clip.name if clip else "", 0
    return feet


def _is_for(contacts: Any, clip: Action | None) -> bool:
    return bool(contacts.action == clip if clip else not contacts.clip)


def _is_corrected(feet: Any) -> bool:
    return feet.found not in ("", _fingerprint(feet))


def _rows(feet: Any) -> list[Row]:
    return [(each.point, each.start, each.end, each.enabled) for each in feet.contacts]


def _fingerprint(feet: Any) -> str:
    rows = [(POINTS.index(point), start, end) for point, start, end, is_on in _rows(feet) if is_on]
    return buffers.fingerprint([np.array(rows)])
