"""Lines as editable meshes, for one frame or a range."""

from collections.abc import Mapping, Sequence

import numpy as np
from bpy.types import ViewLayer

from ... import properties
from ...bridge import buffers, drawings, timeline
from ...solvers.progress import Task
from ...solvers.timing import Shot
from ...solvers.toon.view import View
from .. import shots
from ..results.bake_args import BakeArgs
from ..results.input_key import InputKey
from ..runner import Job, counted
from . import results, studio
from .sets import LineSet
from .studio import Sitting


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
        key = key_of(line_set, frames, dict(zip(frames, gists, strict=True)))
        with results.redrawing(line_set, "GENERATED", key) as sheet:
            holder, stored = sheet.holder, properties.stored(sheet.holder).lines
            if shot:
                stored.tree = drawings.flip_book(scene, holder.name, drawn, shot, sheet.inks)
                drawings.play(scene, holder, stored.tree, sheet.inks)
                BakeArgs.of(shot, shots.rendered(scene)).write(stored)
            else:
                drawings.show_still(scene, holder, drawn[0], frames[0], sheet.inks)
            stored.frames = frames[0], frames[-1], shot.step if shot else 1
        names.append(holder.name)
        kept += sheet.kept
    drew = f"'{names[0]}'" if len(names) == 1 else counted(len(names), "line set")
    return results.drew(f"Drew {drew}", kept, line_sets)


def input_key(
    view_layer: ViewLayer, line_set: LineSet, shot: Shot | None, still: int, thorough: bool
) -> Task[InputKey]:
    """With the signature of every drawing, or only of the first and of that at the playhead."""
    if not line_set.meshes:
        return InputKey(settings="empty")
    frames = read = shot.keyed.tolist() if shot else [still]
    if not thorough:
        shown = (frame for frame in frames if frame <= line_set.scene.frame_current)
        read = sorted({frames[0], max(shown, default=frames[0])})
    gists = yield from studio.sit(
        view_layer, [line_set], read, lambda _: lambda _, one: one[0].gist()
    )
    return key_of(line_set, frames, dict(zip(read, gists, strict=True)))


def key_of(line_set: LineSet, frames: list[int], gists: Mapping[int, Sequence[float]]) -> InputKey:
    speed = timeline.speed(line_set.scene)  # At which the pages of a flip book turn.
    key = InputKey(settings=line_set.fingerprint(), frames=buffers.fingerprint([frames, speed]))
    key |= {str(frame): np.round(gist, 2).tolist() for frame, gist in gists.items()}
    return key
