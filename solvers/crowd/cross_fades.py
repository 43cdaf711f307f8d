"""Plays the clips of the agents' states over their gait, and fades from each to the next."""

from collections.abc import Sequence

import numpy as np

from ..math.arrays import Bools, Floats, smoothstep
from .pose_clips import Playing, PoseClip
from .states.chart import GAIT, Changes, fade_of

_SLIP = 0.05
"""How much of a stride a foot may slide, for its agent to get into step."""
_ENTRIES = 4
"""The places at which a loop may be entered. With more, fewer agents could share a pose."""


def toward_step(phase: Floats, stepped: Floats) -> Floats:
    """What to add to the phases of a column that has just `stepped`, to bring it into step."""
    angle = 2 * np.pi * phase
    common = np.arctan2((stepped * np.sin(angle)).sum(), (stepped * np.cos(angle)).sum())
    behind = (common / (2 * np.pi) - phase + 0.5) % 1 - 0.5
    return np.clip(behind, -_SLIP * stepped, _SLIP * stepped)


def with_clips(
    gait: Playing,
    clips: Sequence[PoseClip],
    changes: Changes,
    tempo: Floats,
    covered: Floats,
    is_moving: Bools | None,
    fps: float,
    in_step: bool,
) -> Playing:
    """The gait (frames, agents) with the clips that `changes` begin.

    `covered` is the ground covered on each frame, at the clips' size. If `is_moving` is given, a
    loop on the spot gives way to the gait while its agent moves, and one that strides while it
    stands.
    """
    # Each table ends with an entry for `GAIT`.
    loops = np.array([clip.kind != "once" for clip in clips] + [False])
    per_length = np.array([clip.stride and 1 / clip.stride for clip in clips] + [0], np.float32)
    per_frame = np.array(
        [0 if clip.stride else 1 / clip.seconds / fps for clip in clips] + [0], np.float32
    )

    unfit = np.where(loops, per_length == 0, -1).astype(np.int8)
    """1 for a clip that gives way while its agent moves, and 0 while it stands."""
    fades = np.array(
        [fade_of(clip.seconds if clip.kind == "once" else np.inf) for clip in clips]
        + [fade_of(np.inf)]
    )

    shape = (2, *gait.phase.shape)
    all_clips, all_parts = np.empty(shape, np.int16), np.empty(shape, np.float32)
    weight = np.empty(shape[1:], np.float32)
    # The first row is for the present clip, and the second for the former.
    clip, part = np.full((2, len(tempo)), GAIT, np.int16), np.zeros((2, len(tempo)), np.float32)
    wanted, (faded, fading) = clip[0].copy(), np.ones((2, len(tempo)), np.float32)
    by_time, by_length, is_loop = np.zeros((3, *part.shape), np.float32)
    ends = changes.seconds.searchsorted(np.arange(len(weight)) / fps + 1e-6, "right").tolist()
    for frame, due in enumerate(map(slice, [0, *ends], ends)):
        part += by_time
        stepped = by_length * covered[frame]
        part += stepped + (toward_step(part[0], stepped) if in_step else 0)
        part -= np.floor(part) * is_loop
        faded += fading

        agents = changes.agent[due]
        wanted[agents] = changes.clip[due]
        shown = wanted
        if is_moving is not None:
            shown = np.where(unfit.take(wanted) == is_moving[frame], np.int16(GAIT), wanted)
        is_new = shown != clip[0]
        is_new[agents] |= ~loops[shown[agents]] & (shown[agents] != GAIT)
        new = np.flatnonzero(is_new)

        # A fade that is cut short goes on from the clip that showed most.
        most = (faded[new] < 0.5) & ((clip[1, new] != GAIT) | (shown[new] != GAIT))
        clip[1, new], part[1, new] = clip[most.astype(int), new], part[most.astype(int), new]
        clip[0, new], faded[new] = shown[new], frame == 0
        both = clip[:, new]
        is_loop[:, new], by_length[:, new] = loops[both], per_length[both]
        by_time[:, new] = per_frame[both] * np.where(loops[both], tempo[new], np.float32(1))
        fading[new] = 1 / (fps * fades[both].min(0))
        entry = gait.phase[0, new] * loops[shown[new]]
        part[0, new] = np.floor(entry * _ENTRIES) / _ENTRIES if frame else entry
        all_clips[:, frame], all_parts[:, frame], weight[frame] = clip, part, faded
    np.minimum(all_parts, 1, out=all_parts)
    return gait._replace(
        clip=all_clips[0],
        part=all_parts[0],
        former=all_clips[1],
        former_part=all_parts[1],
        weight=smoothstep(0, 1, weight),
    )
