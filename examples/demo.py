"""Builds a shot with every main job, and writes it to out/.

blender --background --factory-startup --python examples/demo.py -- [character file]
"""

import re
import sys
import tempfile
from math import radians
from pathlib import Path

import bpy
from mathutils import Vector

ROOT = Path(__file__).resolve().parents[1]
sys.path += [str(ROOT / "tools"), str(ROOT / "examples")]

import loader  # noqa: E402
from showcase import cast, film, modelling, props, scenery, stage  # noqa: E402

FIRST, LEAP, HIT, RECOIL, LANDING, LAST = 1, 21, 28, 31, 42, 92
"""The frames of the shot's beats."""
STILL = 30
INK = (0.035, 0.012, 0.04)
sakuga = bpy.ops.sakuga


def build(character=None, first=FIRST, last=LAST):
    scene = bpy.context.scene
    ninja = cast.ninja()
    heroine, mount = cast.heroine(character)
    scene.frame_start, scene.frame_end, scene.render.fps = first, last, 24
    film.add_camera()
    ground, buildings = build_set()
    tone(heroine, ninja)

    add_crowds(ninja, ground)
    perform(heroine, mount, ninja)
    swing_hair(heroine)
    things = knock_over(ninja) + fly_banners()
    tone(*things, *buildings)
    draw(heroine, ninja, things, buildings)
    scene.frame_set(STILL)
    return heroine


def tone(*objects, shade=None, threshold=None):
    stage.select(*objects)
    sakuga.cel_add(tones=2, light="Sun", separate=bool(shade))
    if shade:
        settings = objects[0].sakuga.cel.shader.nodes["Settings"].inputs
        settings["Shade 1"].default_value = (*shade, 1)
        settings["Threshold 1"].default_value = threshold


def build_set():
    sakuga.cel_fix_view()
    scenery.sun()
    scenery.backdrop()
    tone(scenery.clouds(), shade=(0.66, 0.78, 0.97), threshold=0.55)
    tone(scenery.trees(), shade=(0.8, 0.62, 0.8), threshold=0.6)
    return scenery.ground(), [scenery.gate(), scenery.stone_lanterns()]


def add_crowds(ninja, ground):
    """More ninjas pour through the gate, under a flock of birds and in a drift of petals."""
    foot_of_hill = stage.add("Foot of the Hill", location=(scenery.AVENUE, -8, 0))
    sakuga.crowd_add(
        character=ninja.name,
        count=44,
        location=(scenery.AVENUE, 21, 0),
        size=(3.6, 13, 0),
        goal=foot_of_hill.name,
        terrain=ground.name,
    )
    horde = bpy.context.object
    horde.sakuga.crowd.speed, horde.sakuga.crowd.separation = 3, 0.2

    downwind = stage.add("Downwind", location=(-80, 0, 4))
    birds = add_flock(props.bird(), downwind, 3, count=36, location=(9, 20, 8.5), size=(16, 6, 3))
    petals = add_flock(props.petal(), downwind, 1.2, count=300, location=(1, 1.5, 1.9), size=(16, 6, 3.2))
    stage.select(horde, birds, petals)
    sakuga.crowd_bake()


def add_flock(flier, goal, speed, **placement):
    sakuga.crowd_add(character=flier.name, mode="AIR", goal=goal.name, **placement)
    flier.location.z = -5
    bpy.context.object.sakuga.crowd.speed = speed
    return bpy.context.object


