"""Lines as editable meshes, for one frame or a range."""

from collections.abc import Mapping, Sequence

import numpy as np
from bpy.types import ViewLayer

from ...bridge.data import buffers, timeline
from ...messages import Message, counted, quoted
from ...properties.lines import LineSetSettings
from ...solvers.frames import FrameRange
from ...solvers.lines.view import View
from ...solvers.progress import Task
from ..core import frame_ranges
from ..core.runner import Job
from ..results.bake_args import BakeArgs
from ..results.input_key import InputKey
from . import line_objects, output, sample
from .sample import LineFrame
from .sets import LineSetPlan


def generate(
    view_layer: ViewLayer,
    line_sets: Sequence[LineSetPlan],
    frame_range: FrameRange | None,
    still: int,
) -> Job:
    """On the shot's frames, or else on the frame of the `still`."""
    scene = line_sets[0].scene
    frames = frame_range.keyed.tolist() if frame_range else [still]

    def draw(
        view: View, sittings: list[LineFrame]
    ) -> list[tuple[line_objects.Drawing, list[float]]]:
        return [(each.ribbons().mesh(view), each.gist()) for each in sittings]

    pages = yield from sample.sit(view_layer, line_sets, frames, lambda _: draw)

    names, kept = [], []
    for line_set, book in zip(line_sets, zip(*pages, strict=True), strict=True):
        drawn, gists = zip(*book, strict=True)
        key = key_of(line_set, frames, dict(zip(frames, gists, strict=True)))
        with output.redrawing(line_set, "GENERATED", key) as sheet:
            holder, stored = sheet.holder, LineSetSettings.stored(sheet.holder)
            if frame_range:
                stored.tree = line_objects.flip_book(
                    scene, holder.name, drawn, frame_range, sheet.inks
                )
                line_objects.play(scene, holder, stored.tree, sheet.inks)
                BakeArgs.of(frame_range, frame_ranges.rendered(scene)).write(stored)
            else:
                line_objects.show_still(scene, holder, drawn[0], frames[0], sheet.inks)
            stored.frames = frames[0], frames[-1], frame_range.step if frame_range else 1
        names.append(holder.name)
        kept += sheet.kept
    drew = quoted(names[0]) if len(names) == 1 else counted(len(names), "line set")
    return output.drew(Message("Drew {}", drew), kept, line_sets)


def input_key(
    view_layer: ViewLayer,
    line_set: LineSetPlan,
    frame_range: FrameRange | None,
    still: int,
    thorough: bool,
) -> Task[InputKey]:
    """With the signature of every drawing, or only of the first and of that at the playhead."""
    if not line_set.meshes:
        return InputKey(settings="empty")
    frames = read = frame_range.keyed.tolist() if frame_range else [still]
    if not thorough:
        shown = (frame for frame in frames if frame <= line_set.scene.frame_current)
        read = sorted({frames[0], max(shown, default=frames[0])})
    gists = yield from sample.sit(
        view_layer, [line_set], read, lambda _: lambda _, one: one[0].gist()
    )
    return key_of(line_set, frames, dict(zip(read, gists, strict=True)))


def key_of(
    line_set: LineSetPlan, frames: list[int], gists: Mapping[int, Sequence[float]]
) -> InputKey:
    speed = timeline.speed(line_set.scene)  # At which the pages of a flip book turn.
    key = InputKey(settings=line_set.fingerprint(), frames=buffers.fingerprint([frames, speed]))
    key |= {str(frame): np.round(gist, 2).tolist() for frame, gist in gists.items()}
    return key
