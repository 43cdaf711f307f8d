"""Slopes and stairs of known heights, and how far agents' feet are off them."""

from itertools import pairwise

import bpy
import extras
import flocks
import measure
import numpy as np
import scenes
from mathutils.bvhtree import BVHTree
from sakuga.bridge.nodes import crowd_nodes, modifiers
from sakuga.bridge.nodes.vertex_cache import StoredCache
from sakuga.jobs.crowd import character_poses

TREAD, RISER = 0.28, 0.17
SIDE = 30
DOWN = 0.015


def _strips(name, profile):
    """The profile (y, z), drawn out along X."""
    points = [(x, y, z) for y, z in profile for x in (-SIDE, SIDE)]
    faces = [(n, n + 1, n + 3, n + 2) for n in range(0, len(points) - 2, 2)]
    return scenes.mesh(name, points, faces)


def slope(degrees=20):
    """Returns the mesh, which rises along Y, and its height as a function of points."""
    rise = np.tan(np.radians(degrees))
    return _strips("Slope", [(y, y * rise) for y in (-SIDE, SIDE)]), lambda at: at[..., 1] * rise


def stairs(tread=TREAD, riser=RISER):
    steps = range(-round(SIDE / tread), round(SIDE / tread))
    profile = [((step + end) * tread, step * riser) for step in steps for end in (0, 1)]
    return _strips("Stairs", profile), lambda at: np.floor(at[..., 1] / tread) * riser


def walkers(rig, terrain, way, count=6, speed=None, frames=36):
    """A baked crowd that goes that `way` (x, y) at that speed, or else at its walk's."""
    goal = scenes.add("Goal", location=(*np.multiply(way, 0.9 * SIDE), 0))
    side = 2 * count**0.5 + 1
    crowd, settings = extras.add(
        character=rig.name, count=count, size=(side, side, 0), goal=goal.name, location=(0, 0, 0)
    )
    settings.terrain = terrain
    settings.speed = settings.speed if speed is None else speed
    bpy.ops.sakuga.crowd_bake(frame_end=frames)
    return crowd


def without_close_ups(crowd):
    """Have every agent share its pose, as those of the far ranks do."""
    tree = crowd.sakuga.crowd.tree
    socket = next(node for node in tree.nodes if node.type == "GROUP").inputs["Stand-ins"]
    tree.links.remove(socket.links[0])
    socket.default_value = True


def block_figure(*kept):
    """The mannequin's rig and clips with boxes for legs, and those of her parts that are `kept`."""
    rig = scenes.mannequin()
    own = [each for each in rig.children_recursive if each.name.split()[-1] not in kept]
    bpy.data.batch_remove(own)
    boxes = {"head": ((-0.1, -0.1, 1.3), (0.1, 0.1, 1.55))}
    for side in "LR":
        x, y, _ = rig.data.bones[f"foot.{side}"].head_local
        boxes[f"foot.{side}"] = (x - 0.035, y - 0.14, 0), (x + 0.035, y + 0.04, 0.06)
        for name in (f"thigh.{side}", f"shin.{side}"):
            bone = rig.data.bones[name]
            boxes[name] = (
                np.add(bone.tail_local, (-0.03, -0.03, 0.05)),
                np.add(bone.head_local, 0.03),
            )
    points = np.concatenate([flocks.box(*box).reshape(-1, 3) for box in boxes.values()])
    skin = scenes.mesh("Blocks", points, np.arange(len(points)).reshape(-1, 3).tolist(), parent=rig)
    for number, name in enumerate(boxes):
        skin.vertex_groups.new(name=name).add(range(36 * number, 36 * number + 36), 1, "ADD")
    skin.modifiers.new("Armature", "ARMATURE").object = rig
    return scenes.select(rig)


def span_of(rig, part):
    """The vertices of the character's mesh of that name, among an agent's."""
    parts = character_poses.parts_of(bpy.context.scene, rig)
    ends = np.cumsum([len(each.data.vertices) for each in parts])
    number = [each.name for each in parts].index(part)
    return slice(ends[number] - len(parts[number].data.vertices), ends[number])


def _points(mesh):
    points = np.empty((len(mesh.vertices), 3), np.float32)
    mesh.vertices.foreach_get("co", points.ravel())
    return points


def clip_poses(crowd, frames):
    """The poses (poses, vertices, 3) on a level floor, and each agent's (frames, agents)."""
    tree = crowd.sakuga.crowd.tree
    table = crowd_nodes.table_of(tree).evaluated_get(bpy.context.evaluated_depsgraph_get())
    geometry = table.evaluated_geometry()
    handles = geometry.instances_pointcloud().attributes[".reference_index"].data
    references = geometry.instance_references()
    poses = np.array([_points(references[each.value].mesh) for each in handles[1:]])
    cache = StoredCache.among(modifiers.read_by(tree), 24)
    rows = cache.read("pose", np.array(frames), np.arange(len(crowd.data.vertices)))
    return poses, rows.astype(int) - 1


