"""Expressions, as shape keys that switch on and off."""

from mathutils import Vector

from . import stage

EYE = Vector((0.048, 0, 1.419))
"""The middle of the mannequin's left eye."""


def emote(rig, glaring, winking):
    """The mannequin glares and winks, each from one frame up to another."""
    face = next(obj for obj in rig.children if "Face" in obj.name)
    paints = {
        vertex: face.data.materials[polygon.material_index].name
        for polygon in face.data.polygons
        for vertex in polygon.vertices
    }
    face.shape_key_add(name="Basis")
    glare, wink = (face.shape_key_add(name=name, from_mix=False) for name in ("Glare", "Wink"))
    for vertex, paint in paints.items():
        place = face.data.vertices[vertex].co
        out, up = abs(place.x) - EYE.x, place.z - EYE.z
        if "Skin" in paint or "Blush" in paint or up < -0.023:
            continue
        glare.data[vertex].co.z -= max(up, 0) * min(max(0.3 - 12 * out, 0), 0.55)
        if place.x > 0 and "Brows" not in paint:
            if "Lashes" in paint and up > -0.01:
                wink.data[vertex].co.z = EYE.z - 0.007 + 0.65 * up
                wink.data[vertex].co.y -= 0.001
            else:
                wink.data[vertex].co.y += 0.02  # Into the head.
    switch(glare, *glaring)
    switch(wink, *winking)


def stun(ninja, frame):
    hood = next(obj for obj in ninja.children if "Hood" in obj.name)
    switch(hood.data.shape_keys.key_blocks["Stunned"], frame)


def switch(shape, *frames):
    """On at the first of the frames, off at the next, and so on."""
    values = {frame: turn % 2 for turn, frame in enumerate((frames[0] - 1, *frames))}
    stage.key(shape, "value", values, "CONSTANT")
