"""Builds a shot at a shrine's festival: a flying kick that uses every main job, or a given motion.

blender --background --factory-startup --python examples/demo.py -- \\
    [character file] [--motion FILE] [--addons ZIP ...] [--out FOLDER]

It writes demo.blend, .png, .svg, .html and .mp4 in out/, and the video's frames in out/frames.
The jobs are run here. The modelling, the keys and the rendering are in showcase/.
"""

import argparse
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
from showcase import (  # noqa: E402
    blocking,
    cast,
    faces,
    film,
    framing,
    modelling,
    props,
    scenery,
    stage,
)
from showcase.blocking import CHEER, FIRST, HIT, LANDING, LAST, LEAP, RECOIL  # noqa: E402

STILL = HIT + 1
LONGEST = 10
"""Seconds of a given motion that are shown."""
INK = (0.035, 0.012, 0.04)
sakuga = bpy.ops.sakuga


def build(character=None, first=FIRST, last=LAST):
    """Returns the heroine, and all that is drawn in ink."""
    scene = bpy.context.scene
    scene.render.fps = 24
    stand_in = cast.skeleton("Stand-In")
    stand_in.location = props.OFFSTAGE
    ninja, extra = cast.ninja("Ninja"), cast.ninja("Extra", detail=0.5)
    heroine = cast.heroine(character)
    scene.frame_start, scene.frame_end = first, last
    ground = dress_set()
    add_tones(heroine, ninja, extra)

    perform(heroine, stand_in)
    blocking.flash(props.star())
    add_crowds(extra, ground, goal=-8)
    gale = {LEAP: (-3, 1, 0.5), HIT - 2: (-11, 1, 3), RECOIL: (-11, 1, 3), RECOIL + 5: (0.8, 2, 0)}
    stage.key(heroine.sakuga.world, "wind", gale)
    cloths = [*swing_hair(heroine), *fly_banners()]
    inked = [heroine, ninja, *knock_over(ninja)]
    # Each simulation feels the colliders of the others, so all are set up before any is baked.
    sakuga.physics_bake()
    finish(heroine, cloths, inked)
    return heroine, inked


def build_with_motion(character, motion, seconds=LONGEST):
    """She performs the file's motion, as the ninjas gather to watch. Returns as `build` does."""
    scene = bpy.context.scene
    scene.render.fps = 24
    extra, heroine = cast.ninja("Extra", detail=0.5), cast.heroine(character)
    if not cast.body_parts(heroine):
        raise SystemExit(f"'{heroine.name}' is no humanoid: leave MOTION out")
    # A captured actor's arms hang closer to the body than a skirt has room for.
    spread = radians(10) if motion.suffix.lower() == ".bvh" else 0
    sakuga.retarget_files(filepath=str(motion), fit_range=True, arm_spread=spread)
    if scene.frame_end >= (end := scene.frame_start + round(24 * seconds)):
        print(f"The demo shows the first {seconds} seconds of '{motion.name}'.")
        scene.frame_end = end - 1
    framing.place(heroine)
    stage.select(heroine)
    sakuga.foot_lock()
    blink(heroine)
    scene.camera = framing.camera(heroine, cast.HEIGHT)

    ground = dress_set()
    add_tones(heroine, extra)
    add_crowds(extra, ground, goal=8)
    heroine.sakuga.world.wind, heroine.sakuga.world.use_floor = (-0.8, 0.2, 0), True
    finish(heroine, [*swing_hair(heroine), *fly_banners()], [heroine])
    return heroine, [heroine]


def add_tones(*objects, shade=None):
    """Two tones. Those given a `shade` get plain settings of their own: sockets of a node."""
    stage.select(*objects)
    sakuga.cel_add(tones=2, light="Sun", separate=bool(shade), plain=bool(shade))
    if shade:
        settings = objects[0].sakuga.cel.shader.nodes["Settings"].inputs
        settings["Shade 1"].default_value = (*modelling.linear(shade), 1)


def dress_set():
    """As in a painted background, the set has soft shades and no ink. Returns the ground."""
    scenery.sun()
    scenery.backdrop()
    add_tones(scenery.clouds(), shade="d8eaff")
    add_tones(scenery.trees(), shade="f0dcee")
    add_tones(scenery.gate(), scenery.stone_lanterns(), shade="d5c6e2")
    return scenery.ground()


