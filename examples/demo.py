"""Builds a shot with every job, and writes out/demo.blend, out/demo.png and out/demo.mp4.

blender --background --factory-startup --python examples/demo.py -- [character file]
"""

import re
import sys
import tempfile
from math import pi, radians, sin
from pathlib import Path

import bpy
from mathutils import Matrix, Vector

ROOT = Path(__file__).resolve().parents[1]
sys.path += [str(ROOT / "tools"), str(ROOT / "examples")]

import loader  # noqa: E402
import scenery  # noqa: E402

FRAMES, STILL = 64, 43
STRIDE = 16
"""Frames in a cycle of the run."""
sakuga = bpy.ops.sakuga


def build(character=None):
    scene = bpy.context.scene
    scene.frame_end = FRAMES
    rig = scenery.import_character(character) if character else add_mannequin()
    track = scenery.empty("Track")
    scenery.stand_on(track, rig)

    runs = [action for action in bpy.data.actions if re.search("run", action.name, re.I)]
    if runs:
        scenery.repeat(rig, min(runs, key=lambda action: len(action.name)))
    else:
        borrow_run(rig)
    scenery.add_sun()
    sakuga.cel_fix_view()
    scenery.select(rig)
    sakuga.cel_add()
    add_crowds(rig)
    for frame in (1, FRAMES):
        track.location.y = -3 * (frame - 1) / scene.render.fps
        track.keyframe_insert("location", frame=frame)
    scenery.steady(track)

    flag = carry_flag(rig, track)
    swing_hair(rig)
    for part in rig.children_recursive:
        if part.type == "MESH" and re.search("cape|cloak", part.name, re.I):
            scenery.select(part)
            sakuga.cloth_setup()
            sakuga.cloth_bake()

    scenery.dress_set(track)
    scenery.select(rig, flag, flag.parent)
    sakuga.cel_add()
    sakuga.lines_generate(animated=True, width=2.5, colour=(0.03, 0.01, 0.02))
    scenery.select(rig)
    scene.frame_set(STILL)


def add_mannequin():
    sakuga.mannequin_add()
    return bpy.context.object


def limb_ends(rig, pattern):
    """The bones so named that end a limb, left first."""
    named = [bone for bone in rig.pose.bones if re.search(pattern, bone.name, re.I)]
    named = [
        bone for bone in named if len(bone.parent_recursive) > 2 and "ik" not in bone.name.lower()
    ]
    ends = [bone for bone in named if bone.parent not in named]
    return sorted(ends, key=lambda bone: -place(rig, bone).x)[:2]


def place(rig, bone):
    """Where the bone's head is modelled, in the world."""
    return rig.matrix_world @ bone.bone.head_local


def reach(rig, track, bone, path, pole):
    """Bake IK that takes the bone along `path`, a function of the stride's phase."""
    target = scenery.empty(f"{bone.name} Target", track)
    for frame in range(1, FRAMES + 2):
        target.location = path(2 * pi * (frame - 1) / STRIDE)
        target.keyframe_insert("location", frame=frame)
    guide = scenery.empty(f"{bone.name} Pole", track, pole)
    scenery.select(rig)
    sakuga.ik_bake(bone=bone.name, target=target.name, pole=guide.name, frame_end=FRAMES + 1)
    return target


def borrow_run(rig):
    """Retarget the mannequin's run, and send the mannequin away."""
    before = {*bpy.data.objects, *bpy.data.actions}
    runner = add_mannequin()
    borrowed = {*bpy.data.objects, *bpy.data.actions} - before
    scenery.select(rig)
    try:
        sakuga.retarget(source=runner.name, action="Run")
    except RuntimeError:
        print(f"'{rig.name}' is no humanoid, so it keeps the motion that it has.")
    bpy.data.batch_remove(borrowed)


