"""Builds a shot with every main job: a flying kick at a shrine's festival.

blender --background --factory-startup --python examples/demo.py -- [character file]

It writes out/demo.blend, .png, .svg, .html and .mp4, and the video's frames in out/frames.
The jobs are run here. The modelling, the keys and the rendering are in showcase/.
"""

import re
import sys
import tempfile
from pathlib import Path

import bpy
from mathutils import Vector

ROOT = Path(__file__).resolve().parents[1]
sys.path += [str(ROOT / "tools"), str(ROOT / "examples")]

import loader  # noqa: E402
from showcase import blocking, cast, faces, film, modelling, props, scenery, stage  # noqa: E402
from showcase.blocking import CHEER, FIRST, HIT, LANDING, LAST, LEAP, RECOIL  # noqa: E402

STILL = HIT + 1
INK = (0.035, 0.012, 0.04)
sakuga = bpy.ops.sakuga


def build(character=None, first=FIRST, last=LAST):
    """Returns the heroine, and all that is drawn in ink."""
    scene = bpy.context.scene
    ninja, extra, heroine = (
        cast.ninja("Ninja"),
        cast.ninja("Extra", detail=0.5),
        cast.heroine(character),
    )
    if character is None:
        faces.emote(heroine, glaring=(LEAP - 2, RECOIL + 5), winking=(CHEER + 14, CHEER + 26))
    scene.frame_start, scene.frame_end, scene.render.fps = first, last, 24
    ground = dress_set()
    add_tones(heroine, ninja, extra)

    perform(heroine, ninja)
    add_crowds(extra, ground)
    swing_hair(heroine)
    inked = [heroine, ninja, *knock_over(ninja)]
    fly_banners()

    film.set_up(scene)
    stage.select(*inked)
    sakuga.lines_generate(animated=True, width=2.2, colour=INK, hidden="KEEP")
    scene.frame_set(STILL)
    return heroine, inked


def add_tones(*objects, shade=None):
    """Two tones. Those given a `shade` get settings of their own, which are sockets of a node."""
    stage.select(*objects)
    sakuga.cel_add(tones=2, light="Sun", separate=bool(shade))
    if shade:
        settings = objects[0].sakuga.cel.shader.nodes["Settings"].inputs
        settings["Shade 1"].default_value = (*modelling.linear(shade), 1)


def dress_set():
    """As in a painted background, the set has soft shades and no ink. Returns the ground."""
    sakuga.cel_fix_view()
    scenery.sun()
    scenery.backdrop()
    add_tones(scenery.clouds(), shade="d8eaff")
    add_tones(scenery.trees(), shade="f0dcee")
    add_tones(scenery.gate(), scenery.stone_lanterns(), shade="d5c6e2")
    blocking.flash(props.star())
    return scenery.ground()


def add_crowds(ninja, ground):
    """More ninjas pour through the gate, under a flock of birds and in a drift of petals."""
    ninja.location = props.OFFSTAGE
    stage.select(ninja)
    sakuga.lines_hull(world_width=0.016, colour=INK)
    yard = stage.add("Yard", location=(scenery.AVENUE, -8, 0))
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

    birds = add_flock(props.bird(), 3, count=24, location=(14, 20, 8.5), size=(20, 6, 3))
    petals = add_flock(props.petal(), 1.2, count=200, location=(1, 2.5, 1.9), size=(16, 5, 3.2))
    stage.select(horde, birds, petals)
    sakuga.crowd_bake()


def add_flock(flier, speed, **placement):
    downwind = stage.add("Downwind", location=Vector(placement["location"]) - Vector((80, 0, 0)))
    sakuga.crowd_add(character=flier.name, mode="AIR", goal=downwind.name, **placement)
    bpy.context.object.sakuga.crowd.speed = speed
    return bpy.context.object


def perform(heroine, ninja):
    """She runs in, kicks in mid-air, spins down and waves."""
    rest = cast.body_parts(heroine)
    leg = (rest["thigh.R"] - rest["foot.R"]).length if rest else blocking.LEG
    stage.top_of(heroine).parent = blocking.heroine_track(leg)
    bpy.context.scene.camera = blocking.camera(leg)
    if not rest:
        print(f"'{heroine.name}' is no humanoid, so it keeps the motion that it has.")
        return

    # The ninja acts out her part, and she takes it from him.
    with blocking.rehearsal(ninja):
        stage.select(heroine)
        sakuga.retarget(source=ninja.name, fit_range=False)
    sakuga.foot_lock()

    # Whatever her build, IK puts her foot on his chest.
    sakuga.ik_goal_add(bone=heroine.sakuga.humanoid.parts["foot.R"].bone)
    goal = heroine.sakuga.ik.goals[-1]
    goal.target, goal.solver = stage.add("Chest", location=blocking.CHEST), "TWO_BONE"
    stage.key(goal, "weight", {HIT - 1: 0, HIT: 1, RECOIL: 1, RECOIL + 1: 0})
    sakuga.ik_bake()


def swing_hair(rig):
    """Hair and skirt sway on their bones. A cape is cloth."""
    stage.select(rig)
    gale = {LEAP: (-3, 1, 0.5), HIT: (-8, 2, 2), RECOIL: (-8, 2, 2), LANDING: (0.8, 2, 0)}
    stage.key(rig.sakuga.world, "wind", gale)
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
    """He goes limp, and flies under the lanterns into the barrels. Returns those props."""
    blocking.stand_guard(ninja)
    faces.stun(ninja, HIT)
    stage.select(ninja)
    sakuga.ragdoll_setup(release=RECOIL, velocity=(5.4, 5, 1.5), spin=(-2, 2, 0))

    barrels, gantry, lanterns = props.stall()
    stage.select(*barrels)
    sakuga.rigid_setup(mass=3, bounce=0.35, friction=0.6)
    for barrel in barrels:
        barrel.sakuga.physics.damping = 0.8
    ropes = [hang(lantern) for lantern in lanterns]
    things = [*barrels, gantry, *lanterns, *ropes]
    add_tones(*things)
    sakuga.physics_bake()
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
        sakuga.cloth_bake()


def main():
    arguments = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    out = ROOT / "out"
    out.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        bpy.ops.wm.read_homefile(use_empty=True)
        loader.enable(folder)
        heroine, inked = build(Path(arguments[0]).expanduser().resolve() if arguments else None)
        stage.select(*inked)
        sakuga.export_svg(filepath=str(out / "demo.svg"), fills=True, animated=False)
        stage.select(heroine)
        sakuga.export_web(filepath=str(out / "demo.html"))
        bpy.ops.wm.save_as_mainfile(filepath=str(out / "demo.blend"), compress=True)

        scene = bpy.context.scene
        film.still(scene, out / "demo.png")
        film.frames(scene, out / "frames")
        film.video(scene, out / "demo.mp4")
    print(f"Wrote demo.blend, .png, .svg, .html and .mp4 in {out}")


if __name__ == "__main__":
    main()
