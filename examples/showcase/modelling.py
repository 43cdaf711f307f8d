"""Builds meshes from a few simple solids, in flat colours that are written as sRGB hex."""

from itertools import pairwise
from math import cos, pi, sin, tau

import bpy
from mathutils import Color, Euler, Vector

from . import stage


def linear(colour):
    return Color([byte / 255 for byte in bytes.fromhex(colour)]).from_srgb_to_scene_linear()


def mix(first, second, part):
    pairs = zip(bytes.fromhex(first), bytes.fromhex(second), strict=True)
    return bytes(round(one + (other - one) * part) for one, other in pairs).hex()


def flat(colour):
    """Paint that takes no light."""
    return bpy.data.materials.get(f"Paint {colour}") or _glowing(f"Paint {colour}", colour)[0]


def sunlit(colour, shade):
    """Paint that catches shadows: it glows in its `shade`, and the sun adds the rest."""
    material, glow, output = _glowing(f"Ground {colour}", shade)
    tree = material.node_tree
    matte, both = tree.nodes.new("ShaderNodeBsdfDiffuse"), tree.nodes.new("ShaderNodeMixShader")
    matte.inputs[0].default_value = (*(2 * (linear(colour) - linear(shade))), 1)
    glow.inputs[0].default_value = (*(2 * linear(shade)), 1)
    tree.links.new(matte.outputs[0], both.inputs[1])
    tree.links.new(glow.outputs[0], both.inputs[2])
    tree.links.new(both.outputs[0], output.inputs[0])
    material.diffuse_color = (*linear(colour), 1)
    return material


def _glowing(name, colour):
    material = bpy.data.materials.new(name)
    if bpy.app.version < (5, 0):
        material.use_nodes = True
    tree = material.node_tree
    tree.nodes.clear()
    glow, output = tree.nodes.new("ShaderNodeEmission"), tree.nodes.new("ShaderNodeOutputMaterial")
    tree.links.new(glow.outputs[0], output.inputs[0])
    material.diffuse_color = glow.inputs[0].default_value = (*linear(colour), 1)
    material.cycles.emission_sampling = "NONE"
    return material, glow, output


class Model:
    """Gathers solids, and then becomes one object."""

    def __init__(self):
        self.points, self.faces, self.colours = [], [], []

    def sheet(self, rows, colour):
        """Quads between rows of points. `colour` may be a function of the row and the column."""
        first, width = len(self.points), len(rows[0])
        self.points += [point for row in rows for point in row]
        for row in range(len(rows) - 1):
            for column in range(width - 1):
                corner = first + row * width + column
                self.faces.append((corner, corner + 1, corner + width + 1, corner + width))
                self.colours.append(colour(row, column) if callable(colour) else colour)

    def tube(self, rings, colours):
        """A closed skin over rings of points, with a colour for each gap between them."""
        first, sides = len(self.points), len(rings[0])
        self.points += [point for ring in rings for point in ring]
        loops = [
            [first + ring * sides + side for side in range(sides)] for ring in range(len(rings))
        ]
        for (low, high), colour in zip(pairwise(loops), colours, strict=True):
            self.faces += [(low[at - 1], low[at], high[at], high[at - 1]) for at in range(sides)]
            self.colours += [colour] * sides
        self.faces += [loops[0][::-1], loops[-1]]
        self.colours += [colours[0], colours[-1]]

    def lathe(self, profile, at=(0, 0, 0), sides=16, scale=(1, 1, 1), turn=(0, 0, 0)):
        """Spin rows of (radius, height, the colour from there up) round Z."""
        angles = [tau * (side + 0.5) / sides for side in range(sides)]
        rings = [[Vector((r * cos(a), r * sin(a), z)) for a in angles] for r, z, _ in profile]
        matrix = Euler(turn).to_matrix()
        self.tube(
            [[Vector(at) + matrix @ (point * Vector(scale)) for point in ring] for ring in rings],
            [colour for *_, colour in profile[:-1]],
        )

    def box(self, at, size, colour, turn=(0, 0, 0)):
        self.lathe([(0.5**0.5, -0.5, colour), (0.5**0.5, 0.5, colour)], at, 4, size, turn)

    def ball(self, at, radii, colour, sides=16, turn=(0, 0, 0)):
        angles = [pi * (ring + 0.3) / (sides // 2 + 0.6) for ring in range(sides // 2 + 1)]
        self.lathe([(sin(a), -cos(a), colour) for a in angles], at, sides, radii, turn)

    def limb(self, start, end, radii, colour):
        way = Vector(end) - Vector(start)
        profile = [(radii[0], 0, colour), (radii[1], way.length, colour)]
        self.lathe(profile, start, 10, turn=way.to_track_quat("Z", "Y").to_euler())

    def finish(self, name, location=(0, 0, 0), paint=flat):
        mesh = bpy.data.meshes.new(name)
        mesh.from_pydata(self.points, [], self.faces)
        slots = {colour: slot for slot, colour in enumerate(dict.fromkeys(self.colours))}
        for colour in slots:
            mesh.materials.append(paint(colour))
        mesh.polygons.foreach_set("material_index", [slots[colour] for colour in self.colours])
        mesh.shade_smooth()
        mesh.set_sharp_from_angle(angle=0.9)
        return stage.add(name, mesh, location=location)
