"""A ragdoll, bricks, heaps, stacks and a ball on a rope, beside Blender's rigid body world."""

import bpy
import measure
import numpy as np
import scenes
import things
from common import fresh, play, seconds
from mathutils import Matrix, Vector

sakuga = bpy.ops.sakuga
HEAP_FRAMES, STACK_FRAMES = 24, 12
LIMBS = ("upper_arm", "forearm", "hand", "thigh", "shin", "foot")
ROLES = ("hips", "spine", "chest", "head", *(f"{part}.{side}" for part in LIMBS for side in "LR"))


def per_frame(work, frames):
    return 1000 * seconds(work) / frames


def bullet(frames):
    """Milliseconds a frame for the scene's rigid bodies over a floor, without making keys."""
    things.box((0, 0, -50), 100)
    bpy.ops.rigidbody.object_add(type="PASSIVE")
    world = bpy.context.scene.rigidbody_world

    def afresh():
        world.time_scale = 1  # Any change empties the cache.
        play()

    return per_frame(afresh, frames)


def walker(frames):
    fresh(frames)
    scenes.play(rig := scenes.mannequin(), "Walk")
    measure.at(1)
    return rig


def jointed_capsules(rig):
    """A capsule for each part, with limited joints, in place of the character."""
    sakuga.humanoid_find()
    bones = [rig.pose.bones[rig.sakuga.humanoid.parts[role].bone] for role in ROLES]
    made = {}
    for bone in bones:
        bpy.ops.mesh.primitive_cylinder_add(radius=0.04, depth=bone.length)
        made[bone] = bpy.context.object
        aim = Vector((0, 0, 1)).rotation_difference(bone.vector)
        made[bone].matrix_world = Matrix.LocRotScale(bone.center, aim, None)
        bpy.ops.rigidbody.object_add()
        made[bone].rigid_body.collision_shape = "CAPSULE"
    for bone in bones[1:]:
        bpy.ops.object.empty_add(location=bone.head)
        bpy.ops.rigidbody.constraint_add(type="GENERIC")
        joint = bpy.context.object.rigid_body_constraint
        above = next(each for each in bone.parent_recursive if each in made)
        joint.object1, joint.object2 = made[above], made[bone]
        for axis in "xyz":
            held = {f"limit_lin_{axis}_{end}": 0 for end in ("lower", "upper")}
            scenes.change(
                joint, **held, **{f"use_limit_{kind}_{axis}": True for kind in ("lin", "ang")}
            )
    bpy.data.batch_remove([rig, *rig.children])


def bricks(frames):
    fresh(frames)
    places = [(0.21 * x + 0.1 * (z % 2), 0, 0.15 + 0.22 * z) for x in range(8) for z in range(5)]
    return scenes.select(*map(things.box, places))


def cube_of_cells(count):
    side = round(count ** (1 / 3))
    return np.column_stack(np.unravel_index(range(count), (count, side, side))[::-1])


def dice(count):
    """Dice of 10 cm, turned at random, in a cube of rows and layers above the floor."""
    fresh(HEAP_FRAMES)
    turns = np.random.default_rng(0).uniform(0, 3, (count, 3))
    places = 0.18 * cube_of_cells(count) + (0, 0, 0.15)
    return scenes.select(
        *(things.box(at, 0.1, rotation_euler=turn) for at, turn in zip(places, turns, strict=True))
    )


def heaps():
    costs = {}
    for count in (15, 150):
        dice(count)
        sakuga.rigid_setup()
        costs[count] = own = per_frame(sakuga.physics_bake, HEAP_FRAMES)
        dice(count)
        bpy.ops.rigidbody.objects_add()
        peer = bullet(HEAP_FRAMES)
        yield (
            f"physics_bake, a heap of {count} dice",
            f"{own:.0f} ms a frame, {own / costs[15]:.1f}× that of 15",
            f"Rigid body world {peer:.1f}, which is {own / peer:.1f}× as quick",
        )


def stacks():
    """Boxes of 10 cm that stand 1 mm apart, for the half second before they fall asleep."""
    for count in (50, 150, 400):
        fresh(STACK_FRAMES)
        scenes.select(*(things.box(0.101 * at + (0, 0, 0.051), 0.1) for at in cube_of_cells(count)))
        sakuga.rigid_setup()
        own = per_frame(sakuga.physics_bake, STACK_FRAMES)
        yield (
            f"physics_bake, a stack of {count} boxes",
            f"{own:.0f} ms a frame, {own / count:.1f} for each box",
            "",
        )


def run():
    for frames, label in ((36, "while it falls"), (120, "a 5 s shot")):
        rig = walker(frames)
        sakuga.ragdoll_setup()
        own = per_frame(sakuga.physics_bake, frames)
        jointed_capsules(rig)
        peer = f"Target 5; rigid body world {bullet(frames):.1f}"
        yield f"physics_bake, a ragdoll, {label}", f"{own:.1f} ms a frame", peer

    bricks(48)
    sakuga.rigid_setup()
    own = per_frame(sakuga.physics_bake, 48)
    bricks(48)
    bpy.ops.rigidbody.objects_add()
    yield (
        "physics_bake, 40 dropped bricks",
        f"{own:.0f} ms a frame",
        f"Rigid body world {bullet(48):.1f}",
    )

    yield from heaps()
    yield from stacks()

    fresh(96)
    things.rope((0, 0, 3), things.ball((2, 0, 3)))
    own = per_frame(sakuga.physics_bake, 96)
    yield "physics_bake, a ball on a rope", f"{own:.0f} ms a frame", ""
