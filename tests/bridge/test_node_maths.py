"""The nodes that are worked out in numpy, against Cycles."""

import bpy
import numpy as np
import pictures
import pytest
import scenes
from pictures import node
from sakuga.bridge.shading import node_maths, shader_eval, textures
from sakuga.bridge.shading.expressions import Port

KINDS = {
    **{"Math": "operation", "VectorMath": "operation", "MixRGB": "blend_type"},
    **{"Mix": "data_type", "Clamp": "clamp_type", "MapRange": "interpolation_type"},
    **{"Mapping": "vector_type", "VectorRotate": "rotation_type", "TexImage": "extension"},
    **{"SeparateColor": "mode", "CombineColor": "mode"},
    **dict.fromkeys(("SeparateXYZ", "CombineXYZ", "HueSaturation", "RGBToBW", "Invert"), ""),
    **dict.fromkeys(("Gamma", "BrightContrast"), ""),
}
SIDE = 16


def variants():
    for kind, setting in KINDS.items():
        known = getattr(bpy.types, f"ShaderNode{kind}").bl_rna.properties
        choices = known[setting].enum_items.keys() if setting else [None]
        for choice in (each for each in choices if each != "ROTATION"):
            yield f"ShaderNode{kind}", {setting: choice} if setting else {}


def random_output(tree, kind, settings, random):
    """One of a new node's outputs. Its inputs are random, and come from nodes of any type."""
    made = node(tree, kind, **settings).node
    if kind == "ShaderNodeTexImage":
        made.image = bpy.data.images.new("Noise", 3, 2, float_buffer=True)
        made.image.pixels = np.c_[random.uniform(size=(6, 3)), np.ones(6)].ravel().tolist()
    is_signed = made.type in ("MATH", "VECT_MATH", "CLAMP", "MAPPING", "TEX_IMAGE")
    for socket in (each for each in made.inputs if each.enabled):
        source = node(tree, "ShaderNodeCombineXYZ", *random.uniform(-2 * is_signed, 1, 3))
        if not is_signed and random.random() < 0.5:
            source = node(tree, "ShaderNodeRGB")
            source.default_value = (*random.uniform(size=3), 1)
        tree.links.new(source, socket)
    outputs = [each for each in made.outputs if each.enabled and each.name != "Alpha"]
    return outputs[random.integers(len(outputs))]


@pytest.mark.slow
def test_every_node_that_is_followed_gives_what_cycles_does():
    random, expected = np.random.default_rng(0), {}
    for kind, settings in [*variants()] * 2:
        material = pictures.material()[0]
        tree = material.node_tree
        output = random_output(tree, kind, settings, random)
        if not shader_eval.is_followed(output):
            continue
        raised = node(tree, "ShaderNodeVectorMath", output, (200,) * 3)  # Light is not negative.
        pictures.surface(material, node(tree, "ShaderNodeEmission", raised))
        row, column = divmod(len(expected), SIDE)
        pictures.card(material, location=(2 * column + 1 - SIDE, 0, SIDE - 1 - 2 * row))
        value = shader_eval.value(Port(output), lambda *_: None, textures.thumbnail)
        expected[row, column] = kind, settings, value.ravel()
    assert len(expected) > 170
    scenes.camera(size=(SIDE, SIDE), type="ORTHO", ortho_scale=2 * SIDE)
    bpy.context.scene.cycles.max_bounces = 0
    picture = pictures.render()[..., :3] - 200
    wrong = [
        each for at, each in expected.items() if not np.allclose(picture[at], each[2], atol=5e-3)
    ]
    assert not wrong


def test_dividing_by_zero_and_roots_of_negatives_give_zero():
    tree = pictures.material()[0].node_tree
    for operation, second in (("DIVIDE", 0), ("MODULO", 0), ("PINGPONG", 0), ("POWER", 0.5)):
        output = node(tree, "ShaderNodeMath", operation=operation)
        assert node_maths.output(output, [np.full((1, 1), -2.0), np.full((1, 1), second)]) == 0
