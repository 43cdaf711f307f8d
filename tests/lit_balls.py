"""The unit sphere under a light, and which of its pixels must be lit."""

import bpy
import measure
import numpy as np
import pictures
import pytest
from pictures import set_tones

sakuga = bpy.ops.sakuga
SIZE = 160


def lit_side(toward, threshold=0.6, is_lamp=False):
    """For the front view of the unit sphere: which pixels are surely lit, and surely shaded."""
    x, z = np.meshgrid(*[(np.arange(SIZE) + 0.5) / SIZE * 2 - 1] * 2)
    normal = np.stack([x, -np.sqrt((1 - x * x - z * z).clip(0)), -z], -1)
    ray = np.array(toward) - normal * is_lamp
    brightness = 0.5 + 0.5 * (normal * ray).sum(-1) / measure.norm(ray)
    inside = np.hypot(x, z) < 0.95
    return inside & (brightness > threshold + 0.015), inside & (brightness < threshold - 0.015)


def assert_lit(picture, *light, base=0.8, **more):
    lit, shaded = lit_side(*light, **more)
    assert min(lit.sum(), shaded.sum()) > 500
    assert picture[lit][:, 0] == pytest.approx(base, abs=1e-3)
    assert picture[shaded][:, 0].max() < 0.9 * base


def biased_ball():
    pictures.light((1, -0.5, 0))
    ball = pictures.ball(pictures.material()[0])
    top = [vertex.index for vertex in ball.data.vertices if vertex.co.z > 0.1]
    ball.vertex_groups.new(name="Face").add(top, 1, "REPLACE")
    sakuga.cel_add(tones=3, bias_group="Face")
    set_tones(ball, Bias=0.7)
    return ball
