"""Slopes and stairs of known heights, and how far agents' feet are off them."""

import bpy
import extras
import measure
import numpy as np
import scenes
from sakuga.bridge.nodes import modifiers
from sakuga.bridge.nodes.vertex_cache import StoredCache
from sakuga.jobs.crowd import instancing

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


def _points(mesh):
    points = np.empty((len(mesh.vertices), 3), np.float32)
    mesh.vertices.foreach_get("co", points.ravel())
    return points


def clip_poses(crowd, frames):
    """The poses (poses, vertices, 3) on a level floor, and each agent's (frames, agents)."""
    tree = crowd.sakuga.crowd.tree
    table = instancing.table_of(tree).evaluated_get(bpy.context.evaluated_depsgraph_get())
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
    is_low = poses[..., 2].min(0) < 0.04 * np.ptp(poses[0, :, 2])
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
