"""From a picture of numbered colours to outlines that can be filled."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

import numpy as np

from ..math.arrays import TINY, Bools, Floats, Ints

UNDERLAP = 1.5
"""Pixels by which a fill reaches under later ones. Without it, smoothed edges show cracks."""
TOLERANCE = 0.55
"""Samples by which a simplified outline may stray."""
SMALLEST_AREA = 6
"""In samples. The underlap closes the hole that a smaller speck leaves."""
RAREST_BLEND = 200
"""In samples. A blend that covers fewer is only specks, and takes the nearest other colour."""
_MARGIN = 4


@dataclass(frozen=True)
class Fill:
    """An area of one colour. Fills are drawn in order, each over those before it."""

    colour: tuple[float, float, float]
    """Linear."""
    loops: list[Floats]
    """Each (n, 2), filled even-odd: pixels from the picture's top left, y down."""
    opacity: float = 1.0


def trace(labels: Ints, colours: Floats, scale: int) -> list[Fill]:
    """Fills, largest first, for labels (rows, columns) that index the colours or are -1.

    There are `scale` samples to a pixel each way. Colours may have a fourth column, of opacity.
    Translucent fills come first, since nothing may reach under them.
    """
    areas = np.bincount(labels[labels >= 0], minlength=len(colours))
    opacities = colours[:, 3:].prod(1)
    order = np.lexsort([-areas, opacities, areas == 0])[: np.count_nonzero(areas)]
    layer_of = np.zeros(len(colours) + 1, np.min_scalar_type(len(order)))
    layer_of[order] = np.arange(1, len(order) + 1)
    reach = ceil(UNDERLAP * scale)
    # Carried on past the frame, so that its corners are not rounded; and then closed.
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
    """Labels and their colours with opacity, for a picture seen through layers, the farthest first.

    `labels` index the colours (n, 3). A layer holds such an index times `steps + 1`, plus the
    opacity in steps. Either is -1 where it has nothing.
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
    """The table with those blends that are new and not rare, and the nearest row for each blend."""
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
    """Left, top, right and bottom round each layer from 1 up, with room for it to grow."""
    flat = layers.ravel()
    changes = np.flatnonzero(flat[1:] != flat[:-1])
    ends = np.concatenate([changes, changes + 1])
    low, high = np.full((2, count + 1), len(flat)), np.zeros((2, count + 1), int)
    for axis, values in enumerate(np.divmod(ends, layers.shape[1])[::-1]):
        np.minimum.at(low[axis], flat[ends], values)
        np.maximum.at(high[axis], flat[ends], values)
    return np.vstack([low - room, high + room + 1]).T[1:].tolist()


def _grown(mask: Bools, reach: int) -> Bools:
    for _ in range(reach):
        for along in (mask, mask.T):
            either = along[1:] | along[:-1]
            along[1:] = either
            along[:-1] |= either
    return mask


def _outlines(mask: Bools) -> tuple[Floats, Ints]:
    """The middles of the sides round a mask's samples, loop after loop, and each loop's length."""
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
    """The loops without their stairs and specks, and with as few points as will do."""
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
    """Keep more points, in place, until none strays far from the line between those kept."""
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
