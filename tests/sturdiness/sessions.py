"""A user who presses buttons at random, and between them edits the shot."""

import random

import bpy
import scenes
from sturdiness import situations, studio
from sturdiness.trial import Trial

QUICK = [each for each in studio.OPERATORS if not studio.use_of(each).is_slow]


def _family(obj):
    return scenes.select(obj, *(each for each in obj.children_recursive if each.visible_get()))


def duplicate(obj, dice):
    _family(obj)
    bpy.ops.object.duplicate(linked=dice.random() < 0.3)


def delete(obj, _):
    scenes.select(obj)
    bpy.ops.object.delete()


def rename(obj, dice):
    named = dice.choice([obj.data or obj, *getattr(obj.data, "bones", ()), *bpy.data.actions])
    named.name += dice.choice([' "a"', "\\", "の", "x" * 60])


def move(obj, dice):
    obj.location.x += dice.uniform(-1, 1)
    obj.scale = [dice.choice([0.5, 1, 2])] * 3


def hide(obj, _):
    obj.hide_render = not obj.hide_render


def retime(_, dice):
    scene = scenes.change(bpy.context.scene, frame_start=dice.randint(0, 3))
    scene.frame_end, scene.sakuga.step = scene.frame_start + dice.randint(0, 4), dice.randint(1, 2)
    scene.frame_set(dice.randint(-2, 8))


def reopen(*_):
    studio.load(studio.save("session"))


EDITS = (duplicate, delete, rename, move, hide, retime, reopen)


def play(seed, steps):
    """Yields each operator's name and trial. What went before is printed, for when one fails."""
    dice = random.Random(seed)
    for _ in range(steps):
        if bpy.context.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        shown = sorted(bpy.context.visible_objects, key=lambda obj: obj.name)
        if not shown:
            return
        if dice.random() < 0.2:
            edit, obj = dice.choice(EDITS), dice.choice(shown)
            print(edit.__name__, obj.name)
            edit(obj, dice)
            continue
        chosen = dice.choice(QUICK)
        for operator in (*studio.needs(chosen)[dice.randint(0, 2) :], chosen):
            shown = sorted(bpy.context.visible_objects, key=lambda obj: obj.name)
            name = studio.use_of(operator).on
            meant = [obj for obj in shown if obj.name.partition(".")[0] == name]
            if bpy.context.mode == "OBJECT" and shown:
                obj = scenes.select(dice.choice(meant if meant and dice.random() < 0.85 else shown))
                if dice.random() < 0.2:
                    situations.in_mode("POSE", obj) if obj.type == "ARMATURE" else _family(obj)
            print(operator, "on", getattr(bpy.context.active_object, "name", None))
            yield operator, Trial(operator)
