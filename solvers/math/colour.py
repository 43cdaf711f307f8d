"""Conversions between colour spaces."""

import numpy as np

from .arrays import Floats


def srgb_to_linear(coded: Floats) -> Floats:
    return np.where(coded < 0.04045, coded / 12.92, ((coded.clip(0) + 0.055) / 1.055) ** 2.4)