def errors(crowd, height, frames):
    """How far each pose (frames, agents) is off the ground, by its feet and by its whole mesh.

    A foot that its clip has down must touch the ground, and no foot may be in it. The mesh's lowest
    point is judged in the same way.
    """
    poses, rows = clip_poses(crowd, np.concatenate([frames, np.add(frames, 1)]))
    rows, later = np.split(rows, 2)
    tall = np.ptp(poses[0, :, 2])
    # Long hair may come as low, but not for as long.
    is_low = np.quantile(poses[..., 2], 0.1, axis=0) < 0.04 * tall
    is_left = poses[..., 0].mean(0) > poses[:, is_low, 0].mean()
    parts = is_low & is_left, is_low & ~is_left, slice(None)
    level = np.stack([poses[:, part, 2].min(1) for part in parts], -1)[rows]
    along = np.stack([poses[:, part, 1].mean(1) for part in parts], -1)
    swings = along[later] < along[rows] - 0.005
    is_down = level < DOWN
    is_down[..., :2] &= ~swings[..., :2]

    def clearances():
        above = np.array([points[:, 2] - height(points) for points in extras.shapes(crowd)])
        return np.stack([above[:, part].min(1) for part in parts], -1)

    found = measure.over(frames, clearances)
    off = np.where(is_down, np.abs(found - level), -found)
    return off[..., :2].max(-1), off[..., 2]


def legs_through_skirt(rig, crowd, frames):
    """For each pose, whether the middle of a leg of the mannequin crosses her skirt."""
    skirt = bpy.data.objects[f"{rig.name} Skirt"]
    faces = [face.vertices[:] for face in skirt.data.polygons]
    body = bpy.data.objects[f"{rig.name} Body"]
    rest = _points(body.data)
    # The legs' middles are those of rings of skin, so that only the agent's mesh is read.
    rings = []
    for side in "LR":
        hip, knee = (
            np.array(rig.data.bones[f"{each}.{side}"].head_local) for each in ("thigh", "shin")
        )
        is_near = measure.norm(rest[:, :2] - knee[:2]) < 0.1
        is_near &= rest[:, 0] * hip[0] > 0
        levels = np.linspace(hip[2] - 0.06, knee[2], 5)
        rings.append([is_near & (np.abs(rest[:, 2] - level) < 0.03) for level in levels])
    of_skirt, of_body = span_of(rig, skirt.name), span_of(rig, body.name)

    def crosses(points):
        surface = BVHTree.FromPolygons(points[of_skirt].tolist(), faces)
        middles = ([points[of_body][ring].mean(0) for ring in leg if ring.any()] for leg in rings)
        return any(
            surface.ray_cast(start, end - start, measure.norm(end - start))[0] is not None
            for leg in middles
            for start, end in pairwise(leg)
        )

    return measure.over(frames, lambda: list(map(crosses, extras.shapes(crowd))))


def sliding(crowd, frames):
    """How far the feet that are down move over the ground, as a share of their agents' way.

    Also returns the largest jerk of a head, up or down, from one frame to the next.
    """
    poses, rows = clip_poses(crowd, frames)
    tall, shapes = np.ptp(poses[0, :, 2]), extras.played(crowd, frames)
    is_low = np.quantile(poses[..., 2], 0.1, axis=0) < 0.04 * tall
    is_down = poses[:, is_low, 2][rows] < DOWN
    moves = measure.norm(np.diff(shapes[:, :, is_low, :2], axis=0))
    stillest = np.where(is_down[1:] & is_down[:-1], moves, np.inf).min(2)
    ways = measure.norm(np.diff(extras.places(crowd, frames)[..., :2], axis=0))
    stands, head = np.isfinite(stillest), shapes[:, :, poses[0, :, 2].argmax(), 2]
    return stillest[stands].sum() / ways[stands].sum(), np.abs(np.diff(head, 2, axis=0)).max()


def deforming(terrain, change):
    """Key a shape of the mesh that is higher by `change` of its points, in full on frame 9."""
    terrain.shape_key_add()
    shape, points = terrain.shape_key_add(), _points(terrain.data)
    points[:, 2] += change(points)
    shape.data.foreach_set("co", points.ravel())
    scenes.key(shape, "value", {1: 0, 9: 1, 60: 0.5}, "LINEAR")
    return lambda at: shape.value * change(at)


def waves():
    """Level at first, and then waves 4 long and 0.4 high."""
    level = _strips("Waves", [(y, 0) for y in np.arange(-SIDE, SIDE, 0.1)])
    return level, deforming(level, lambda at: 0.2 * np.sin(at[..., 1] * np.pi / 2))


def sagging_stairs():
    terrain, height = stairs()
    sag = deforming(terrain, lambda at: 0.6 * np.cos(at[..., 1] / 4) + 0.1 * at[..., 0])
    return terrain, lambda at: height(at) + sag(at)