def perform(heroine, mount, ninja):
    """She runs in, kicks in mid-air, spins down and waves."""
    rest = cast.body_parts(heroine)
    leg = (rest["thigh.R"] - rest["foot.R"]).length if rest else 0.5
    x = -0.2 - leg
    mount.parent = track = stage.add("Track")
    path = {FIRST: (x - 3 * (HIT - FIRST) / 24, 0, 0), HIT: (x, 0, 0), RECOIL: (x, 0, 0), LANDING: (-1.15, 0, 0)}
    stage.key(track, "location", path, "LINEAR")
    rise = {LEAP - 1: 0, LEAP + 3: 0.3, HIT: 0.46, RECOIL: 0.47, RECOIL + 4: 0.44, LANDING - 2: 0.1, LANDING - 1: 0}
    stage.key(track, "delta_location", {frame: (0, 0, z) for frame, z in rise.items()})
    turns = {RECOIL: 90, LANDING: 365}
    stage.key(track, "rotation_euler", {f: (0, 0, radians(turn)) for f, turn in turns.items()})
    if not rest:
        print(f"'{heroine.name}' is no humanoid, so it keeps the motion that it has.")
        return

    # The ninja acts it out from four clips in his NLA, and she takes it from him.
    animation = ninja.animation_data
    animation.action = None
    tracks = []
    for clip, start, skip, blend in (("Run", FIRST, 0, 0), ("Kick", LEAP - 1, 6, 4), ("Jump", RECOIL, 12, 6), ("Wave", LANDING + 4, 0, 8)):
        tracks.append(animation.nla_tracks.new())
        strip = tracks[-1].strips.new(clip, start, bpy.data.actions[clip])
        strip.action_frame_start += skip
        strip.repeat = 2 if clip == "Run" else 1
        strip.blend_in, strip.extrapolation = blend, "HOLD_FORWARD"
    stage.select(heroine)
    sakuga.retarget(source=ninja.name, fit_range=False)
    for each in tracks:
        animation.nla_tracks.remove(each)
    sakuga.foot_lock()

    # IK puts one foot on his chest, and tucks the other under her.
    bones = heroine.sakuga.humanoid.parts
    hip = rest["thigh.R"].z
    for part, target, frames in (
        ("foot.R", stage.add("Chest", location=(-0.2, -0.05, 1.3)), (HIT - 3, HIT, RECOIL, RECOIL + 3)),
        ("foot.L", stage.add("Tuck", None, track, (0.08, 0.2 * leg, hip - 0.4 * leg)), (LEAP, HIT - 1, RECOIL + 1, LANDING - 3)),
    ):
        sakuga.ik_goal_add(bone=bones[part].bone)
        goal = heroine.sakuga.ik.goals[-1]
        goal.target, goal.solver = target, "TWO_BONE"
        stage.key(goal, "weight", dict(zip(frames, (0, 1, 1, 0), strict=True)))
    sakuga.ik_bake()


def swing_hair(rig):
    stage.select(rig)
    rig.sakuga.world.wind = (-1.5, 0.5, 0)
    try:
        sakuga.sway_setup()
    except RuntimeError:
        print(f"'{rig.name}' has no bones to sway, so the demo goes on without.")
    else:
        sakuga.sway_bake()
    for part in stage.meshes_of(rig):
        if re.search("cape|cloak", part.name, re.I):
            stage.select(part)
            sakuga.cloth_setup()
            sakuga.cloth_bake()


def knock_over(ninja):
    """He charges, goes limp at her kick, and flies through the lanterns into the barrels."""
    ninja.animation_data.action = bpy.data.actions["Run"]
    ninja.parent = track = stage.add("Ninja's Track")
    track.rotation_euler.z = radians(-90)
    stage.key(track, "location", {FIRST: (3 * (HIT - FIRST) / 24, 0, 0), HIT: (0, 0, 0)}, "LINEAR")
    stage.select(ninja)
    sakuga.ragdoll_setup(release=HIT, velocity=(6.4, 2.8, 3.4), spin=(-2, 3, 0))

    middle, along = Vector((2.2, 1.9, 0)), Vector((0.85, -0.53, 0))
    barrels = [
        props.barrel(middle + props.BARREL * (1.04 * (place - (3 - row) / 2) * along + Vector((0, 0, row))))
        for row in range(4)
        for place in range(4 - row)
    ]
    stage.select(*barrels)
    sakuga.rigid_setup(mass=3, bounce=0.3)

    middle -= Vector((0.3, 0.48, 0))
    things = [*barrels, props.gantry(middle - 1.25 * along, middle + 1.25 * along, 2.7)]
    for place in range(-2, 3):
        above = middle + 0.45 * place * along + Vector((0, 0, 2.7))
        lantern = props.lantern(above - Vector((0, 0, 1 - 0.12 * abs(place))), (scenery.RED, scenery.WHITE)[place % 2])
        stage.select(lantern)
        sakuga.rigid_setup(mass=0.6)
        sakuga.rope_add(start=stage.add("Hook", location=above).name, end=lantern.name)
        rope = bpy.context.object
        rope.sakuga.physics.links, rope.sakuga.physics.thickness = 5, 0.018
        rope.data.materials.append(modelling.flat(props.STRAW))
        things += [lantern, rope]
    sakuga.physics_bake()
    return things


def fly_banners():
    things = []
    for side, y in ((-1, 6.5), (-1, 10.5), (1, 6.5), (1, 10.5)):
        at = (scenery.AVENUE + 3 * side + 0.3, y, scenery.height(y))
        pole, flag = props.banner(at, scenery.RED if y < 8 else props.INDIGO)
        flag.sakuga.world.wind = (-3, -1.5, 0)
        stage.select(flag)
        sakuga.cloth_setup(preset="FLAG")
        flag.sakuga.cloth.quality = 8
        sakuga.cloth_bake()
        things += [pole, flag]
    return things


def draw(heroine, ninja, things, buildings):
    stage.select(heroine, ninja, *things, *buildings)
    sakuga.lines_generate(animated=True, width=1.7, colour=INK, hidden="KEEP")


def main():
    pass


if __name__ == "__main__":
    main()
