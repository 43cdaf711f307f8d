"""Lines as editable meshes, for one frame or a range."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bpy.types import Object, ViewLayer

from ... import properties
from ...bridge import drawings, timeline
from ...solvers.progress import Task
from ...solvers.timing import Shot
from ...solvers.toon.view import View
from .. import shots
from ..runner import Job, counted
from ..upkeep.orders import Order
from . import results, studio
from .sets import LineSet
from .studio import Sitting

_GISTS = "sakuga_gists"


def generate(
    view_layer: ViewLayer, line_sets: Sequence[LineSet], shot: Shot | None, still: int
) -> Job:
    """On the shot's frames, or else on the frame of the `still`."""
    scene = line_sets[0].scene
    frames = shot.keyed.tolist() if shot else [still]

    def draw(view: View, sittings: list[Sitting]) -> list[tuple[drawings.Drawing, list[float]]]:
        return [(each.ribbons().mesh(view), each.gist()) for each in sittings]

    pages = yield from studio.sit(view_layer, line_sets, frames, lambda _: draw)

    names, kept = [], []
    for line_set, book in zip(line_sets, zip(*pages, strict=True), strict=True):
        drawn, gists = zip(*book, strict=True)
        with results.redrawing(line_set, "GENERATED", _inputs(line_set)) as sheet:
            holder, stored = sheet.holder, properties.stored(sheet.holder).lines
            if shot:
                stored.tree = drawings.flip_book(scene, holder.name, drawn, shot, sheet.inks)
                drawings.play(scene, holder, stored.tree, sheet.inks)
                Order.of(shot, shots.rendered(scene)).write(stored)
            else:
                drawings.show_still(holder, drawn[0], sheet.inks)
            stored.frames = frames[0], frames[-1], shot.step if shot else 1
            holder[_GISTS] = np.ravel(gists).tolist()
        names.append(holder.name)
        kept += sheet.kept
    drew = f"'{names[0]}'" if len(names) == 1 else counted(len(names), "line set")
    return results.drew(f"Drew {drew}", kept, line_sets)


def _inputs(line_set: LineSet) -> str:
    """The pages of a flip book turn at the speed that the scene's time had."""
    speed = timeline.speed(line_set.scene)
    return line_set.fingerprint(*[speed] * (speed != 1))


def is_current(
    view_layer: ViewLayer, line_set: LineSet, holder: Object, shot: Shot | None, every_page: bool
) -> Task[bool]:
    """Whether the settings and the view are as drawn: at least at the playhead and at the start."""
    stored: Any = properties.stored(holder).lines
    first, last, step = stored.frames
    if shot and (shot.start, shot.keyed[-1], shot.step) != (first, last, step):
        return False
    if not line_set.meshes or stored.inputs != _inputs(line_set):
        return False
    playhead = (min(max(line_set.scene.frame_current, first), last) - first) // step
    pages = sorted(range((last - first) // step + 1) if every_page else {0, playhead})
    frames = [first + page * step for page in pages]
    now = yield from studio.sit(
        view_layer, [line_set], frames, lambda _: lambda _, one: one[0].gist()
    )
    then = np.array(holder[_GISTS]).reshape(-1, len(now[0]))[pages]
    return bool(np.abs(then - now).max() < 0.5)
