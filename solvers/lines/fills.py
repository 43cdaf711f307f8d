"""Vectorises an image of colour indices into filled outlines, for SVG export."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

import numpy as np

from ..math.arrays import TINY, Bools, Floats, Ints

UNDERLAP = 1.5
"""Pixels by which a fill extends under later ones. Without it, smoothed edges show cracks."""
TOLERANCE = 0.55
"""The largest error of a simplified outline, in samples."""
SMALLEST_AREA = 6
"""Loops that enclose fewer samples are dropped. The underlap covers the holes that they leave."""
RAREST_BLEND = 200
"""A blended colour that covers fewer samples is replaced by the nearest other colour."""
_MARGIN = 4


@dataclass(frozen=True)
class Fill:
    """An area of one colour. Fills are drawn in order, each over those before it."""

    colour: tuple[float, float, float]
    """Linear RGB."""
    loops: list[Floats]
    """Each (n, 2), filled even-odd: pixels from the picture's top left, y down."""
    opacity: float = 1.0


def trace(labels: Ints, colours: Floats, scale: int) -> list[Fill]:
    """Trace the outlines of each colour in `labels`, and return the fills in drawing order.

    `labels` (rows, columns) holds indices into `colours`, or -1 for the background, with `scale`
    samples per pixel along each axis. `colours` may have a fourth column, of opacity. Translucent
    fills come first, since nothing may extend under them. The rest follow by decreasing area.
    """
    areas = np.bincount(labels[labels >= 0], minlength=len(colours))
    opacities = colours[:, 3:].prod(1)
    order = np.lexsort([-areas, opacities, areas == 0])[: np.count_nonzero(areas)]
    layer_of = np.zeros(len(colours) + 1, np.min_scalar_type(len(order)))
    layer_of[order] = np.arange(1, len(order) + 1)
    reach = ceil(UNDERLAP * scale)
    # Repeating the border keeps the picture's corners square. The empty margin closes every loop.
    layers = np.pad(np.pad(layer_of[labels], _MARGIN, "edge"), reach + 1)
    fills, translucent = [], int((opacities[order] < 1).sum())
    for layer, (left, top, right, bottom) in enumerate(_boxes(layers, len(order), reach + 1), 1):
        near = layers[top:bottom, left:right]
        may_cover = (near == layer) | (near > max(layer, translucent))
        points, lengths = _outlines(_grown(near == layer, reach) & may_cover)
        points += np.array([left, top]) - (_MARGIN + reach + 1)
        if loops := _simplified(points, lengths, labels.shape[::-1]):
            red, green, blue = colours[order[layer - 1], :3].tolist()
            opacity = float(opacities[order[layer - 1]])
            fills.append(Fill((red, green, blue), [loop / scale for loop in loops], opacity))
    return fills


