"""Reads .vmd and .vrma files, which key a body's roles and need no importer."""

from dataclasses import replace
from math import ceil
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...errors import SakugaError, check_size
from ...messages import Message, quoted
from ...solvers.math.arrays import Floats
from ...solvers.mmd import playback, vmd
from ...solvers.progress import Progress, Task
from ...solvers.retarget.role_motion import RoleMotion
from ...solvers.vrm import animation

FIRST_FRAME = 1
"""Where a file's time zero goes, as with MMD Tools."""
MAX_FRAMES = 60_000
MAX_WEIGHTS = 20_000_000
"""Morphs times frames."""
_FRAMES_AT_ONCE = 1000


class Samples(NamedTuple):
    """As the fields of a `SourceClip`."""

    pose: Floats
    morphs: dict[str, Floats]
    gaze: Floats | None


def _read_vmd(data: bytes, name: str) -> RoleMotion | None:
    file = vmd.read(data, name)
    motion = playback.motion(file)
    if not motion.is_animated and file.has_camera:
        return None
    if not motion.is_animated and file.bones:
        raise SakugaError(
            "'{}' moves none of MMD's standard bones: choose a motion for a character", name
        )
    return motion


READERS = {".vmd": _read_vmd, ".vrma": animation.read}


def read(path: Path) -> RoleMotion | None:
    """None for a camera's motion. One of the face alone gets a standard body to rest in."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise SakugaError("'{}' cannot be read: {}", path.name, error.strerror) from None
    if (motion := READERS[path.suffix.lower()](data, path.name)) is None:
        return None
    if not motion.is_animated:
        raise SakugaError("'{}' has no animation: choose a source that moves", path.name)
    return motion if motion.body else replace(motion, joints=playback.joints())


def sampled(motion: RoleMotion, fps: float, name: str) -> Task[Samples]:
    """The motion on every frame, up to the first that is at or after its last key."""
    count = ceil(motion.seconds * fps - 1e-3) + 1
    check_size(quoted(name), count, MAX_FRAMES, "frames", "export less of it")
    weights = count * len(motion.morphs)
    check_size(quoted(name), weights, MAX_WEIGHTS, "morph weights", "export less of it")
    seconds, rest = np.arange(count) / fps, motion.skeleton.rest
    pose = np.broadcast_to(rest, (count, *rest.shape))
    if motion.body:
        pose = np.empty(pose.shape, np.float32)
        for first in range(0, count, _FRAMES_AT_ONCE):
            yield Progress(Message("Reading {}", name), first, count)
            frames = slice(first, first + _FRAMES_AT_ONCE)
            pose[frames] = motion.pose(seconds[frames])
    morphs = {morph: weight(seconds) for morph, weight in motion.morphs.items()}
    return Samples(pose, morphs, motion.gaze(seconds))
