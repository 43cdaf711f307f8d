"""Conversions between colour spaces."""

import numpy as np

from .arrays import Floats


def srgb_to_linear(srgb: Floats) -> Floats:
    return np.where(srgb < 0.04045, srgb / 12.92, ((srgb.clip(0) + 0.055) / 1.055) ** 2.4)
