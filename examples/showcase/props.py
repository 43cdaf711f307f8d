"""The things that move: barrels, paper lanterns, banners, a bird and a petal."""

from math import cos, pi, sin, tau
from random import Random

from mathutils import Vector

from . import stage
from .modelling import Model
from .scenery import AVENUE, RED, SLATE, WHITE, WOOD, height

STRAW, BAMBOO, INDIGO = "f3cf8a", "c9a468", "7d6fe0"
BEAM = 2.65
"""The height that the lanterns hang from."""
BARREL = 0.44
"""A barrel's height, which is also its width."""
OFFSTAGE = (0, 0, -5)


def stall():
    """A pyramid of barrels, and lanterns under a beam before it."""
    middle, along = Vector((2.35, 2.1, 0)), Vector((0.8, -0.6, 0))
    barrels = [
        _barrel(middle + BARREL * (1.04 * (place - (3 - row) / 2) * along + Vector((0, 0, row))))
        for row in range(4)
        for place in range(4 - row)
    ]
    middle -= Vector((0.36, 0.48, 0))
    lanterns = [
        _lantern(middle + 0.5 * place * along + Vector((0, 0, 1.25 + 0.2 * abs(place))))
        for place in (-1.5, -0.5, 0.5, 1.5)
    ]
    return barrels, _gantry(middle - 1.15 * along, middle + 1.15 * along), lanterns


def _barrel(location):
    model = Model()
    profile = (
        *((0.42, 0, STRAW), (0.46, 0.1, WOOD), (0.47, 0.15, STRAW), (0.5, 0.32, WHITE)),
        *((0.5, 0.68, STRAW), (0.47, 0.85, WOOD), (0.46, 0.9, STRAW), (0.42, 1, STRAW)),
    )
    model.lathe(profile, scale=[BARREL] * 3)
    return model.finish("Barrel", location)


def _lantern(location):
    model = Model()
    paper = [
        (0.06 + 0.08 * sin(pi * step / 8) ** 0.6, 0.04 * step, WHITE if step in (3, 4) else RED)
        for step in range(8)
    ]
    foot = [(0.07, -0.035, SLATE), (0.07, 0, SLATE)]
    model.lathe([*foot, *paper, (0.07, 0.32, SLATE), (0.07, 0.355, SLATE)])
    return model.finish("Lantern", location)


def _gantry(left, right):
    model, up = Model(), Vector((0, 0, BEAM))
    for foot in (left, right):
        model.limb(foot, foot + 1.06 * up, (0.04, 0.035), BAMBOO)
    jut = 0.08 * (right - left)
    model.limb(left + up - jut, right + up + jut, (0.03, 0.03), BAMBOO)
    return model.finish("Gantry")


def banners():
    """Poles and their flags, on both sides of the way."""
    places = [(AVENUE + x, y, height(y)) for x in (-2.7, 3.4) for y in (7, 12)]
    return [_banner(place) for place in places]


def _banner(location):
    """The flag's group Pin holds the edges that it is tied by."""
    model = Model()
    model.limb((0, 0, -0.2), (0, 0, 3.1), (0.028, 0.022), BAMBOO)
    model.limb((0.05, 0, 3), (-0.66, 0, 3), (0.015, 0.015), BAMBOO)
    pole = model.finish("Pole", location)

    model = Model()
    rows = [[(-0.03 - 0.1 * x, 0, 2.98 - 0.1 * z) for x in range(7)] for z in range(20)]
    model.sheet(rows, lambda row, _: WHITE if row in (2, 3, 16) else INDIGO)
    flag = model.finish("Banner", location)
    flag.vertex_groups.new(name="Pin").add([*range(7), *range(7, 7 * 17, 7)], 1, "REPLACE")
    return pole, flag


def star():
    """The flash of the hit, which faces -Y."""
    model, random = Model(), Random(5)
    radii = [random.uniform(0.6, 1.25) if step % 2 else 0.3 for step in range(26)]
    edge = [r * Vector((cos(tau * at / 26), 0, sin(tau * at / 26))) for at, r in enumerate(radii)]
    rings = [[size * point for point in edge + edge[:1]] for size in (0.01, 0.72, 1)]
    model.sheet(rings, lambda ring, _: ("ffffff", "ffd93d")[ring])
    obj = model.finish("Flash")
    obj.visible_shadow = False
    return obj


def bird():
    """It faces -Y, and flaps by a shape key."""
    model = Model()
    model.ball((0, 0, 0), (0.05, 0.17, 0.05), WHITE, 8)
    model.sheet([[(-0.02, 0.1, 0), (0.02, 0.1, 0)], [(-0.07, 0.28, 0), (0.07, 0.28, 0)]], WHITE)
    wings = ((-0.45, 0.06, 0.08), (-0.2, -0.12, 0.07), (0, -0.08, 0.08))
    wings += tuple((-x, front, back) for x, front, back in wings[1::-1])
    model.sheet([[(x, y, 0.7 * abs(x)) for y in edges] for x, *edges in wings], WHITE)
    obj = model.finish("Bird", OFFSTAGE)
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
    return model.finish("Petal", OFFSTAGE)
