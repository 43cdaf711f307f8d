"""Modelling helpers for the mannequin: splines, lofts and tubes, and meshes made of their grids."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..body import skin
from ..math.arrays import Floats, Ints, X, Y, Z, across, cross, dot, unit
from .proportions import SIDES, Bone

_CATMULL_ROM = np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2


def spline(rows: ArrayLike, along: Floats) -> Floats:
    """Evaluate a Catmull-Rom spline through the rows, from the first at `along` 0 to the
    last at 1.
    """
    knots = np.pad(np.array(rows, float), ((1, 1), (0, 0)), "reflect", reflect_type="odd")
    position = along * (len(knots) - 3)
    span = np.clip(position.astype(int), 0, len(knots) - 4)
    powers = (position - span)[..., None] ** np.arange(4)
    return np.einsum("...k,...kc->...c", powers @ _CATMULL_ROM, knots[span[..., None] + range(4)])


def steps(count: int) -> Floats:
    return np.linspace(0, 1, count)


def circle(count: int) -> Floats:
    """`count` evenly spaced angles round a circle, in radians."""
    return np.linspace(0, 2 * np.pi, count, endpoint=False)


def outward(azimuth: Floats | float) -> Floats:
    """Horizontal unit vectors for azimuths in radians: 0 is the front, π/2 the mannequin's left."""
    return np.multiply.outer(np.sin(azimuth), X) - np.multiply.outer(np.cos(azimuth), Y)


@dataclass(frozen=True)
class Loft:
    """An upright surface through a stack of horizontal ovals (superellipses)."""

    rows: Sequence[tuple[float, float, float, float]]
    """From the top down: each oval's height, half its width, and the Y of its front and back."""
    squareness: float = 2
    """The ovals' exponent: 2 is an ellipse, and more has flatter sides."""

    def at(self, down: Floats, azimuth: Floats) -> Floats:
        """Points, for `down` from 0 on the first row to 1 on the last."""
        height, wide, front, back = np.moveaxis(spline(self.rows, down), -1, 0)[..., None]
        way = outward(azimuth)
        way /= np.linalg.norm(way, self.squareness, -1, keepdims=True)
        return way * (wide * X + (back - front) / 2 * Y) + (back + front) / 2 * Y + height * Z

    def down_to(self, height: Floats | float) -> Floats:
        """The value of `down` at which the surface has that height."""
        return np.asarray(np.interp(-height, -self._heights, steps(len(self._heights))))

    @cached_property
    def _heights(self) -> Floats:
        return spline(self.rows, steps(200))[:, 0]

    def front(self, x: Floats, height: Floats) -> Floats:
        """The Y at which a ray from straight ahead meets the surface."""
        _, wide, front, back = np.moveaxis(spline(self.rows, self.down_to(height)), -1, 0)
        depth = np.maximum(1 - np.abs(x / wide) ** self.squareness, 0) ** (1 / self.squareness)
        return (back + front) / 2 - depth * (back - front) / 2


def tube(rows: ArrayLike, wide: Floats, flat: float = 1, rings: int = 10, sides: int = 8) -> Floats:
    """A grid (rings, sides, 3) round a spline through rows of (x, y, z, radius).

    Its section has the full radius in the direction `wide`, and `flat` times the radius across
    that.
    """
    path, radius = np.split(spline(rows, steps(rings))[:, None], [3], -1)
    tangent = unit(np.gradient(path, axis=0))
    sideways, angle = unit(across(wide, tangent)), circle(sides)[:, None]
    return path + radius * (
        np.cos(angle) * sideways + flat * np.sin(angle) * cross(sideways, tangent)
    )


def lathed(centre: Floats, axis: Floats, profile: ArrayLike, sides: int = 20) -> Floats:
    """A surface of revolution, as a grid. Each profile row is a distance along the axis and a
    radius.
    """
    along, radius = np.transpose(profile)[..., None, None]
    first, angle = unit(across(X, axis)), circle(sides)[:, None]
    ring = np.cos(angle) * first + np.sin(angle) * cross(axis, first)
    return centre + along * axis + radius * ring


@dataclass
class MeshPiece:
    """A mesh made of grids of points (rows, columns, 3), and the bones that it adds."""

    bones: list[Bone] = field(default_factory=list)
    points: Floats = field(default_factory=lambda: np.zeros((0, 3)))
    quads: Ints = field(default_factory=lambda: np.zeros((0, 4), int))
    colours: list[str] = field(default_factory=list)
    weights: list[tuple[int, list[str], Floats]] = field(default_factory=list)
    """For each grid: the index of its first point, its bones' names, and their weights."""
    shape_keys: dict[str, Floats] = field(default_factory=dict)
    """By name, the points in that shape."""

    def add(
        self,
        grid: Floats,
        colour: ArrayLike,
        bones: list[str],
        weights: Floats | float = 1,
        closed: bool = True,
    ) -> Ints:
        """Add a grid as a closed tube that faces outward, or a sheet that faces away from the
        spine. Returns the indices of its points.

        `colour` broadcasts over its rows and columns of quads, and an empty one leaves a hole.
        `weights` broadcasts to (rows, columns, bones).
        """
        rows, columns, _ = grid.shape
        index: Ints = np.arange(rows * columns).reshape(rows, columns)
        index = np.column_stack([index, index[:, 0]]) if closed else index
        corners = [index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]]
        quads: Ints = np.stack(corners, -1).reshape(-1, 4)
        points = grid.reshape(-1, 3)
        a, b, c, d = points[quads.T]
        if dot(cross(c - a, d - b), a - points.mean(0) * (1 if closed else Z)).sum() < 0:
            quads = quads[:, ::-1]

        table = np.broadcast_to(weights, (rows, columns, len(bones))).reshape(-1, len(bones))
        first, colours = len(self.points), np.broadcast_to(colour, corners[0].shape).ravel()
        self.weights.append((first, bones, table))
        self.quads = np.concatenate([self.quads, quads[colours != ""] + first])
        self.points = np.concatenate([self.points, points])
        self.colours += colours[colours != ""].tolist()
        return first + index[:, :columns]

    def merge(self, points: Ints, into: Ints) -> None:
        """Have the quads that use `points` use the corresponding ones of `into`."""
        index = np.arange(len(self.points))
        index[points] = into
        self.quads = index[self.quads]

    def add_pair(self, grid: Floats, colour: str, bone: str, closed: bool = True) -> None:
        """Add a grid on the left, and its mirror image. In the bone's name, {} is the side."""
        for side, mirror in SIDES.items():
            self.add(grid * mirror, colour, [bone.format(side)], closed=closed)

    def weight_table(self, names: list[str]) -> Floats:
        """The normalised skin weights (points, bones), for bones in the order of `names`."""
        table = np.zeros((len(self.points), len(names)))
        for first, bones, weights in self.weights:
            table[first : first + len(weights), [names.index(bone) for bone in bones]] = weights
        return skin.limited(table)
