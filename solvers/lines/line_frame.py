"""All that one drawing of a line set is made from."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..math.arrays import Floats, dot
from .line_mesh import CameraMesh
from .line_style import LineStyle
from .pressure import Light
from .visibility import Occluders


@dataclass(frozen=True)
class LineFrame:
    """A line set on one frame."""

    subject: CameraMesh
    others: list[Occluders]
    line_style: LineStyle
    light: Light

    @property
    def triangle_count(self) -> int:
        return len(self.subject.line_mesh.materials) + sum(len(each.fronts) for each in self.others)

    def signature(self) -> list[float]:
        """A few numbers, of which one changes by about 1 if a point in view moves by a pixel.

        Unlike a hash, they can be compared across machines that round differently.
        """
        view, surface = self.subject.view, self.subject.line_mesh.surface
        points = np.hstack([self.subject.points, *(each.points for each in self.others)])
        depth = max(float(np.abs(self.subject.points[2]).mean() if points.size else 0), view.near)
        signs = _signs(points.shape[1])
        moves = dot(points, signs) / view.pixel_size(np.array(-depth))
        painted = 10 * dot(self.subject.line_mesh.weights, signs[: self.subject.points.shape[1]])
        return [
            *moves,
            float(painted),
            *view.frame.ravel(),
            1000 * view.projection[0, 0],
            surface.triangles.sum(),
            *(10 * self.light.vector if self.line_style.pressure else ()),
        ]


@lru_cache(4)
def _signs(count: int) -> Floats:
    return np.random.default_rng(0).choice((-1.0, 1.0), count)
