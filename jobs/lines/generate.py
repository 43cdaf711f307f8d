"""Lines as editable meshes, for one frame or a range."""

from collections.abc import Mapping, Sequence

import numpy as np
from bpy.types import ViewLayer

from ...bridge.data import buffers, timeline
from ...messages import Message, counted, quoted
from ...properties.lines import LineSetSettings
from ...solvers.frames import FrameRange
from ...solvers.progress import Task
from ..core import frame_ranges
from ..core.runner import Job
from ..results.bake_args import BakeArgs
from ..results.input_key import InputKey
from . import line_objects, output, sample, sets
from .drawing_pool import DrawingPool
from .sets import LineSetPlan


def generate(
    view_layer: ViewLayer,
    line_sets: Sequence[LineSetPlan],
    frame_range: FrameRange | None,
    still: int,
) -> Job:
    """Draw the frames of the range or, with no range, the frame `still`."""
    scene = line_sets[0].scene
    frames = frame_range.keyed.tolist() if frame_range else [still]

    with DrawingPool() as pool:
        yield from sample.sample_line_sets(
            view_layer, line_sets, frames, lambda _: lambda _, found: pool.add(found)
        )
        pages = pool.pages()

    names, kept = [], []
    for line_set, by_frame in zip(line_sets, pages, strict=True):
        drawn, signatures = zip(*by_frame, strict=True)
        key = key_of(line_set, frames, dict(zip(frames, signatures, strict=True)))
        with output.redrawing(line_set, "GENERATED", key) as line_output:
            holder, stored = line_output.holder, LineSetSettings.stored(line_output.holder)
            if frame_range:
                stored.tree = line_objects.flip_book(
                    scene, holder.name, drawn, frame_range, line_output.inks
                )
                line_objects.play(scene, holder, stored.tree, line_output.inks)
                BakeArgs.of(frame_range, frame_ranges.rendered(scene)).write(stored)
            else:
                line_objects.show_still(scene, holder, drawn[0], frames[0], line_output.inks)
            stored.frames = frames[0], frames[-1], frame_range.step if frame_range else 1
        names.append(holder.name)
        kept += line_output.kept
    sets.find_faces(line_sets)
    drew = quoted(names[0]) if len(names) == 1 else counted(len(names), "line set")
    return output.drawing_report(Message("Drew {}", drew), kept, line_sets)


def input_key(
    view_layer: ViewLayer,
    line_set: LineSetPlan,
    frame_range: FrameRange | None,
    still: int,
    thorough: bool,
) -> Task[InputKey]:
    """The key of a line set, with all drawings if `thorough`, else the first and the current."""
    if not line_set.meshes:
        return InputKey(settings="empty")
    frames = read = frame_range.keyed.tolist() if frame_range else [still]
    if not thorough:
        shown = (frame for frame in frames if frame <= line_set.scene.frame_current)
        read = sorted({frames[0], max(shown, default=frames[0])})
    signatures = yield from sample.sample_line_sets(
        view_layer, [line_set], read, lambda _: lambda _, one: one[0].signature()
    )
    return key_of(line_set, frames, dict(zip(read, signatures, strict=True)))


def key_of(
    line_set: LineSetPlan, frames: list[int], signatures: Mapping[int, Sequence[float]]
) -> InputKey:
    speed = timeline.speed(line_set.scene)  # At which the pages of a flip book turn.
    key = InputKey(settings=line_set.fingerprint(), frames=buffers.fingerprint([frames, speed]))
    key |= {str(frame): np.round(signature, 2).tolist() for frame, signature in signatures.items()}
    return key
