"""The whole of `crowd_bake`, in the air beside Blender's boid particles, and on the ground."""

import tempfile
from pathlib import Path

import bpy
import extras
import numpy as np
import scenes
from common import fresh, play, seconds

sakuga = bpy.ops.sakuga
DENSITY = 0.25
"""Agents a cubic metre."""
FLOCKS = ((1000, 250, 4), (10_000, 48, 10), (50_000, 48, 20), (100_000, 48, None))
"""Agents, frames, and how many times faster than the particles they are to be."""
RUNNERS = {
    "kaykit_mage.glb": "Running_A",
    "quaternius_dress.fbx": "Female_Run",
    "fox.glb": "Run",
}


def particles(count, frames):
    fresh(frames)
    bpy.ops.mesh.primitive_cube_add(size=(count / DENSITY) ** (1 / 3))
    settings = bpy.context.object.modifiers.new("Boids", "PARTICLE_SYSTEM").particle_system.settings
    scenes.change(
        settings,
        count=count,
        frame_end=1,
        lifetime=frames,
        emit_from="VOLUME",
        distribution="RAND",
        physics_type="BOIDS",
    )
    return 1000 * seconds(play, 1) / frames


def baking():
    return 1000 * seconds(sakuga.crowd_bake) / bpy.context.scene.frame_end


def flock(count, frames, crowding=1):
    """When crowded, the bodies and their sight stay as they are, and only the space shrinks."""
    fresh(frames)
    bpy.ops.mesh.primitive_cube_add(size=0.5)
    side, shrunk = (count / DENSITY) ** (1 / 3), crowding ** (-1 / 3)
    sakuga.crowd_add(count=count, mode="AIR", size=(side,) * 3)
    crowd = bpy.context.object
    if crowding > 1:
        crowd.data.transform(np.diag([shrunk] * 3 + [1]).tolist())
        crowd.sakuga.crowd.bounds = (side * shrunk,) * 3
    return baking()


def army():
    """Mannequins that idle, walk and run, over hills and round rocks to a goal."""
    fresh(250)
    rig = scenes.mannequin()
    x, y = np.mgrid[-250:251:5, -400:251:5].astype(float)
    corner = np.arange(x.size).reshape(x.shape)[:-1, :-1].ravel()
    quads = corner[:, None] + (0, x.shape[1], x.shape[1] + 1, 1)
    points = np.dstack([x, y, 5 * np.sin(x / 23) * np.cos(y / 31)]).reshape(-1, 3)
    scenes.mesh("Hills", points, quads.tolist())
    rocks = bpy.data.collections.new("Rocks")
    for place in np.random.default_rng(0).uniform(-100, 100, (30, 2)):
        bpy.ops.mesh.primitive_cylinder_add(radius=3, depth=20, location=(*place, 0))
        rocks.objects.link(bpy.context.object)
    scenes.add("Goal", location=(0, -300, 0))
    sakuga.crowd_add(
        character=rig.name, count=10_000, goal="Goal", terrain="Hills", obstacles="Rocks"
    )
    return rig


def opposed(rig, count, arrangement, gap):
    """Two crowds of the default size that face each other, `gap` body radii apart."""
    crowds = []
    for side in (1, -1):
        sakuga.crowd_add(character=rig.name, count=count, arrangement=arrangement, seed=side + 1)
        crowds.append(crowd := bpy.context.object)
        settings = crowd.sakuga.crowd
        crowd.location.y = side * (settings.size[1] + gap * settings.radius) / 2
        crowd.rotation_euler.z = np.pi * (side < 0)
    scenes.select(*crowds)
    return crowds


def crossing(name, arrangement):
    """Two armies of 500 that run through each other, until their rear ranks have about passed."""
    fresh(1)
    rig = scenes.load(name) if name in RUNNERS else scenes.mannequin()
    run = RUNNERS.get(name, "Run")
    scenes.play(rig, next(each for each in bpy.data.actions.keys() if each.endswith(run)))
    crowds, scene = opposed(rig, 500, arrangement, gap=40), bpy.context.scene
    for crowd in crowds:
        settings = crowd.sakuga.crowd
        settings.goal = scenes.add("Goal", location=-20 * crowd.location)
    step = settings.speed / scene.render.fps
    scene.frame_end = round(1.25 * (abs(crowd.location.y) + settings.size[1] / 2) / step)
    sakuga.crowd_bake()
    frames = np.linspace(1, scene.frame_end, 30, dtype=int).tolist()
    places = np.hstack([extras.places(crowd, frames) for crowd in crowds])
    pace = np.abs(places[-1] - places[0])[:, 1].mean() / (step * (scene.frame_end - 1))
    radii = np.hstack([extras.radii(crowd) for crowd in crowds])
    apart = (np.linalg.norm(each[:, None] - each, axis=-1) for each in places)
    closest = min((each / np.add.outer(radii, radii) + np.eye(1000)).min() for each in apart)
    return f"{pace:.0%} of their pace, {closest:.2f} bodies apart"


def battle(count):
    """Two armies of mannequins, whose fronts meet within two seconds."""
    fresh(250)
    opposed(rig := scenes.mannequin(), count // 2, "BOX", gap=40)
    sakuga.crowd_preset(preset="BATTLE")
    return rig


def still(rig):
    """The character itself is not the crowd's cost."""
    for obj in (rig, *rig.children_recursive):
        obj.animation_data_clear()


def megabytes():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "crowd.blend")
        bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, compress=False)
        return path.stat().st_size / 1e6


def playback():
    return f"{1000 * seconds(play) / bpy.context.scene.frame_end:.1f} ms a frame"


def run():
    for count, frames, factor in FLOCKS:
        own, peer = flock(count, frames), "works"
        if factor:
            theirs = particles(count, frames)
            peer = f"boid particles {theirs:.1f}: {theirs / own:.1f} times faster; target {factor}"
        yield f"crowd_bake, {count:,} in the air", f"{own:.2f} ms a frame", peer
    ratio = flock(10_000, 48, crowding=100) / flock(10_000, 48)
    yield (
        "crowd_bake, 10,000 in a 100 times denser clump",
        f"{ratio:.1f} times the cost",
        "at most 5",
    )
    flock(10_000, 250)
    yield "Playback of 10,000 in the air", playback(), "3 ms"
    yield "File with 250 frames of them", f"{megabytes():.0f} MB", "100 MB"

    rig = army()
    yield "crowd_bake, 10,000 on hills with obstacles", f"{baking():.1f} ms a frame", "10 ms"
    still(rig)
    yield "Playback of 10,000 on the ground", playback(), "3 ms"
    yield "File with 250 frames of them", f"{megabytes():.0f} MB", "100 MB"

    costs = []
    for count, bake_target, play_target in ((1000, "", ""), (10_000, "12 ms", "5 ms")):
        rig = battle(count)
        first = 1000 * seconds(sakuga.crowd_bake, 1) / bpy.context.scene.frame_end
        costs.append(baking())
        cost = f"{costs[-1]:.1f} ms a frame, {first:.1f} the first time"
        yield f"crowd_bake, a battle of {count:,}", cost, bake_target
        still(rig)
        yield f"Playback of a battle of {count:,}", playback(), play_target
    yield "A battle ten times as large", f"{costs[1] / costs[0]:.1f} times the cost", "at most 10"

    for name in ("mannequin", *(RUNNERS if scenes.ASSETS.is_dir() else ())):
        for arrangement in ("BOX", "ROWS"):
            label = f"Two running armies of 500 cross, {name}, {arrangement.lower()}"
            yield label, crossing(name, arrangement), "90%, 0.95"