def laid_over(
    labels: Ints, layers: Iterable[Ints], colours: Floats, steps: int
) -> tuple[Ints, Floats]:
    """Composite translucent layers over an opaque image. Returns new labels and their RGBA table.

    `labels` holds indices into `colours` (n, 3). `layers` come from the farthest to the nearest,
    and each holds such an index times `steps + 1`, plus an opacity from 0 to `steps`. In both, -1
    is empty.
    """
    labels, table = labels.copy(), np.column_stack([colours, np.ones(len(colours))])
    for layer in layers:
        covered, rows = layer >= 0, len(table) + 1
        pairs, pair = np.unique(
            layer[covered].astype(np.int64) * rows + labels[covered] + 1, return_inverse=True
        )
        (front, level), back = np.divmod(pairs // rows, steps + 1), pairs % rows - 1
        near = (level / steps)[:, None]
        far = (1 - near) * (table[back, 3] * (back >= 0))[:, None]
        mixed = (colours[front] * near + table[back, :3] * far) / np.maximum(near + far, TINY)
        table, numbers = _extended(table, np.hstack([mixed, near + far]), np.bincount(pair))
        labels[covered] = numbers[pair]
    return labels, table


def _extended(table: Floats, blends: Floats, areas: Ints) -> tuple[Floats, Ints]:
    """Append the new, common blends to the colour table. Also returns each blend's nearest row."""
    every = np.vstack([table, blends]).round(5)
    _, first, number = np.unique(every, axis=0, return_index=True, return_inverse=True)
    own = first[number.ravel()[len(table) :]]
    areas = np.bincount(own, areas, len(every)).astype(int)
    is_kept = areas >= min(RAREST_BLEND, areas.max())
    is_kept[: len(table)] = True
    roots, rows = np.sqrt(every.clip(0)), np.cumsum(is_kept) - 1
    kept, rare = roots[is_kept], np.flatnonzero(~is_kept)
    rows[rare] = ((kept**2).sum(1) - 2 * roots[rare] @ kept.T).argmin(1)
    return every[is_kept], rows[own]


def _boxes(layers: Ints, count: int, room: int) -> list[list[int]]:
    """The bounds (left, top, right, bottom) of each layer from 1 to `count`, padded by `room`."""
    flat = layers.ravel()
    changes = np.flatnonzero(flat[1:] != flat[:-1])
    ends = np.concatenate([changes, changes + 1])
    low, high = np.full((2, count + 1), len(flat)), np.zeros((2, count + 1), int)
    for axis, values in enumerate(np.divmod(ends, layers.shape[1])[::-1]):
        np.minimum.at(low[axis], flat[ends], values)
        np.maximum.at(high[axis], flat[ends], values)
    return np.vstack([low - room, high + room + 1]).T[1:].tolist()


def _grown(mask: Bools, reach: int) -> Bools:
    """Dilate the mask in place by `reach` samples."""
    for _ in range(reach):
        for along in (mask, mask.T):
            either = along[1:] | along[:-1]
            along[1:] = either
            along[:-1] |= either
    return mask


def _outlines(mask: Bools) -> tuple[Floats, Ints]:
    """Trace a mask's borders. Returns the midpoints of the sample sides, and each loop's count."""
    wide, flat = mask.shape[1], mask.ravel()
    # A side is four times its sample's number, plus its heading: right, down, left or up.
    ahead, outward = np.array([1, wide, -1, -wide]), np.array([-wide, 1, wide, -1])
    across = np.flatnonzero(flat[1:] != flat[:-1])
    down = np.flatnonzero(flat[wide:] != flat[:-wide])
    upright = np.where(flat[across], 4 * across + 1, 4 * (across + 1) + 3)
    level = np.where(flat[down], 4 * down + 2, 4 * (down + wide))
    sides = np.sort(np.concatenate([upright, level]))
    sample, heading = np.divmod(sides, 4)
    straight = sample + ahead[heading]
    diagonal = straight + outward[heading]
    following = np.select(
        [flat[diagonal], flat[straight]],
        [4 * diagonal + (heading - 1) % 4, 4 * straight + heading],
        4 * sample + (heading + 1) % 4,
    )
    order, lengths = _cycles(np.searchsorted(sides, following))
    middles = np.array([[0.5, 0], [1, 0.5], [0.5, 1], [0, 0.5]])
    row, column = np.divmod(sample[order], wide)
    return np.column_stack([column, row]) + middles[heading[order]], lengths


def _cycles(following: Ints) -> tuple[Ints, Ints]:
    """A permutation's elements, cycle after cycle, and each cycle's length."""
    nexts, order, ends = following.tolist(), [], [0]
    for start in range(len(nexts)):
        at = start
        while (then := nexts[at]) >= 0:
            order.append(at)
            nexts[at], at = -1, then
        if len(order) > ends[-1]:
            ends.append(len(order))
    return np.array(order, int), np.diff(ends)


def _simplified(points: Floats, lengths: Ints, frame: tuple[int, ...]) -> list[Floats]:
    """Drop tiny loops, smooth the stair steps of the rest, and reduce their points."""
    starts = lengths.cumsum() - lengths
    after, before = np.arange(1, len(points) + 1), np.arange(-1, len(points) - 1)
    after[starts + lengths - 1], before[starts] = starts, starts + lengths - 1
    (x, y), (next_x, next_y) = points.T, points[after].T
    is_large = np.abs(np.add.reduceat(x * next_y - next_x * y, starts)) >= 2 * SMALLEST_AREA
    points = ((points[before] + 2 * points + points[after]) / 4).clip(0, frame)
    points, lengths = points[np.repeat(is_large, lengths)], lengths[is_large]
    ends = lengths.cumsum()
    kept = np.zeros(len(points), bool)
    kept[np.concatenate([ends - lengths, ends - lengths // 2, ends - 1])] = True
    _douglas_peucker(points, kept)
    bounds = [0, *kept.cumsum()[ends - 1].tolist()]
    points = points[kept]
    return [points[start:end] for start, end in pairwise(bounds)]


def _douglas_peucker(points: Floats, kept: Bools) -> None:
    """Add to `kept`, in place, until every point is within `TOLERANCE` of the kept polyline."""
    place = points[:, 0] + 1j * points[:, 1]
    unsure = np.flatnonzero(~kept)
    while len(unsure):
        anchors = np.flatnonzero(kept)
        stretch = np.searchsorted(anchors, unsure)
        start = place[anchors[stretch - 1]]
        chord, offset = place[anchors[stretch]] - start, place[unsure] - start
        along = ((offset * chord.conj()).real / (np.abs(chord) ** 2 + TINY)).clip(0, 1)
        stray = np.abs(offset - along * chord)
        begins = np.flatnonzero(np.diff(stretch, prepend=-1))
        worst = np.repeat(np.maximum.reduceat(stray, begins), np.diff(begins, append=len(stray)))
        peaks = np.flatnonzero((stray == worst) & (worst > TOLERANCE))
        kept[unsure[peaks[np.diff(stretch[peaks], prepend=-1) > 0]]] = True
        unsure = unsure[(worst > TOLERANCE) & ~kept[unsure]]
