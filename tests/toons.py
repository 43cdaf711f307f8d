"""MToon and MMD materials, made by the real add-ons."""

import addons
import bpy
import numpy as np
import pictures
import scenes


def image(pixels, name="Texture", is_data=False):
    """A packed image of sRGB pixels (rows from the bottom, columns, 4)."""
    made = bpy.data.images.new(name, *np.shape(pixels)[1::-1], alpha=True, is_data=is_data)
    made.pixels = np.ravel(pixels).tolist()
    made.pack()
    return made


def mtoon(name="Toon", colour=(1, 1, 1, 1), outline=0):
    """A material, and the add-on's settings of it."""
    addons.enable("vrm")
    material = pictures.material(name)[0]
    settings = material.vrm_addon_extension.mtoon1
    settings.enabled = True
    settings.pbr_metallic_roughness.base_color_factor = colour
    if outline:
        extension = settings.extensions.vrmc_materials_mtoon
        extension.outline_width_mode, extension.outline_width_factor = "worldCoordinates", outline
    return material, settings


def unlit(colour):
    """As the add-on imports VRM/UnlitTexture and its kin: a black MToon that emits its colour."""
    material, settings = mtoon(colour=(0, 0, 0, 1))
    settings.extensions.vrmc_materials_mtoon.shade_color_factor = 0, 0, 0
    settings.extensions.khr_materials_emissive_strength.emissive_strength = 1
    settings.emissive_factor = colour
    return material, settings


def add_mtoon_outlines():
    """As the add-on does from a timer, in a window."""
    bpy.ops.vrm.refresh_mtoon1_outline(create_modifier=True)


def mmd(name="Toon", texture=None, **values):
    """`texture` is the path of an image."""
    addons.enable("mmd_tools")
    material = bpy.data.materials.new(name)
    defaults = {"ambient_color": (0.4,) * 3, "diffuse_color": (1,) * 3, "enabled_toon_edge": True}
    scenes.change(material.mmd_material, **defaults | values)
    if texture:
        card = pictures.card(material)
        bpy.ops.mmd_tools.material_open_texture(filepath=str(texture))
        bpy.data.objects.remove(card)
    return material


def on_a_rig(*parts):
    """Hang the parts from a new armature, which is selected."""
    rig = scenes.rig(scenes.chain("bone", [(0, 0, 0), (0, 0, 1)]))
    for part in parts:
        part.parent = rig
    return scenes.select(rig)


def reopen(path, with_addons=True):
    """Save the file, which runs the add-ons' handlers, and open it again."""
    bpy.ops.wm.save_as_mainfile(filepath=str(path / "toon.blend"))
    if not with_addons:
        addons.disable_all()
    bpy.ops.wm.open_mainfile(filepath=str(path / "toon.blend"))
