"""Reads and evaluates the samplers of a glTF animation.

A malformed document raises one of `document.MALFORMED`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..math import keyframes, rotations
from ..math.arrays import Floats
from ..math.keyframes import Segments
from ..retarget.role_motion import MAX_VALUE

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_VALUES_PER_KEY = {"STEP": 1, "LINEAR": 1, "CUBICSPLINE": 3}
_ROUNDING = 1e-4
"""Seconds. Keys are timed in single precision, so one may lie just after its frame."""


@dataclass(frozen=True)
class Sampler:
    times: Floats
    points: Floats
    """(keys, 1 or 3, width). A cubic spline has a tangent on each side of the value."""
    is_stepped: bool

    @classmethod
    def of(cls, document: Any, buffer: bytes, sampler: Any, width: int) -> "Sampler":
        """Quaternions, of a `width` of 4, are reordered to (w, x, y, z)."""
        interpolation = sampler.get("interpolation", "LINEAR")
        times = _accessor(document, buffer, sampler["input"], 1)[:, 0]
        points = _accessor(document, buffer, sampler["output"], width)
        if times.min() < 0 or (np.diff(times) < 0).any():
            raise ValueError("the keys are out of order")
        points = points.reshape(len(times), _VALUES_PER_KEY[interpolation], width)
        return cls(times, np.roll(points, int(width == 4), -1), interpolation == "STEP")

    @property
    def values(self) -> Floats:
        return self.points[:, self.points.shape[1] // 2]

    def vector(self, seconds: Floats) -> Floats:
        if self.is_stepped:
            return self.values[Segments.of(self.times, seconds + _ROUNDING).before]
        before, after, fraction = Segments.of(self.times, seconds)
        start, end, t = self.values[before], self.values[after], fraction[:, None]
        if self.points.shape[1] == 1:
            return keyframes.lerp(start, end, t)
        span = (self.times[after] - self.times[before])[:, None]
        tangents = (1 - t) * self.points[before, 2] - t * self.points[after, 0]
        return keyframes.lerp(start, end, t * t * (3 - 2 * t)) + span * t * (1 - t) * tangents

    def rotation(self, seconds: Floats) -> Floats:
        if self.is_stepped or self.points.shape[1] > 1:
            return rotations.from_quaternion(self.vector(seconds))
        before, after, fraction = Segments.of(self.times, seconds)
        return keyframes.slerp(self.values[before], self.values[after], fraction)


def _accessor(document: Any, buffer: bytes, number: int, width: int) -> Floats:
    """(count, width). Integers are normalised."""
    accessor = document["accessors"][number]
    if "sparse" in accessor:
        raise ValueError("the keys are sparse")
    view, component = document["bufferViews"][accessor["bufferView"]], accessor["componentType"]
    layout, start = np.dtype(_COMPONENTS[component]), view.get("byteOffset", 0)
    row = width * layout.itemsize
    stored: Any = np.ndarray(
        (accessor["count"], width),
        layout,
        memoryview(buffer)[start : start + view["byteLength"]],
        accessor.get("byteOffset", 0),
        (max(view.get("byteStride", row), row), layout.itemsize),
    )
    if not (np.abs(stored) <= MAX_VALUE).all():
        raise ValueError("a key is not a number")
    return stored.astype(float) / (1 if layout.kind == "f" else np.iinfo(layout).max)
