"""The still set: a shrine's gate on a hill, among cherry trees, under a mountain."""

from math import cos, pi, radians, sin, tau
from random import Random

import bpy
from mathutils import Vector

from . import stage
from .modelling import Model, flat, mix, sunlit

ZENITH, HORIZON = "1f7be0", "c9f1f7"
RED, SLATE, WOOD, STONE, WHITE = "f2583c", "38385c", "96706c", "cfcbd6", "fffaf0"
PAVING, GRASS, BLOSSOM = ("fbeed6", "f6e5cb", "f1dfc6"), "a5d677", "ffe0ec"
SHADES = {GRASS: "62b077"} | dict.fromkeys(PAVING, "b9a8c4")
AVENUE = 1.2
"""The X of the way that leads up to the gate."""
GATE = 18
"""The Y of the hill's top."""
TREES = ((-6.4, 12), (-5, 20), (-11, 8), (-16, 7), (-12, 15), (8.2, 21), (13, 13), (13, 7))


def height(y):
    part = min(max((y - 4) / (GATE - 4), 0), 1)
    return 1.5 * part * part * (3 - 2 * part)


def sun():
    """As bright as it takes to bring level ground from its shade to its full colour."""
    lamp = stage.add("Sun", bpy.data.lights.new("Sun", "SUN"))
    lamp.rotation_euler = (radians(42), 0, radians(32))
    lamp.data.energy, lamp.data.angle = pi / cos(lamp.rotation_euler.x), 0


def ground():
    """Flagstones, for a yard and the way up from it, and grass beyond."""
    random = Random(1)
    columns = [-60, *(AVENUE + 0.8 * step for step in range(-12, 13)), 60]
    rows = [-12, *(0.5 * step for step in range(-8, 2 * GATE + 1)), 40]

    def colour(row, column):
        paved = rows[row] < 4 or abs(columns[column] + 0.4 - AVENUE) < 2.4
        return random.choice(PAVING) if paved else GRASS

    model = Model()
    model.sheet([[(x, y, height(y)) for x in columns] for y in rows], colour)
    return model.finish("Ground", paint=lambda lit: sunlit(lit, SHADES[lit]))


def backdrop():
    """The sky and the mountain, which are painted flat."""
    model = Model()
    bands = [(400, 4 * step, mix(HORIZON, ZENITH, (step / 48) ** 0.8)) for step in range(49)]
    model.lathe([(400, -20, HORIZON), *bands, (300, 400, ZENITH)], sides=24)

    random = Random(4)
    angles = [pi + pi * step / 60 for step in range(61)]
    snow = [0.72 + 0.09 * (step % 2) * random.random() + 0.03 * sin(step) for step in range(61)]

    def slope(angle, part):
        radius = 9 + 190 * (1 - part) ** 1.3
        return (24 + radius * cos(angle), 260 + 0.3 * radius * sin(angle), 86 * part)

    def colour(row, column):
        shaded = column < 24 + row % 3
        if row >= 14:
            return "c5d4f7" if shaded else "ffffff"
        return mix(HORIZON, "5f7bd2" if shaded else "7698e4", min(row / 11, 1))

    lines = list(zip(angles, snow, strict=True))
    rock = [[slope(a, line * row / 14) for a, line in lines] for row in range(14)]
    cap = [[slope(a, line + (1 - line) * row / 5) for a, line in lines] for row in range(6)]
    model.sheet(rock + cap, colour)
    obj = model.finish("Backdrop", paint=flat)
    obj.visible_shadow = False


def puffs(model, random, at, radii, count, size, colour):
    """Balls heaped over a dome: a cloud, a bush or a tree's crown."""
    model.ball(at, [0.85 * radius for radius in radii], colour, 12)
    for _ in range(count):
        around, up = random.uniform(0, tau), random.uniform(-0.35, 1)
        way = Vector((cos(around), sin(around), 0)) * (1 - up * up) ** 0.5 + Vector((0, 0, up))
        radius = size * random.uniform(0.55, 1.2)
        place = Vector(at) + 0.85 * way * Vector(radii)
        model.ball(place, (radius, radius, 0.8 * radius), colour, 12)


def clouds():
    model, random = Model(), Random(2)
    for x, y, z, size in (
        (-215, 200, 25, 44),
        (-190, 225, 62, 28),
        (-125, 300, 35, 42),
        (-110, 310, 76, 27),
        (215, 230, 30, 46),
        (225, 235, 72, 28),
    ):
        puffs(model, random, (x, y, z), (1.3 * size, 0.5 * size, size), 45, 0.3 * size, "ffffff")
    obj = model.finish("Clouds")
    obj.visible_shadow = False
    return obj


def trees():
    model, random = Model(), Random(3)
    for x, y in TREES:
        foot = Vector((x, y, height(y) - 0.2))
        fork = foot + Vector((random.uniform(-0.3, 0.3), 0, 1.6))
        model.limb(foot, fork, (0.26, 0.17), WOOD)
        for bough in range(5):
            angle = tau * bough / 4 + random.random()
            way = Vector(
                (cos(angle), sin(angle), random.uniform(0.7, 1.1)) if bough else (0, 0, 1.7)
            )
            model.limb(fork - Vector((0, 0, 0.2)), fork + 1.35 * way, (0.13, 0.05), WOOD)
            puffs(model, random, fork + 1.35 * way, (1.15, 1.15, 0.7), 34, 0.27, BLOSSOM)
    for x in (*range(-34, -2, 2), *range(6, 30, 2)):
        y = random.uniform(15, 18)
        puffs(model, random, (x, y, height(y)), (1.4, 1, 0.8), 14, 0.42, "74c48c")
    return model.finish("Trees")


def gate():
    model = Model()
    for side in (-1, 1):
        post = [(0.27, -0.1, SLATE), (0.27, 0.5, RED), (0.22, 0.5, RED), (0.19, 3.9, RED)]
        model.lathe(post, (2.3 * side, 0, 0), turn=(0, -0.04 * side, 0))
    model.box((0, 0, 3.05), (5.8, 0.16, 0.28), RED)
    model.box((0, -0.05, 3.5), (0.42, 0.2, 0.66), SLATE)
    lintels = ((3.1, 3.8, 4.08, 0.2, RED), (3.4, 4.08, 4.26, 0.3, SLATE))
    for length, low, high, depth, colour in lintels:
        section = ((-depth, low), (depth, low), (depth, high), (-depth, high))
        steps = [step / 8 for step in range(-8, 9)]
        rings = [[(length * x, y, z + 0.3 * abs(x) ** 2.5) for y, z in section] for x in steps]
        model.tube(rings, [colour] * 16)
    return model.finish("Gate", (AVENUE, GATE, height(GATE)))


def stone_lanterns():
    model = Model()
    profile = [
        *((radius, z, STONE) for radius, z in ((0.36, -0.2), (0.36, 0.14), (0.15, 0.2))),
        *((radius, z, STONE) for radius, z in ((0.12, 0.7), (0.3, 0.8), (0.3, 0.87))),
        *((0.19, 0.87, "ffd97a"), (0.19, 1.12, STONE), (0.44, 1.12, STONE)),
        *((radius, z, STONE) for radius, z in ((0.17, 1.3), (0.05, 1.36), (0.02, 1.5))),
    ]
    for x, y in ((AVENUE - 3.5, 16), (AVENUE + 3.5, 16), (-4.6, 4.8), (-9, 4.8)):
        model.lathe(profile, (x, y, height(y)), sides=4)
    return model.finish("Stone Lanterns")
