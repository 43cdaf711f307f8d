"""Materials as textures and corner colours."""

import bpy
import exports
import numpy as np
import pictures
import pytest
from sakuga.jobs.web import bake_materials


def dressed(colour):
    """The worm's material and Principled node, with that function's output for a colour."""
    _, skin = exports.worm()
    skin.data.uv_layers.new()
    material, principled = pictures.material()
    material.node_tree.links.new(colour(material.node_tree), principled.inputs["Base Color"])
    skin.data.materials.append(material)
    return material, principled


def photograph(side, folder=None):
    """A node of a grainy image, packed or saved in the folder; and its pixels."""
    pixels = np.ones((side, side, 4), np.float32)
    pixels[..., :3] = np.random.default_rng(0).uniform(0, 0.2, (side, side, 1))
    pixels[side // 2 :, :, 0] += 0.7
    image = bpy.data.images.new("Photograph", side, side)
    image.pixels.foreach_set(pixels.ravel())
    if folder:
        image.save(filepath=str(folder / "photograph.png"))
        image = bpy.data.images.load(str(folder / "photograph.png"))
    else:
        image.pack()
    return lambda tree: pictures.node(tree, "ShaderNodeTexImage", image=image), pixels


def decoded(texture, folder):
    path = folder / texture["mediaType"].replace("/", ".")
    path.write_bytes(texture["file"].tobytes())
    image = bpy.data.images.load(str(path))
    return np.array(image.pixels[:]).reshape(image.size[1], image.size[0], 4)


@pytest.mark.parametrize("is_packed", [True, False])
def test_a_texture_keeps_its_pixels_and_is_stored_once(tmp_path, is_packed):
    colour, pixels = photograph(32, None if is_packed else tmp_path)
    material, _ = dressed(colour)
    second = exports.tube(bpy.context.object, "Second")
    second.data.uv_layers.new()
    second.data.materials.append(material.copy())
    images = bpy.data.images.keys()
    (texture,) = exports.data()["textures"]
    assert bpy.data.images.keys() == images
    assert decoded(texture, tmp_path) == pytest.approx(pixels, abs=0.6 / 255)


def test_a_large_texture_is_scaled_down_and_a_heavy_one_is_webp(tmp_path, monkeypatch):
    colour, pixels = photograph(128)
    dressed(colour)
    small = decoded(exports.data(texture_size=64)["textures"][0], tmp_path)
    assert small == pytest.approx(pixels.reshape(64, 2, 64, 2, 4).mean((1, 3)), abs=0.04)
    monkeypatch.setattr(bake_materials, "LARGEST_PNG", 10_000)
    (texture,) = exports.data()["textures"]
    assert texture["mediaType"] == "image/webp"
    assert np.abs(decoded(texture, tmp_path) - pixels).mean() < 0.01


def test_a_missing_image_is_magenta_and_reported(tmp_path, capfd):
    dressed(photograph(4, tmp_path)[0])
    (tmp_path / "photograph.png").unlink()
    assert (exports.data()["vertices"]["colour"] == (1, 0, 1, 1)).all()
    assert "missing images ('photograph.png')" in capfd.readouterr().out


def test_a_procedural_texture_is_reported(capfd):
    dressed(lambda tree: pictures.node(tree, "ShaderNodeTexChecker"))
    exports.data()
    assert "procedural textures ('Paint')" in capfd.readouterr().out


def test_an_alpha_of_zero_hides_a_mesh_unless_it_would_hide_them_all(capfd):
    _, principled = dressed(lambda tree: pictures.node(tree, "ShaderNodeRGB"))
    principled.inputs["Alpha"].default_value = 0
    assert exports.data()["materials"][0]["alpha"] == "opaque"
    assert "an Alpha of 0" in capfd.readouterr().out
    exports.prop(bpy.context.object, "bone0")
    assert exports.names(exports.data()["meshes"]) == ["Prop"]
