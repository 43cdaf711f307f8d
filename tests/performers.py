"""Real humanoids with their bones named by hand, and how their poses compare in Blender."""

from dataclasses import dataclass, replace

import bpy
import measure
import numpy as np
import scenes
import walkers
from mathutils import Matrix


@dataclass(frozen=True)
class Cast:
    file: str
    bones: str
    """Hips and head; then thigh, shin, foot, upper arm, forearm and hand, with {} for the side."""
    sides: tuple[str, str] = ("L", "R")
    clip: str = ""
    facing: float = 0
    """Its turn about Z from facing -Y."""


_MIXAMO = "Hips Head {}UpLeg {}Leg {}Foot {}Arm {}ForeArm {}Hand"
_UNREAL = "pelvis head thigh_{} calf_{} foot_{} upperarm_{} lowerarm_{} hand_{}"
_RIGIFY = "DEF-thigh.{} DEF-shin.{} DEF-foot.{} DEF-upper_arm.{} DEF-forearm.{} DEF-hand.{}"
_QUATERNIUS = "Body Head UpperLeg.{} LowerLeg.{} Foot.{} UpperArm.{} LowerArm.{} "
CASTS = {
    "mannequin": Cast(
        "", "hips head thigh.{} shin.{} foot.{} upper_arm.{} forearm.{} hand.{}", clip="Kick"
    ),
    "walk": Cast("cmu_12_01_walk.bvh", _MIXAMO, ("Left", "Right")),
    "jumps": Cast("cmu_01_01_jumps.bvh", _MIXAMO, ("Left", "Right")),
    "ual": Cast(walkers.UAL, f"DEF-hips DEF-head {_RIGIFY}", clip="Sword_Attack"),
    "mage": Cast(
        "kaykit_mage.glb",
        "hips head upperleg.{} lowerleg.{} foot.{} upperarm.{} lowerarm.{} wrist.{}",
        ("l", "r"),
        "2H_Melee_Attack_Spin",
    ),
    "dress": Cast(
        "quaternius_dress.fbx",
        _QUATERNIUS + "Palm.{}",
        clip="HumanArmature|HumanArmature|Female_Run",
    ),
    "robot": Cast("quaternius_robot.blend", _QUATERNIUS + "-", clip="Robot_Walking"),
    "godette": Cast(
        "godette.vrm",
        "_Armature ".join(
            [
                "pelvis",
                "head",
                "thigh.{}",
                "shin.{}",
                "foot.{}",
                "upper_arm.{}",
                "lowerarm.{}",
                "hand.{}",
                "",
            ]
        ),
        ("l", "r"),
        facing=np.pi,
    ),
    "sintel": Cast("m2m_sintel.glb", _UNREAL, ("l", "r")),
    "female": Cast("m2m_female.glb", _UNREAL, ("l", "r")),
    "rigify": Cast("", f"DEF-spine DEF-spine.006 {_RIGIFY}"),
}
SOURCES = ("mannequin", "walk", "jumps", "ual", "mage", "dress", "robot")
TARGETS = ("mannequin", "godette", "mage", "ual", "sintel", "female", "dress", "robot")


@dataclass(frozen=True)
class Performer:
    rig: bpy.types.Object
    hips: str
    head: str
    limbs: list[list[str]]
    """Three bones each: left leg, right leg, left arm, right arm."""
    facing: float = 0

    def renamed(self, rename):
        names = {bone.name: rename(bone.name) for bone in self.rig.data.bones}
        for old, new in names.items():
            self.rig.data.bones[old].name = new
        limbs = [[names.get(name, name) for name in limb] for limb in self.limbs]
        return replace(self, hips=names[self.hips], head=names[self.head], limbs=limbs)

    @property
    def to_body(self):
        cos, sin = np.cos(self.facing), np.sin(self.facing)
        return np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])

    def joints(self):
        """(limbs, 3, 3), as if the body faced -Y. A limb without an end stops at its tail."""
        rig = self.rig
        found = [
            [measure.head(rig, upper), measure.head(rig, lower)]
            + [measure.head(rig, end) if end in rig.pose.bones else measure.tail(rig, lower)]
            for upper, lower, end in self.limbs
        ]
        return np.array(found) @ self.to_body.T

    def turn(self, name):
        """(3, 3): how the bone is turned from its rest, as if the body faced -Y."""
        bone, world = self.rig.pose.bones[name], self.rig.matrix_world
        now, rest = (
            (world @ each).to_3x3().normalized() for each in (bone.matrix, bone.bone.matrix_local)
        )
        return self.to_body @ np.array(now @ rest.inverted()) @ self.to_body.T


def performer(rig, name):
    cast = CASTS[name]
    hips, head, *limbs = cast.bones.split()
    rows = [
        [bone.format(side) for bone in limb]
        for limb in (limbs[:3], limbs[3:])
        for side in cast.sides
    ]
    return Performer(rig, hips, head, rows, cast.facing)


