"""Exports a character and its clips as one web page, or as JSON and a binary file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import radians
from pathlib import Path

import numpy as np
from bpy.types import Object, Scene, ViewLayer

from ...bridge.animation import pose
from ...bridge.data import timeline
from ...errors import check_size
from ...messages import Message, counted, joined_clauses, quoted
from ...solvers.math.arrays import Floats, turned
from ...solvers.progress import Progress, Task
from ...solvers.rig import names
from ...solvers.web import serialize
from ...solvers.web.model import ExportedClip, Morph, SampledClip
from ...solvers.web.skinning import Skin
from ..core import files
from ..core.runner import Job, Report
from . import clips, cloth, morphs, outline, page, rest_character, tones
from .outline import OutlineOptions
from .sample_clips import ClipSampler
from .unsupported import Loss

MAX_MATRICES = 2_000_000
"""Joints times frames, over all clips: 96 MB."""
THREE_QUARTERS = radians(25)
"""The angle from the character's front at which the page's camera starts."""
_GENERIC = {"armature", "rig", "metarig", "skeleton", "root", "human", "character", "アーマチュア"}


@dataclass(frozen=True)
class WebOptions:
    """The operator's arguments."""

    filepath: str
    format: str
    clip_options: clips.ClipOptions
    title: str
    sway: bool
    outline: OutlineOptions
    texture_size: int


def export(scene: Scene, view_layer: ViewLayer, rig: Object, options: WebOptions) -> Job:
    path = files.checked(with_suffix(options.filepath, options.format), _suffix(options.format))
    pose.check_posable(rig)
    playlist = clips.choose(scene, rig, options.clip_options)
    actions = [clip.action for clip in playlist.clips if clip.action]
    body = rest_character.read(scene, view_layer, rig, actions, options.texture_size)
    joints = {joint for piece in body.pieces for joint in piece.joints}
    size = len(joints) * sum(len(clip.frame_range) for clip in playlist.clips)
    check_size(quoted(rig.name), size, MAX_MATRICES, "matrices", "export fewer clips")
    yield Progress(Message("Reading meshes"), 1, 1)

    with_cloth, lost_cloth = cloth.by_clip(rig, body, playlist.clips)
    sampler = ClipSampler(scene, rig, body, actions, options.sway)
    sampled_clips = yield from _sample_all(list(map(sampler.act, playlist.clips, with_cloth)))
    skin = Skin.of(body.pieces, sampled_clips)
    targets, lost_shapes = morphs.read(scene, rig, body, sampled_clips)
    exported_clips = [
        _exported_clip(clip, skin.matrices(sampled, body.world), sampled, targets)
        for clip, sampled in zip(playlist.clips, sampled_clips, strict=True)
    ]
    front = turned(sampled_clips[playlist.idle or 0].world[0], pose.skeleton(rig).forward)
    exported = serialize.ExportedScene(
        options.title or _title(rig, path),
        playlist.clips[0].frame_range.fps * timeline.speed(scene),
        skin,
        targets,
        tones.of(scene, body),
        exported_clips,
        playlist.idle,
        playlist.one_shot,
        tones.yaw(front) + THREE_QUARTERS,
        outline.of(scene, body.parts, options.outline),
    )
    written = page.FORMATS[options.format](path, *serialize.lay_out(exported))
    files.write(written)
    megabytes = sum(map(len, written.values())) / 1e6
    text = Message(
        "Wrote {} to {} ({} MB)", counted(len(exported_clips), "clip"), path, f"{megabytes:.1f}"
    )
    losses = body.losses + lost_cloth + lost_shapes
    return Report("{}, without {}", text, _listed(losses), warning=True) if losses else Report(text)


def _title(rig: Object, path: Path) -> str:
    """The rig's name or, if that is a generic one such as "Armature", the file's."""
    words = [word for word in names.words(rig.name) if not word.isdecimal()]
    return path.stem if words and set(words) <= _GENERIC else rig.name


def _suffix(kind: str) -> str:
    return f".{kind.lower()}"


def with_suffix(filepath: str, kind: str) -> str:
    """The path, with one format's suffix in place of another's."""
    old = Path(filepath).suffix
    if old[1:].upper() in page.FORMATS:
        return filepath.removesuffix(old) + _suffix(kind)
    return filepath


def _sample_all(tasks: Sequence[Task[SampledClip]]) -> Task[list[SampledClip]]:
    """Run the tasks in turn, with one count of progress for them all."""
    sampled_clips = []
    for number, task in enumerate(tasks):
        try:
            while True:
                yield Progress(Message("Playing clips"), number, len(tasks))
                next(task)
        except StopIteration as end:
            sampled_clips.append(end.value)
    return sampled_clips


def _exported_clip(
    clip: clips.ClipSelection, matrices: Floats, sampled: SampledClip, targets: Sequence[Morph]
) -> ExportedClip:
    values = [sampled.shape_keys[each.piece, each.name] for each in targets]
    weights = np.reshape(values, (len(targets), len(matrices))).T
    exported = ExportedClip(
        clip.name,
        clip.frame_range.start,
        clip.loops,
        matrices,
        sampled.cloth,
        weights,
        sampled.appearance,
    )
    tracks = matrices, weights, *sampled.appearance.tracks
    is_still = all((each == each[0]).all() for each in tracks)
    if clip.action is None and not sampled.cloth and is_still:
        first = sampled.appearance.on_first_frame()
        return ExportedClip(
            "Pose", exported.start, exported.loops, matrices[:1], {}, weights[:1], first
        )
    return exported


def _listed(losses: Iterable[Loss]) -> Message:
    owners: dict[Message, list[str]] = {}
    for what, name in dict.fromkeys(losses):
        owners.setdefault(what, []).append(name)
    return joined_clauses(
        Message("{} ('{}' and {} more)", what, first, len(others))
        if others
        else Message("{} ('{}')", what, first)
        for what, (first, *others) in owners.items()
    )
