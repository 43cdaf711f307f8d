"""Keeps live lines in step with their settings, and tells when others are out of date."""

import bpy
from bpy.types import Object, Scene

from ... import properties
from ...bridge import objects
from ..runner import OUT_OF_DATE, Job, Report
from . import generate, hull, live, sets


def update(scene: Scene, holder: Object) -> Job:
    """The report is the set's problem, if it has one."""
    line_set, stored = sets.of(scene, holder), properties.of(holder).lines
    if stored.method == "LIVE":
        if stored.inputs != live.inputs(line_set):
            objects.check_local(holder)
            live.build(line_set)
        return Report("")
    if stored.method == "HULL":
        current = stored.inputs == hull.inputs(line_set)
    else:
        current = yield from generate.is_current(bpy.context.view_layer, line_set, holder)
    return Report("" if current else OUT_OF_DATE)