def add(name, clip=None, bare=True):
    """The character, beside whatever the scene holds, playing the clip."""

    def make():
        before, file = set(bpy.data.objects), CASTS[name].file
        if not file:
            bpy.ops.sakuga.mannequin_add()
        elif file.endswith(".blend"):
            with bpy.data.libraries.load(str(scenes.ASSETS / file)) as (held, taken):
                taken.objects, taken.actions = held.objects, held.actions
            for obj in taken.objects:
                bpy.context.scene.collection.objects.link(obj)
        else:
            scenes.load(file)
        new = set(bpy.data.objects) - before
        rig = next(obj for obj in new if obj.type == "ARMATURE")
        for obj in (obj for obj in new if bare and obj.type != "ARMATURE"):
            bpy.data.objects.remove(obj)
        bpy.context.scene.render.fps, rig.name = 24, name
        return rig

    if CASTS[name].file:
        scenes.asset(CASTS[name].file)  # Skips the test without it.
    rig = scenes.saved(f"bare {name}", make) if bare else make()
    if clip := CASTS[name].clip if clip is None else clip:
        scenes.play(rig, clip)
    return performer(scenes.select(rig), name)


def retarget(source, target, contacts=False, **arguments):
    """By default with the pure rotations, which can be compared with the source's."""
    scenes.select(target.rig)
    bpy.ops.sakuga.retarget(source=source.rig.name, contacts=contacts, **arguments)
    return target.rig.animation_data.action


def frames(source, count=12):
    first, last = source.rig.animation_data.action.frame_range
    return np.unique(np.linspace(np.ceil(first), last, count, dtype=int)).tolist()


def both(source, target, read, when=None):
    return measure.over(when or frames(source), lambda: [read(source), read(target)]).swapaxes(0, 1)


def limb_error(source, target, when=None):
    """(frames, limbs, 2) in degrees."""
    return measure.degrees(*np.diff(both(source, target, Performer.joints, when), axis=3))


def apart(first, second):
    """The angles between rotations, in degrees."""
    chord = np.linalg.norm(first - second, axis=(-1, -2)) / 8**0.5
    return np.degrees(2 * np.arcsin(chord.clip(0, 1)))


def rested(actor, rest):
    """Give the rig another rest pose, a matrix for each bone's name, and keep its motion."""
    rig, action = actor.rig, actor.rig.animation_data and actor.rig.animation_data.action
    when = range(int(action.frame_range[0]), int(action.frame_range[1]) + 1) if action else []
    poses = [
        (measure.at(frame), {bone.name: bone.matrix.copy() for bone in rig.pose.bones})[1]
        for frame in when
    ]
    scenes.select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in rig.data.edit_bones:
        bone.use_connect = False
    for bone in rig.data.edit_bones:
        bone.matrix = rest[bone.name]
    bpy.ops.object.mode_set(mode="OBJECT")
    rig.animation_data_clear()
    for bone in rig.pose.bones:
        bone.rotation_mode, bone.matrix_basis = "QUATERNION", Matrix()
        for frame, pose in zip(when, poses, strict=True):
            above = bone.parent and {
                "parent_matrix": pose[bone.parent.name],
                "parent_matrix_local": bone.parent.bone.matrix_local,
            }
            bone.matrix_basis = bone.bone.convert_local_to_pose(
                pose[bone.name], bone.bone.matrix_local, invert=True, **above or {}
            )
            for path in ("location", "rotation_quaternion"):
                bone.keyframe_insert(path, frame=frame)
    return actor


def rests(actor):
    return {bone.name: bone.matrix_local.copy() for bone in actor.rig.data.bones}


def posed(actor, **turns):
    """The bones' matrices when some are turned about armature axes, by (axis, degrees)."""
    found = rests(actor)
    for name, (axis, degrees) in turns.items():
        bone, head = actor.rig.data.bones[name], Matrix.Translation(found[name].translation)
        turn = head @ Matrix.Rotation(np.radians(degrees), 4, axis) @ head.inverted()
        found |= {each.name: turn @ found[each.name] for each in (bone, *bone.children_recursive)}
    return found


def figure(name="Figure", clip="", **transform):
    """The mannequin's bare body, without hair or skirt."""

    def make():
        rig = scenes.without_crowd_clips(add("mannequin", "Idle").rig)
        bpy.ops.object.mode_set(mode="EDIT")
        for bone in [
            each for each in rig.data.edit_bones if each.name.startswith(("hair", "skirt"))
        ]:
            rig.data.edit_bones.remove(bone)
        bpy.ops.object.mode_set(mode="OBJECT")
        return rig

    before = set(bpy.data.actions)
    rig = scenes.change(scenes.saved("figure", make), name=name, **transform)
    clips = {each.name.split(".")[0]: each for each in set(bpy.data.actions) - before}
    if clip:
        scenes.play(rig, clips[clip].name)
    else:
        rig.animation_data_clear()
        bpy.data.batch_remove(clips.values())
        for bone in rig.pose.bones:
            bone.matrix_basis = Matrix()
    return performer(rig, "mannequin")
