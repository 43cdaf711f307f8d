"""The shade of a face and the highlight ring of hair, from the places that `head_places` gives.

Directions are unit vectors in head space. Each field is above zero inside its shape.
"""

import numpy as np

from ..math.arrays import TINY, Floats, dot, length, unit

STEEP_LIGHT = 0.3
"""Light from above or below counts this much as from the front, so that it has a steady side."""
FLATNESS, SIDE_ON = 0.7, 0.02
"""The cylinder's depth over its width, and how far past side on the shade begins."""
NOSE_ABOVE, NOSE_BELOW = 0.26, 0.05
NOSE_THINNEST, NOSE_WIDEST = 0.008, 0.13
"""The size of the mark beside the nose, in half widths of the face."""
NOSE_BOUNDS = np.array(
    [(-NOSE_THINNEST - NOSE_WIDEST, -NOSE_BELOW), (NOSE_THINNEST + NOSE_WIDEST, NOSE_ABOVE)]
)

RING_HEIGHT, RING_TILT = 0.5, 0.3
"""The sine of the ring's elevation on the scalp, and how it follows that of the view."""
RING_WIDTH, RING_FULLNESS, RING_JITTER = 0.036, 0.45, 0.012
RING_WAVES = ((53, 0.6), (31, 0.35), (89, 0.25))
"""The frequencies round the head and the amplitudes of the sines that break the ring up."""
RING_FROM, RING_FADE = 0.35, 0.4
"""The ring begins at this cosine from the half-vector, and is whole this much nearer to it."""
SCALP = 0.6, 1.35
"""The radii between which hair has the ring."""


def level_light(light: Floats) -> Floats:
    """(..., 2): the light's direction without its pitch."""
    x, y, z = np.moveaxis(light, -1, 0)
    return unit(np.stack([x, y + STEEP_LIGHT * z * z], -1))


def cheek(places: Floats, light: Floats) -> Floats:
    """The side of the face that is turned from the light. It is linear in the place."""
    return SIDE_ON - dot(places[..., :2] * (1, FLATNESS), level_light(light))


def nose(places: Floats, light: Floats) -> Floats:
    """A small triangle beside the nose. It is linear within each quadrant about the tip."""
    x, _, z = np.moveaxis(places, -1, 0)
    away = -level_light(light)[..., 0] * np.sign(x)
    width = NOSE_THINNEST + NOSE_WIDEST * np.maximum(away, 0)
    return 1 - np.abs(x) / width - np.maximum(z / NOSE_ABOVE, -z / NOSE_BELOW)


def ring(places: Floats, light: Floats, view: Floats) -> Floats:
    """A band of strokes round the scalp. `view` points at the viewer."""
    radii, round_head = length(places), np.arctan2(places[..., 0], places[..., 1])
    waves = sum(size * np.sin(count * round_head) for count, size in RING_WAVES)
    towards = dot(unit(places[..., :2]), unit((2 * view + light)[..., :2]))
    width = RING_WIDTH * (RING_FULLNESS + waves) * ((towards - RING_FROM) / RING_FADE).clip(0, 1)
    middle = RING_HEIGHT + RING_TILT * view[..., 2]
    middle = middle + RING_JITTER * np.sin(RING_WAVES[1][0] * round_head + 1)
    is_scalp = (radii > SCALP[0]) & (radii < SCALP[1])
    return width * is_scalp - np.abs(places[..., 2] / (radii + TINY) - middle)
