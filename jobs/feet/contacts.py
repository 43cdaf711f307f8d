"""The list of contacts on a rig. Once the user has changed it, foot lock keeps to it."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object

from ... import properties
from ...bridge import buffers, objects
from ...errors import SakugaError
from ...properties.common import add_item, remove_item
from ...properties.feet import POINTS
from ...solvers.arrays import Bools, Floats
from ...solvers.motion import tracks
from ...solvers.timing import Shot
from ..results.action_result import ActionResult
from ..results.bake_args import BakeArgs
from ..runner import Report

JOB = "foot_lock"


def corrected(rig: Object, clip: Action | None, shot: Shot) -> Bools | None:
    """(frames, legs, 2), if the user has changed the list that belongs to this clip."""
    feet = properties.of(rig).feet
    if not _are_for(feet, clip) or feet.found in ("", _fingerprint(feet)):
        return None
    flags = np.zeros((len(shot), len(POINTS)), bool)
    for point, start, end in _rows(feet):
        _check_order(rig, start, end)
        flags[:, point] |= (shot.all >= start) & (shot.all <= end)
    return flags.reshape(-1, 2, 2)


def store(rig: Object, clip: Action | None, shot: Shot, flags: Bools) -> None:
    feet = _emptied(rig, clip)
    found = [
        (shot.start + span.start, shot.start + span.stop - 1, point)
        for point, column in zip(POINTS, flags.reshape(len(flags), -1).T, strict=True)
        for span in tracks.spans(column)
    ]
    for number, (start, end, point) in enumerate(sorted(found), len(feet.contacts)):
        contact = feet.contacts.add()
        contact.name, contact.point, contact.start, contact.end = str(number), point, start, end
    feet.found = _fingerprint(feet)


def mark(rig: Object, shot: Shot, points: Floats, leg_length: float) -> None:
    """Note where each contact is, for the viewport."""
    for contact in properties.of(rig).feet.contacts:
        if shot.start <= contact.end and contact.start <= shot.end:
            frame = max(contact.start - shot.start, 0)
            place = points[frame].reshape(-1, 3)[POINTS.index(contact.point)]
            contact.mark = (*place, 0.04 * leg_length)


def add(rig: Object, point: str, start: int, end: int) -> Report:
    clip, feet = ActionResult(rig, JOB).source, properties.of(rig).feet
    _check_order(rig, start, end)
    if not (_are_for(feet, clip) and feet.found):
        feet.found = _fingerprint(_emptied(rig, clip))
    contact = add_item(feet.contacts, "Contact")
    contact.point, contact.start, contact.end = point, start, end
    feet.active_contact = len(feet.contacts) - 1
    return Report(f"Added a contact from frame {start} to {end}")


def remove(rig: Object, index: int) -> Report:
    objects.check_editable(rig)
    feet = properties.of(rig).feet
    if not 0 <= index < len(feet.contacts):
        raise SakugaError(f"'{rig.name}' has no such contact: choose one in the Foot Lock panel")
    remove_item(feet.contacts, index)
    feet.active_contact = min(index, len(feet.contacts) - 1)
    return Report("Removed the contact")


def _check_order(rig: Object, start: int, end: int) -> None:
    if end < start:
        raise SakugaError(
            f"A contact of '{rig.name}' ends ({end}) before it starts ({start}): swap them"
        )


def _emptied(rig: Object, clip: Action | None) -> Any:
    feet = properties.stamp(rig).feet
    for index in reversed(range(len(feet.contacts))):
        remove_item(feet.contacts, index)
    feet.clip, feet.active_contact = _name(clip), 0
    return feet


def _are_for(feet: Any, clip: Action | None) -> bool:
    """A result knows the name that the contacts have for its clip, which may have another now."""
    records = map(properties.stored, bpy.data.actions)
    planted = (each for each in records if (each.job, each.source) == (JOB, clip))
    return feet.clip in (
        _name(clip),
        *(BakeArgs.read(each).arguments.get("clip") for each in planted),
    )


def _name(clip: Action | None) -> str:
    """A name and not a pointer, which would keep a replaced result in the file."""
    return clip.name if clip else ""


def _rows(feet: Any) -> list[tuple[int, int, int]]:
    return [
        (POINTS.index(each.point), each.start, each.end) for each in feet.contacts if each.enabled
    ]


def _fingerprint(feet: Any) -> str:
    return buffers.fingerprint([np.array(_rows(feet))])
