"""Where a viewer should look, so that the character stays in the picture."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..math.arrays import TINY, Floats, Ints, Z, length, transformed
from ..math.filters import smoothed
from .skinning import Skin

SLACK = 0.25
"""How far the character moves, in its own sizes, before the view follows."""
SMOOTHING = 0.4
"""Seconds before and after a frame over which the view's position is averaged."""
ROOM = (1.25, 1.25, 1.7)
"""How much further out, down and up than the opening clip another may reach and share its view.

So a jump gets headroom, but one wide swing does not make the character small in every clip.
"""


class Outline:
    """The outermost vertices of each joint, as a cheap stand-in for the whole skin's bounds."""

    def __init__(self, skin: Skin) -> None:
        points = np.concatenate([piece.points for piece in skin.pieces])
        owners = np.concatenate([joints[:, 0] for joints, _ in skin.influences])
        chosen = []
        for joint in np.unique(owners):
            own = np.flatnonzero(owners == joint)
            chosen += [own[points[own].argmin(0)], own[points[own].argmax(0)]]
        kept = np.unique(chosen)
        self._points: Floats = points[kept].astype(np.float32)
        self._joints: Ints = owners[kept]

    def posed(self, matrices: Floats) -> Floats:
        """(frames, points, 3)."""
        return np.stack([transformed(frame[self._joints], self._points) for frame in matrices])


def repeats_its_start(points: Floats) -> bool:
    """Whether the last frame has the first one's pose, wherever it has travelled to."""
    if len(points) < 3:
        return False
    shapes = points[[0, 1, -2, -1]].astype(float)
    shapes -= shapes.mean(1, keepdims=True)
    leaving, arriving, gap = length(shapes[[1, 3, 3]] - shapes[[0, 2, 0]]).max(1)
    return bool(gap <= 0.15 * (leaving + arriving) + 1e-5 * np.abs(shapes).max())


class Framing(NamedTuple):
    focuses: list[Floats]
    """For each clip, the point to look at on each frame."""
    sizes: Floats
    """(clips, 2), the width and height round the focus that hold all of each clip."""


def frame(clips: Sequence[Floats], first: int, fps: float) -> Framing:
    """The view for each clip's points (frames, points, 3).

    It is centred on clip number `first`, and stays there for all clips that play on the spot.
    """
    opening = clips[first][0]
    home = (opening.min(0) + opening.max(0)) / 2
    slack = SLACK * np.ptp(opening, axis=0).max()
    focuses, reaches = [], []
    for points in clips:
        away = smoothed((points.min(1) + points.max(1)) / 2 - home, SMOOTHING * fps)
        focus = home + away * np.maximum(1 - slack / (length(away) + TINY), 0)[:, None]
        around = points - focus[:, None]
        focuses.append(focus)
        heights = around[..., 2]
        reaches.append((length(around[..., :2]).max(), -heights.min(), heights.max()))
    own = np.maximum(reaches, 0)
    shared = np.where(own <= own[first] * ROOM, own, 0).max(0)
    lift = (shared[2] - shared[1]) / 2
    out, down, up = np.maximum(own, shared).T
    sizes = 2 * np.column_stack([out, np.maximum(down + lift, up - lift)])
    return Framing([focus + lift * Z for focus in focuses], sizes)
