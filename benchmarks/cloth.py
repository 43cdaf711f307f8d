"""A sheet that is pinned at two corners falls over a mesh sphere, beside Blender's own cloth."""

from pathlib import Path

import bpy
import measure
import scenes
from common import fresh, play, seconds
from sheets import hold, loose, stretch, tube

FRAMES = 48
NODES = Path(
    bpy.utils.system_resource("DATAFILES"), "assets/nodes/geometry_nodes_dynamics_assets.blend"
)


def build(side):
    fresh(FRAMES)
    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.25, location=(0, 0, -0.45))
    return bpy.context.object, hold(loose(side - 1), [side * (side - 1), side * side - 1])


def sakuga(ball, sheet):
    scenes.select(ball)
    bpy.ops.sakuga.collider_add()
    scenes.select(sheet)
    bpy.ops.sakuga.cloth_setup(pin_group="Held")
    return seconds(bpy.ops.sakuga.cloth_bake)


def modifier(ball, sheet):
    ball.modifiers.new("Collision", "COLLISION")
    sheet.modifiers.new("Cloth", "CLOTH").settings.vertex_group_mass = "Held"
    return seconds(play, 1)


def cloth_nodes(ball, sheet):
    with bpy.data.libraries.load(str(NODES)) as (_, loaded):
        loaded.node_groups = ["Collider", "Cloth Dynamics (Experimental)"]
    for obj, group in zip((ball, sheet), loaded.node_groups, strict=True):
        obj.modifiers.new("Nodes", "NODES").node_group = group
    sockets = {
        each.name: each.identifier
        for each in group.interface.items_tree
        if each.item_type == "SOCKET"
    }
    inputs = sheet.modifiers["Nodes"].properties.inputs
    scenes.change(getattr(inputs, sockets["Pin Group"]), type="ATTRIBUTE", attribute_name="Held")
    effectors = bpy.data.collections.new("Effectors")
    effectors.objects.link(ball)
    getattr(inputs, sockets["Effectors Collection"]).value = effectors
    sheet.update_tag()
    return seconds(play, 1)


def result(way, side):
    """The milliseconds a frame, and a text on the quality."""
    ball, sheet = build(side)
    took = 1000 * way(ball, sheet) / FRAMES
    shapes = measure.over(range(1, FRAMES + 1), lambda: measure.vertices(sheet))
    inside = 1000 * max(0.25 - measure.norm(shapes - ball.location).min(), 0)
    return took, f"{stretch(sheet, shapes) - 1:.1%} stretch, {inside:.0f} mm inside"


def gown(meets_mesh=False):
    """30,000 vertices, skinned to the running mannequin."""
    fresh(FRAMES)
    rig = scenes.mannequin()
    scenes.play(rig, "Run")
    obj = tube(rig, 1.0, 0.35, (0.15, 0.45), sides=250, rings=119)
    rig.sakuga.world.pre_roll = 0
    bpy.ops.sakuga.cloth_setup()
    if meets_mesh:
        obj.sakuga.cloth.body = "NONE"
        bpy.data.objects["Mannequin Body"].sakuga.is_collider = True
    return 1000 * seconds(bpy.ops.sakuga.cloth_bake) / FRAMES


def run():
    peers = {"Cloth modifier": modifier} | ({"Cloth nodes": cloth_nodes} if NODES.exists() else {})
    for side in (32, 64):
        own, quality = result(sakuga, side)
        results = {name: result(way, side) for name, way in peers.items()}
        theirs = (
            f"{name} {ms:.0f} ({ms / own:.1f}×), {text}" for name, (ms, text) in results.items()
        )
        yield f"cloth_bake, {side}×{side}", f"{own:.0f} ms a frame, {quality}", "; ".join(theirs)
    yield "cloth_bake, a gown of 30k vertices", f"{gown():.0f} ms a frame", "Target 50 ms"
    yield "The same, with the 15k-vertex body as collider", f"{gown(True):.0f} ms a frame", ""
