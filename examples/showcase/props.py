"""The things that move: barrels, paper lanterns, banners, a bird and a petal."""

from math import cos, pi, sin, tau

from mathutils import Vector

from . import stage
from .modelling import Model
from .scenery import RED, SLATE, WHITE, WOOD

STRAW, INDIGO = "f3cf8a", "3557a8"
BARREL = 0.44
"""A barrel's height, which is also its width."""


def barrel(location):
    model = Model()
    profile = (
        *((0.42, 0, STRAW), (0.46, 0.1, INDIGO), (0.48, 0.2, WHITE), (0.5, 0.4, RED)),
        *((0.5, 0.6, WHITE), (0.48, 0.8, INDIGO), (0.46, 0.9, STRAW), (0.42, 1, STRAW)),
    )
    model.lathe(profile, scale=[BARREL] * 3)
    return model.finish("Barrel", location)


def lantern(location, colour):
    model = Model()
    paper = [(0.06 + 0.08 * sin(pi * step / 8) ** 0.6, 0.04 * step, colour) for step in range(8)]
    foot = [(0.07, -0.035, SLATE), (0.07, 0, SLATE)]
    model.lathe([*foot, *paper, (0.07, 0.32, SLATE), (0.07, 0.355, SLATE)])
    return model.finish("Lantern", location)


def gantry(left, right, top):
    """Two posts and a beam, to hang lanterns from."""
    model, up = Model(), Vector((0, 0, top))
    for foot in (left, right):
        model.limb(foot, foot + 1.06 * up, (0.055, 0.05), WOOD)
    jut = 0.1 * (right - left)
    model.limb(left + up - jut, right + up + jut, (0.045, 0.045), WOOD)
    return model.finish("Gantry")


def banner(location, colour):
    """A pole, and the tall flag on it, whose group Pin is the edges that it is tied by."""
    model = Model()
    model.limb((0, 0, -0.2), (0, 0, 3.1), (0.028, 0.022), WOOD)
    model.limb((0.05, 0, 3), (-0.66, 0, 3), (0.015, 0.015), WOOD)
    pole = model.finish("Pole", location)

    def stripes(row, column):
        return WHITE if row in (2, 17, 19) or column == 0 else colour

    model = Model()
    rows = [[(-0.03 - 0.1 * x, 0, 2.98 - 0.1 * z) for x in range(7)] for z in range(22)]
    model.sheet(rows, stripes)
    flag = model.finish("Banner", location)
    flag.vertex_groups.new(name="Pin").add([*range(7), *range(7, 7 * 15, 7)], 1, "REPLACE")
    return pole, flag


def bird():
    """It faces -Y, and flaps by a shape key."""
    model = Model()
    model.ball((0, 0, 0), (0.05, 0.17, 0.05), WHITE, 8)
    model.sheet([[(-0.02, 0.1, 0), (0.02, 0.1, 0)], [(-0.07, 0.28, 0), (0.07, 0.28, 0)]], WHITE)
    wings = ((-0.45, 0.06, 0.08), (-0.2, -0.12, 0.07), (0, -0.08, 0.08))
    wings += tuple((-x, front, back) for x, front, back in wings[1::-1])
    model.sheet([[(x, y, 0.7 * abs(x)) for y in edges] for x, *edges in wings], WHITE)
    obj = model.finish("Bird")
    obj.shape_key_add(name="Up")
    down = obj.shape_key_add(name="Down")
    for point in down.data:
        point.co.z -= 1.2 * abs(point.co.x) * (abs(point.co.x) > 0.1)
    stage.key(down, "value", {1: 0, 6: 1, 11: 0})
    return obj


def petal():
    model = Model()
    angles = [tau * step / 8 for step in range(8)]
    edge = [(0.014 * cos(a), 0.024 * sin(a), 0.012 * cos(a) + 0.01 * sin(a)) for a in angles]
    model.sheet([edge[:4], edge[:3:-1]], "ffc4da")
    return model.finish("Petal")
