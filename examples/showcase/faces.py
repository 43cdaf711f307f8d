"""Expressions that are keyed by hand."""

import bpy

from . import stage

EASE = 2
"""Frames that an expression takes to come and to go."""


def shape_keys(rig):
    return [obj.data.shape_keys for obj in stage.meshes_of(rig) if obj.data.shape_keys]


def emote(rig, spans):
    """Show each expression from one frame to another, with the shape keys of her expression map."""
    stage.select(rig)
    bpy.ops.sakuga.expressions_find()
    for name, (start, end) in spans.items():
        for bind in rig.sakuga.expressions.map[name].binds:
            values = {start - EASE: 0, start: bind.weight, end: bind.weight, end + EASE: 0}
            for key in (each for each in shape_keys(rig) if bind.shape in each.key_blocks):
                stage.key(key.key_blocks[bind.shape], "value", values)


def stun(ninja, frame):
    hood = next(obj for obj in ninja.children if "Hood" in obj.name)
    stunned = hood.data.shape_keys.key_blocks["Stunned"]
    stage.key(stunned, "value", {frame - 1: 0, frame: 1}, "CONSTANT")