def carry_flag(rig, track):
    """IK holds the left hand up on a pole, and the flag on the pole is cloth."""
    scenery.select(rig)
    grip = scenery.empty("Grip", track, (0.6, 0, 1))
    for hand in limb_ends(rig, "hand|wrist")[:1]:
        shoulder = rig.matrix_world @ hand.parent.parent.head
        arm = (place(rig, hand) - place(rig, hand.parent.parent)).length
        held = track.matrix_world.inverted() @ shoulder + arm * Vector((0.55, -0.5, 0.15))
        pole = held + Vector((0.5, 0.5, -2))
        grip = reach(
            rig,
            track,
            hand,
            lambda phase, at=held: at + Vector((0, 0, 0.02 * sin(2 * phase))),
            pole,
        )

    bpy.ops.mesh.primitive_cylinder_add(vertices=12, radius=0.012, depth=1.3)
    pole = bpy.context.object
    pole.data.transform(Matrix.Translation((0, 0, 0.3)))
    pole.name, pole.parent, pole.location = "Pole", grip, (0.02, -0.05, 0.03)
    pole.rotation_euler = (radians(-8), radians(10), 0)
    scenery.paint(pole, (0.35, 0.16, 0.06))

    bpy.ops.mesh.primitive_grid_add(x_subdivisions=20, y_subdivisions=28, size=1)
    flag = bpy.context.object
    flag.data.transform(Matrix.Rotation(pi / 2, 4, "Y") @ Matrix.Diagonal((0.45, 0.75, 1, 1)))
    flag.data.transform(Matrix.Translation((0, 0.385, 0.7)))
    flag.name, flag.parent = "Flag", pole
    scenery.paint(flag, (1, 0.72, 0.1))
    hoist = [vertex.index for vertex in flag.data.vertices if vertex.co.y < 0.02]
    flag.vertex_groups.new(name="Hoist").add(hoist, 1, "REPLACE")
    flag.sakuga.world.wind = (0.5, 5, 1)
    flag.sakuga.cloth.drag = 3
    sakuga.cloth_setup(pin_group="Hoist")
    sakuga.cloth_bake()
    return flag


def swing_hair(rig):
    scenery.select(rig)
    rig.sakuga.world.wind = (0, 1, 0)
    try:
        sakuga.sway_setup()
    except RuntimeError:
        print(f"'{rig.name}' has no bones to sway, so the demo goes on without.")
    else:
        sakuga.sway_bake()


def add_crowds(rig):
    """Walkers in the distance, paper planes overhead, and a few that are objects of their own."""
    goal = scenery.empty("Goal", location=(14, -80, 0))
    sakuga.crowd_add(
        character=rig.name, count=45, location=(13, 6, 0), size=(9, 26, 0), goal=goal.name
    )
    walkers = bpy.context.object

    planes = [
        scenery.paper_plane((1.5 + 0.4 * number, 2.5 + number % 2, 1.5)) for number in range(5)
    ]
    scenery.select(*planes)
    sakuga.cel_add()
    sakuga.crowd_add(
        character=planes[0].name, count=120, mode="AIR", location=(8, 0, 2.6), size=(6, 14, 1.6)
    )
    flock = bpy.context.object
    flock.sakuga.crowd.speed = 1.6
    scenery.select(*planes)
    sakuga.crowd_from_selected(mode="AIR", goal=goal.name)
    escort = bpy.context.object
    escort.sakuga.crowd.speed = 3.2

    scenery.select(walkers, flock, escort)
    sakuga.crowd_bake()


def main():
    arguments = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    out = ROOT / "out"
    out.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        bpy.ops.wm.read_homefile(use_empty=True)
        loader.enable(folder)
        build(Path(arguments[0]).expanduser() if arguments else None)
        bpy.ops.wm.save_as_mainfile(filepath=str(out / "demo.blend"), compress=True)
        scenery.render(out / "demo.png", out / "demo.mp4")
    print(f"Wrote demo.blend, demo.png and demo.mp4 in {out}")


if __name__ == "__main__":
    main()
