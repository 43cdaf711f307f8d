"""Expressions, as shape keys that switch on and off."""

from . import stage


def emote(rig, **spans):
    """The mannequin shows each expression from one frame up to another."""
    face = next(obj for obj in rig.children if "Face" in obj.name)
    for name, frames in spans.items():
        switch(face.data.shape_keys.key_blocks[name], *frames)


def stun(ninja, frame):
    hood = next(obj for obj in ninja.children if "Hood" in obj.name)
    switch(hood.data.shape_keys.key_blocks["Stunned"], frame)


def switch(shape, *frames):
    """On at the first of the frames, off at the next, and so on."""
    values = {frame: turn % 2 for turn, frame in enumerate((frames[0] - 1, *frames))}
    stage.key(shape, "value", values, "CONSTANT")