def add_crowds(ninja, ground, goal):
    """Ninjas pour through the gate as far as the Y `goal`, under birds and in a drift of petals."""
    ninja.location = props.OFFSTAGE
    stage.select(ninja)
    sakuga.lines_hull(world_width=0.016, colour=INK)
    yard = stage.add("Yard", location=(scenery.AVENUE, goal, 0))
    sakuga.crowd_add(
        character=ninja.name,
        count=30,
        location=(scenery.AVENUE, scenery.GATE + 5, 0),
        size=(3.6, 14, 0),
        goal=yard.name,
        terrain=ground.name,
    )
    horde = bpy.context.object
    horde.sakuga.crowd.speed = 3
    horde.sakuga.crowd.cast[0].walk = bpy.data.actions["Run"]

    birds = add_flock(props.bird(), 3, count=24, location=(14, 20, 8.5), size=(20, 6, 3))
    petals = add_flock(props.petal(), 1.2, count=200, location=(1, 2.5, 1.9), size=(16, 5, 3.2))
    stage.select(horde, birds, petals)
    sakuga.crowd_bake()


def add_flock(flier, speed, **placement):
    downwind = stage.add("Downwind", location=Vector(placement["location"]) - Vector((80, 0, 0)))
    sakuga.crowd_add(character=flier.name, mode="AIR", goal=downwind.name, **placement)
    bpy.context.object.sakuga.crowd.speed = speed
    return bpy.context.object


def perform(heroine, stand_in):
    """She runs in, kicks in mid-air, spins down, and waves to the camera."""
    rest = cast.body_parts(heroine)
    leg = (rest["thigh.R"] - rest["foot.R"]).length if rest else blocking.LEG
    bpy.context.scene.camera = blocking.camera(leg)
    kick = blocking.flying_kick(stand_in, leg)
    if not rest:
        print(f"'{heroine.name}' is no humanoid, so it keeps the motion that it has.")
        cast.body_parts(stand_in)
        join_clips(stand_in, kick)
        blocking.carry(heroine, stand_in)
        return
    join_clips(heroine, kick)

    # Whatever her build, IK puts her foot on his chest.
    add_goal(heroine, "foot.R", blocking.CHEST, {HIT - 1: 0, HIT: 1, RECOIL: 1, RECOIL + 1: 0})
    sakuga.ik_bake()
    stage.key(heroine.sakuga.look_at, "weight", {LANDING + 2: 0, CHEER - 4: 1})
    sakuga.look_at_bake()
    faces.emote(heroine, blocking.EXPRESSIONS)
    blink(heroine)


def join_clips(rig, kick):
    """The stand-in's clips are retargeted as they are added. The kick lands on time and on him."""
    stage.select(rig)
    for clip, seconds in (("Run", 1.5), (kick.name, 0), ("Wave", 0)):
        sakuga.sequence_add(action=clip, seconds=seconds)
    sakuga.sequence_bake(frame_start=FIRST)
    _, leap, _ = rig.animation_data.action.sakuga.sequence.starts
    sakuga.sequence_bake(frame_start=FIRST + round(leap.source_frame) - leap.frame)
    blocking.aim_kick(rig)


def blink(rig):
    stage.select(rig)
    try:
        sakuga.blink_bake()
    except RuntimeError:
        print(f"'{rig.name}' has no shape key that closes the eyes, so the demo goes on without.")


def add_goal(rig, part, location, weights):
    sakuga.ik_goal_add(bone=rig.sakuga.humanoid.parts[part].bone)
    goal = rig.sakuga.ik.goals[-1]
    goal.solver, goal.target.location = "TWO_BONE", location
    stage.key(goal, "weight", weights)


def swing_hair(rig):
    """Hair and skirt sway on their bones. Returns any capes, which are cloth."""
    stage.select(rig)
    try:
        sakuga.sway_setup()
    except RuntimeError:
        print(f"'{rig.name}' has no bones to sway, so the demo goes on without.")
    capes = [part for part in stage.meshes_of(rig) if re.search("cape|cloak", part.name, re.I)]
    for cape in capes:
        stage.select(cape)
        sakuga.cloth_setup()
    return capes


