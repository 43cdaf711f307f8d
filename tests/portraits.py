"""The mannequin's head with the normals of an imported model, and which pixels show what."""

import bpy
import numpy as np
import pictures
import scenes
from mathutils import Vector

SIZE = 120
EYE = ("Eye White", "Iris", "Iris Dark", "Iris Light")
FEATURES = (*EYE, "Lashes", "Brows", "Lips", "Tongue", "Blush")


def part(name):
    return bpy.data.objects[f"Mannequin {name}"]


def sitter(with_hair=False, keeps_normals=False):
    """At rest, with her face filling an orthographic picture. Her rig is selected."""
    rig = scenes.mannequin()
    rig.animation_data_clear()
    for bone in rig.pose.bones:
        bone.matrix_basis.identity()
    face = part("Face").data
    if not keeps_normals:
        face.attributes.remove(face.attributes["custom_normal"])
    part("Hair").hide_render = not with_hair
    scenes.camera((0, -2, 1.44), (0, 0, 1.44), (SIZE, SIZE), type="ORTHO", ortho_scale=0.3)
    return scenes.select(rig)


def shine(light, toward):
    light.rotation_euler = Vector(toward).to_track_quat("Z", "Y").to_euler()


def row_at(height):
    return int(SIZE / 2 - (height - 1.44) / 0.3 * SIZE)


def colour_of(name):
    return np.array(bpy.data.materials[f"Mannequin {name}"].diffuse_color[:3])


def shows(picture, name):
    """Where the picture has the material's lit colour."""
    return np.abs(picture[..., :3] - colour_of(name)).max(-1) < 2e-3


def flat_picture(obj):
    """Rendered with all of the object's tones lit."""
    pictures.set_tones(obj, Threshold_1=0)
    picture = pictures.render()
    pictures.set_tones(obj, Threshold_1=0.6)
    return picture
