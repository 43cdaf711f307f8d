"""Renders the manual's pictures into docs/pictures: all of them, or the pages that are named.

python tools/illustrate.py [page ...]

Each page is a generator that stages the mannequin and yields one rendered panel after another.
"""

import sys
import tempfile
from math import cos, radians, sin
from pathlib import Path

import bpy
import loader
import numpy as np
from mathutils import Vector

sys.path.append(str(loader.ROOT / "tests"))

import measure
import scenes
import sequences

WIDTH, HEIGHT = 800, 340
PAPER, INK = (0.91, 0.94, 0.96), (0.04, 0.015, 0.03)
RED, GOLD, BLUE, GRASS = (0.9, 0.05, 0.08), (1, 0.6, 0.08), (0.05, 0.35, 1), (0.4, 0.62, 0.3)
sakuga = bpy.ops.sakuga


def panel(at=(0, 0, 0.88), span=1.9, turn=25, tilt=4, share=4, sun=(58, -38)):
    """The pixels of a view `span` high, which takes one `share` of the picture's width.

    `sun` has the light's angles from above and from the view, in degrees.
    """
    scene, size = bpy.context.scene, (WIDTH // share, HEIGHT)
    away = Vector((sin(radians(turn)), -cos(radians(turn)), sin(radians(tilt))))
    scenes.camera(Vector(at) + 20 * away, at, size, type="ORTHO", ortho_scale=span)
    scene.camera.data.sensor_fit = "VERTICAL"
    bpy.data.objects["Sun"].rotation_euler = (radians(sun[0]), 0, radians(turn + sun[1]))
    scene.render.filepath = str(Path(bpy.app.tempdir, "panel.png"))
    bpy.ops.render.render(write_still=True)
    return np.reshape(bpy.data.images.load(scene.render.filepath).pixels, (*size[::-1], 4))


def inked(obj):
    scenes.select(obj)
    sakuga.cel_add()
    sakuga.lines_live(width=0.9, pressure=1)
    return scenes.select(obj)


def painted(obj, colour):
    from sakuga.bridge.shading import materials  # There only once the loader has run.

    obj.data.materials.append(materials.matte(obj.name, colour))
    obj.data.shade_smooth()
    return inked(obj)


def ball(colour, location, radius=0.045):
    bpy.ops.mesh.primitive_uv_sphere_add(radius=radius, location=location)
    return painted(bpy.context.object, colour)


def mannequin(clip="Idle", frame=1):
    rig = scenes.mannequin()
    scenes.play(rig, clip)
    bpy.context.scene.frame_set(frame)
    return inked(rig)


def fleshed_out(height):
    """A mannequin's bones, in a body that is made from them."""
    sakuga.mannequin_add(height=height)
    rig = bpy.context.object
    bpy.data.batch_remove(rig.children)
    for bone in rig.data.bones:
        bone.use_deform &= not bone.name.startswith(("hair", "skirt"))
    sakuga.body_from_bones()
    painted(rig.children[0], (0.45, 0.58, 0.8))
    return scenes.select(rig)


def swayed(**frames):
    sakuga.sway_setup()
    sakuga.sway_bake(**frames)


def bodies():
    rig = mannequin("Wave", 22)
    yield panel(turn=-12)
    scenes.play(rig, "Idle")
    yield panel(at=(0.01, 0, 1.33), span=0.66, turn=16)
    yield panel(turn=150)
    fleshed_out(1.6).location.x = 5
    yield panel(at=(5, 0, 0.88))


def retarget():
    actor = mannequin("Wave", 22)
    scenes.change(fleshed_out(1.8), location=(1.3, 0, 0))
    sakuga.retarget(source=actor.name)
    sakuga.mannequin_add(height=1.15)
    inked(scenes.change(bpy.context.object, location=(2.45, 0, 0)))
    sakuga.retarget(source=actor.name)
    yield panel(at=(1.1, 0, 0.96), span=2.1, turn=0, share=1)


def expressions():
    rig = mannequin()
    target = ball(RED, (0, 0, 0), 0.018)
    places = {1: (-0.12, -0.3, 1.56), 40: (0.11, -0.33, 1.36), 80: (0.12, -0.2, 1.58)}
    scenes.key(target, "location", places, "BEZIER")
    scenes.select(rig)
    bpy.context.scene.frame_end = 80
    sakuga.look_at_bake(target=target.name)
    sakuga.blink_bake()
    blink = bpy.data.objects[f"{rig.name} Face"].data.shape_keys.key_blocks["blink"]
    shut = 1 + int(measure.over(range(1, 81), lambda: blink.value).argmax())
    for frame in (1, 40, shut, 80):
        bpy.context.scene.frame_set(frame)
        yield panel(at=(0, 0, 1.43), span=0.52, turn=0, sun=(60, -20))


def sequence():
    stairs = sequences.ground(
        [
            (3, 0.68),
            *((-0.6 - 0.3 * (n // 2), 0.17 * (4 - (n + 1) // 2)) for n in range(8)),
            (-12, 0),
            (-12, -0.3),
            (3, -0.3),
        ]
    )
    for vertex in stairs.data.vertices:
        vertex.co.x /= 5
    painted(stairs, GRASS).data.shade_flat()
    rig, _ = mannequin(), sequences.curve([(0, 0, 1), (0, -7, 1)], "POLY")
    rig.sakuga.sequence.fit_path = True
    action = sequences.baked(
        rig, [("Walk", 3.5), ("Run", 1.5), ("Idle", 1), ("Bow", 0)], path="Path"
    )
    _, run, idle, bow = sequences.starts(action)
    for frame in (40, run + 14, idle + 3, bow + 28):
        bpy.context.scene.frame_set(frame)
        hips = rig.pose.bones["hips"].head
        yield panel(at=(0, hips.y - 0.1, 1.05), span=2.5, turn=90, tilt=8)


def contacts():
    import touches  # It needs the loader to have run.

    actor = scenes.change(mannequin("Idle"), location=(0, 9, 0))
    scenes.key(actor, "rotation_euler", {1: (0, 0, 0), 8: (0, 0, 0), 24: (radians(-90), 0, 0)})
    scenes.key(actor, "location", {8: (0, 9, 0), 24: (0, 9, 0.1)})
    chibi = inked(touches.mannequin("chibi").rig)
    bpy.ops.mesh.primitive_cube_add(location=(0, 0, -2), size=4)
    painted(bpy.context.object, GRASS)
    for is_kept in (False, True):
        scenes.select(chibi)
        sakuga.retarget(source=actor.name, contacts=is_kept)
        swayed()
        bpy.context.scene.frame_set(36)
        yield panel(at=(0, 0.83, 0.35), span=1.6, turn=90, tilt=8, share=2, sun=(40, -38))


def ik():
    target, rig = ball(GOLD, (0, 0, 0)), mannequin()
    sakuga.ik_body_goals()
    goals = {goal.bone: goal for goal in rig.sakuga.ik.goals}
    scenes.change(goals["hand.L"], target=target, use_rotation=False)
    for name in ("head", "hand.R"):
        goals[name].weight = 0
    for place in ((0.3, -0.25, 1.05), (0.3, -0.1, 1.62), (0.62, -0.1, 1.4), (0.55, -0.2, 0.72)):
        scenes.change(target, location=place)
        sakuga.ik_bake(frame_end=2)
        swayed(frame_end=2)
        yield panel(at=(0.19, 0, 0.88), turn=0)


def puppet():
    grip, rig = ball(GOLD, (0, 0, 0), 0.035), mannequin()
    rig.animation_data.action = None
    for bone, place in (
        ("hand.L", (0.3, -0.1, 1.62)),
        ("hand.R", (-0.42, -0.2, 1.3)),
        ("hips", (0.04, 0.05, 0.76)),
        ("foot.L", (0.25, 0.25, 0.4)),
    ):
        sakuga.puppet(bone=bone, location=place)
        swayed(frame_end=2)
        grip.location = rig.pose.bones[bone].head + Vector((0, -1, 0))
        yield panel(turn=0, tilt=0)


def feet():
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=1, y_subdivisions=80, size=1)
    ground = bpy.context.object
    for vertex in ground.data.vertices:
        vertex.co.y = 7 * vertex.co.y - 2
        vertex.co.z = 0.13 * (1 - cos(1.5 * vertex.co.y))
    painted(ground, GRASS)
    rig = mannequin("Walk")
    scenes.key(rig, "location", {1: (0, 0, 0), 121: (0, -5, 0)})
    sakuga.foot_lock(ground=ground.name, frame_start=1, frame_end=121)
    for frame in (1, 32, 63, 94):  # As far apart as a panel is wide, so the ground joins up.
        bpy.context.scene.frame_set(frame)
        yield panel(
            at=(0, rig.location.y, 0.92), span=31 / 24 * 4 * HEIGHT / WIDTH, turn=-90, tilt=12
        )


def humanoid():
    rig = mannequin()
    sakuga.humanoid_find()
    bones = [rig.pose.bones[part.bone] for part in rig.sakuga.humanoid.parts if part.bone]
    dots = [
        ball({"L": BLUE, "R": RED}.get(bone.name[-1], GOLD), (0, 0, 0), 0.022) for bone in bones
    ]
    for clip, frame in (("Idle", 1), ("Wave", 22), ("Walk", 1), ("Kick", 8)):
        scenes.play(rig, clip)
        bpy.context.scene.frame_set(frame)
        for dot, bone in zip(dots, bones, strict=True):
            dot.location = (bone.head.x, -2, bone.head.z)
        yield panel(turn=0, tilt=0)


def sway():
    rig = mannequin("Run")
    rig.sakuga.world.wind = (0, 4, 0)
    swayed()
    for frame in (18, 23):
        bpy.context.scene.frame_set(frame)
        yield panel(at=(0, 0.05, 1), span=2.2, turn=55)
    scenes.play(rig, "Jump")
    rig.sakuga.world.wind = (0, 0, 0)
    sakuga.sway_bake()
    for frame in (21, 28):
        bpy.context.scene.frame_set(frame)
        yield panel(at=(0, 0, 1), span=2.2, turn=-40)


def cloth():
    def draped(colour, location, rotation=(0, 0, 0), preset="COTTON", pinned=lambda _: False):
        bpy.ops.mesh.primitive_grid_add(
            x_subdivisions=48, y_subdivisions=48, size=1, location=location, rotation=rotation
        )
        obj = bpy.context.object
        if pins := [vertex.index for vertex in obj.data.vertices if pinned(vertex.co)]:
            obj.vertex_groups.new(name="Pin").add(pins, 1, "REPLACE")
        sakuga.cloth_setup(preset=preset)
        return painted(obj, colour)

    rig = mannequin("Run", 23)
    swayed()
    scenes.select(bpy.data.objects["Mannequin Skirt"])
    sakuga.cloth_setup()
    sakuga.cloth_bake()
    yield panel(at=(0, 0, 0.9), turn=55)
    scenes.change(rig, location=(0, 0, 50))

    flag = draped(RED, (10, 0, 0), (radians(90), 0, 0), "FLAG", lambda at: at.x < -0.499)
    scenes.change(flag, scale=(1.6, 1, 1)).sakuga.world.wind = (5, 0, 0)
    sakuga.cloth_bake()
    bpy.ops.mesh.primitive_cylinder_add(radius=0.02, depth=2, location=(9.18, 0, -0.45))
    painted(bpy.context.object, GOLD)
    bpy.context.scene.frame_set(32)
    yield panel(at=(9.95, 0, -0.05), span=1.6, turn=-22, tilt=20, share=2)

    ball(GOLD, (20, 0, -0.2), 0.17)
    sakuga.collider_add()
    draped(BLUE, (20, 0, 0)).sakuga.cloth.bending = 0.12
    sakuga.cloth_bake()
    yield panel(at=(20, 0, -0.35), span=1.4, tilt=6)


def physics():
    rig = mannequin()
    sakuga.ragdoll_setup(release=14)
    bob = ball(RED, (0, -1.1, 2.1), 0.16)
    sakuga.rigid_setup(mass=40)
    sakuga.rope_add(start=scenes.add("Hook", location=(0, 0, 2.2)).name, end=bob.name)
    cord = bpy.context.object
    for level in range(3):
        bpy.ops.mesh.primitive_cube_add(size=0.26, location=(0, 0.95, 0.13 + 0.26 * level))
        sakuga.rigid_setup(mass=1)
        sakuga.collider_add()
        painted(bpy.context.object, (GOLD, BLUE, GRASS)[level]).data.shade_flat()
    sakuga.physics_bake()
    painted(cord, INK)
    scenes.select(rig)
    swayed()
    for frame, along in ((9, -0.1), (23, 0.7)):
        bpy.context.scene.frame_set(frame)
        yield panel(at=(0, along, 1.1), span=2.4, turn=65, share=2)


def crowds():
    rig = scenes.change(scenes.mannequin(), location=(0, 100, 0))
    sakuga.cel_add()
    sakuga.lines_hull(world_width=0.008, colour=INK)
    goal = scenes.add("Goal", location=(0, -40, 0))
    sakuga.crowd_add(
        character=rig.name, count=30, location=(0, 0, 0), size=(7, 7, 0), goal=goal.name
    )
    bpy.context.object.sakuga.crowd.colour_variety = 0.7
    sakuga.crowd_bake()
    bpy.context.scene.frame_set(36)
    yield panel(at=(0, -1.4, 0.8), span=4.2, turn=35, tilt=14, share=1)


def crowd_looks():
    rig = scenes.change(scenes.mannequin(), location=(0, 100, 0))
    sakuga.sway_setup()
    sakuga.cel_add()
    sakuga.lines_hull(width=1.6)
    profile = [(0.28 * (step + end), 0.17 * step) for step in range(7) for end in (0, 1)]
    profile = [(-6, -0.17), (0, -0.17), *profile, (2.6, 1.02), (7.6, -0.8), (-6, -0.8)]
    count, points = len(profile), [(x, y, z) for x in (-0.6, 0.6) for y, z in profile]
    faces = [(n, n + count, (n + 1) % count + count, (n + 1) % count) for n in range(count)]
    ground = scenes.mesh("Ground", points, [*faces, range(2 * count - 1, count - 1, -1)])
    painted(ground, (0.8, 0.76, 0.68)).data.shade_flat()
    goal = scenes.add("Goal", location=(0, 7, 0))
    placed = {"count": 6, "arrangement": "ROWS", "location": (0, 0.8, 0), "size": (0.1, 6, 0)}
    sakuga.crowd_add(character=rig.name, goal=goal.name, terrain=ground.name, **placed)
    sakuga.crowd_bake()
    bpy.context.scene.frame_set(20)
    yield panel(at=(0, 1.7, 1.2), span=3.1, turn=84, tilt=5, share=1)


def crowd_states():
    rig = scenes.change(scenes.mannequin(), location=(0, 100, 0))
    sakuga.cel_add()
    sakuga.lines_hull(world_width=0.008, colour=INK)
    armies = []
    for x in (-6, 6):
        sakuga.crowd_add(character=rig.name, count=24, location=(x, 0, 0), size=(8, 8, 0))
        armies.append(bpy.context.object)
    scenes.select(*armies)
    sakuga.crowd_preset(preset="BATTLE")
    armies[0].sakuga.crowd.colour_variety = 1
    sakuga.crowd_bake(frame_end=200)
    bpy.context.scene.frame_set(200)
    yield panel(at=(0, 0, 0.6), span=7, turn=15, tilt=24, share=2)

    profile = [(40 + 0.9 * (n // 2), 0.42 * ((n + 1) // 2)) for n in range(9)]
    corners = [(x, y, z) for y, z in profile for x in (-4, 4)]
    steps = scenes.mesh("Steps", corners, [(n, n + 1, n + 3, n + 2) for n in range(0, 16, 2)])
    painted(steps, (0.6, 0.62, 0.7)).data.shade_flat()
    scenes.add("Stage", location=(0, 28, 0))
    sakuga.crowd_add(character=rig.name, count=40, surface="Steps", arrangement="TIERS")
    sakuga.crowd_preset(preset="AUDIENCE", target="Stage", seated=True, wave=True)
    scenes.change(bpy.context.object.sakuga.crowd, trigger=True, colour_variety=0.7)
    sakuga.crowd_bake(frame_end=48)
    bpy.context.scene.frame_set(48)
    yield panel(at=(0, 41.5, 1.3), span=5, turn=12, tilt=8, share=2)


def lines():
    rig = scenes.mannequin()
    scenes.play(rig, "Wave")
    bpy.context.scene.frame_set(22)
    sakuga.lines_live(width=1.2, pressure=1)
    views = ({"turn": -12}, {"at": (0.05, 0, 1.3), "span": 0.7, "turn": 16})
    sakuga.cel_add()
    coloured = [panel(**view) for view in views]
    sakuga.cel_clear()
    drawn = ("Lashes", "Brows", "Iris Dark", "Lips")
    for material in bpy.data.materials:
        if material.name.startswith(rig.name):
            inputs = material.node_tree.nodes["Principled BSDF"].inputs
            inputs["Base Color"].default_value = (0, 0, 0, 1)
            inputs["Emission Strength"].default_value = not material.name.endswith(drawn)
            material.cycles.emission_sampling = "NONE"
    yield from (*(panel(**view) for view in views), *coloured[::-1])


def tones():
    mannequin()
    for count, turn in ((2, 30), (3, 10), (4, -10), (5, -30)):
        sakuga.cel_add(tones=count)
        yield panel(at=(0, 0, 1.26), span=0.8, turn=turn)


def face():
    """With the normals of an imported model, as the mannequin's own would be kept."""
    scenes.play(rig := scenes.mannequin(), "Idle")
    skin = bpy.data.objects[f"{rig.name} Face"].data
    skin.attributes.remove(skin.attributes["custom_normal"])
    inked(rig)
    for sun in ((58, -38), (75, 80), (15, 0), (70, 170)):
        yield panel(at=(0, 0, 1.41), span=0.46, turn=8, sun=sun)


def web():
    import browsers  # Only this picture needs Playwright and Chromium.

    scenes.mannequin()
    sakuga.sway_setup()
    path, shot = (Path(bpy.app.tempdir, name) for name in ("page.html", "page.png"))
    sakuga.export_web(filepath=str(path))
    with (
        browsers.chromium() as browser,
        browsers.opened(browser, path, (WIDTH, HEIGHT), device_scale_factor=2) as page,
    ):
        browsers.show(page, "Wave", 22)
        page.evaluate(
            "hint.hidden = true, sakuga.camera.magnify(2.6), sakuga.camera.pan(0, 0.3, 2)"
        )
        page.wait_for_timeout(3000)
        page.screenshot(path=shot)
    pixels = np.reshape(bpy.data.images.load(str(shot)).pixels, (HEIGHT, 2, WIDTH, 2, 4))
    yield pixels.mean((1, 3))


PAGES = (
    bodies,
    retarget,
    contacts,
    sequence,
    expressions,
    ik,
    puppet,
    feet,
    humanoid,
    sway,
    cloth,
    physics,
    crowds,
    crowd_states,
    crowd_looks,
    lines,
    tones,
    face,
    web,
)


def studio():
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = bpy.context.scene
    scene.frame_end = 36
    scenes.change(scene.render, engine="CYCLES", film_transparent=True)
    scenes.change(scene.cycles, samples=12, max_bounces=0, use_denoising=False, filter_width=1.2)
    scenes.add("Sun", bpy.data.lights.new("Sun", "SUN"))
    scenes.camera()
    sakuga.cel_fix_view()


def save(panels, path):
    pixels = np.hstack(panels)
    cover = pixels[..., 3:]
    image = bpy.data.images.new(path.stem, WIDTH, HEIGHT)
    image.pixels = (pixels * cover + np.array((*PAPER, 1)) * (1 - cover)).ravel()
    image.file_format = "WEBP"
    image.save(filepath=str(path), quality=76)


def main(names):
    folder = loader.ROOT / "docs" / "pictures"
    folder.mkdir(exist_ok=True)
    for page in PAGES:
        if page.__name__ in names or not names:
            studio()
            save(list(page()), folder / f"{page.__name__}.webp")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as repository:
        loader.enable(repository)
        main(sys.argv[1:])