def knock_over(ninja):
    """He goes limp, and flies under the lanterns into the barrels. Returns those props."""
    blocking.stand_guard(ninja)
    faces.stun(ninja, HIT)
    stage.select(ninja)
    sakuga.ragdoll_setup(release=RECOIL, velocity=(6, 5.5, 1), spin=(-2.5, 2.5, 0))

    barrels, gantry, lanterns = props.stall()
    stage.select(*barrels)
    sakuga.rigid_setup(mass=3, bounce=0.35, friction=0.6)
    for barrel in barrels:
        barrel.sakuga.physics.damping = 0.8
    stage.select(gantry)
    sakuga.collider_add()
    ropes = [hang(lantern) for lantern in lanterns]
    things = [*barrels, gantry, *lanterns, *ropes]
    add_tones(*things)
    return things


def hang(lantern):
    stage.select(lantern)
    sakuga.rigid_setup(mass=2)
    lantern.sakuga.physics.damping = 1.5
    hook = stage.add("Hook", location=(*lantern.location.xy, props.BEAM))
    sakuga.rope_add(start=hook.name, end=lantern.name)
    rope = bpy.context.object
    rope.sakuga.physics.links, rope.sakuga.physics.thickness = 5, 0.018
    rope.data.materials.append(modelling.flat(props.STRAW))
    return rope


def fly_banners():
    for pole, banner in props.banners():
        add_tones(banner, pole)
        banner.sakuga.world.wind = (-3, -1, 0)
        sakuga.cloth_setup(preset="FLAG")
        yield banner


def finish(heroine, cloths, inked):
    """Bake her sway and the cloth, and draw the ink."""
    scene = bpy.context.scene
    if heroine.sakuga.sway.groups:
        stage.select(heroine)
        sakuga.sway_bake()
    stage.select(*cloths)
    sakuga.cloth_bake()
    film.set_up(scene)
    stage.select(*inked)
    sakuga.lines_generate(animated=True, hidden="KEEP")
    scene.frame_set(scene.frame_start)


def export_page(rig, path):
    """With the clips that she came with, or else her sequence's. It ends her act and her gale."""
    animation = rig.animation_data or rig.animation_data_create()
    actions = [strip.action for track in animation.nla_tracks for strip in track.strips]
    actions = actions or [clip.action for clip in rig.sakuga.sequence.clips] or [animation.action]
    clips = [{"name": action.name} for action in actions if action]
    stage.select(rig)
    stage.top_of(rig).animation_data_clear()
    animation.action, rig.sakuga.world.wind = None, (0, 0, 0)
    for key in (each for each in faces.shape_keys(rig) if each.animation_data):
        key.animation_data.action = None
    sakuga.export_web(filepath=str(path), clips=clips)


def options():
    def path(text):
        return Path(text).expanduser().resolve()

    parser = argparse.ArgumentParser(prog="demo.py")
    parser.add_argument("character", nargs="?", type=path, help="a model, or a .blend")
    parser.add_argument("--motion", type=path, help="a motion file, in place of the kick")
    parser.add_argument("--addons", nargs="*", type=path, default=[], help="extensions' zips")
    parser.add_argument("--out", type=path, default=ROOT / "out")
    return parser.parse_args(sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else [])


def main():
    given = options()
    out, character = given.out, given.character
    with tempfile.TemporaryDirectory() as folder:
        bpy.ops.wm.read_homefile(use_empty=True)
        loader.enable(folder)
        try:
            for archive in given.addons:
                loader.install(archive)
            heroine, inked = (
                build_with_motion(character, given.motion) if given.motion else build(character)
            )
        except RuntimeError as error:
            raise SystemExit(str(error).strip()) from None
        scene = bpy.context.scene
        scene.frame_set((scene.frame_start + scene.frame_end) // 2 if given.motion else STILL)
        out.mkdir(parents=True, exist_ok=True)
        stage.select(*inked)
        sakuga.export_svg(filepath=str(out / "demo.svg"), fills=True, animated=False)
        bpy.ops.wm.save_as_mainfile(filepath=str(out / "demo.blend"), compress=True)

        film.still(scene, out / "demo.png")
        film.frames(scene, out / "frames")
        film.video(scene, out / "demo.mp4")
        scene.frame_set(scene.frame_start)
        export_page(heroine, out / "demo.html")
    print(f"Wrote demo.blend, .png, .svg, .html and .mp4 in {out}")


if __name__ == "__main__":
    main()
