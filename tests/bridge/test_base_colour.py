"""What materials paint, read without rendering them."""

import bpy
import pictures
import pytest
import scenes
from pictures import node
from sakuga.bridge.shading import shader_eval

RED, GREEN, BLUE, CLEAR = (1, 0, 0, 1), (0, 1, 0, 1), (0, 0, 1, 1), (0, 1, 0, 0)


def unlit(tree):
    glow = node(tree, "ShaderNodeEmission", RED)
    clear = node(tree, "ShaderNodeBsdfTransparent")
    return node(tree, "ShaderNodeMixShader", node(tree, "ShaderNodeLightPath"), clear, glow)


def varnished(tree):
    paint, gloss = node(tree, "ShaderNodeBsdfDiffuse", RED), node(tree, "ShaderNodeBsdfAnisotropic")
    return node(tree, "ShaderNodeMixShader", 0.3, gloss, paint)


def aglow(tree):
    glow, paint = node(tree, "ShaderNodeEmission", BLUE, 0.05), varnished(tree)
    return node(tree, "ShaderNodeAddShader", glow, paint)


def lamp(tree):
    black = node(tree, "ShaderNodeBsdfDiffuse", (0, 0, 0, 1))
    return node(tree, "ShaderNodeAddShader", black, node(tree, "ShaderNodeEmission", RED))


def muted(tree):
    colour = node(tree, "NodeReroute", pictures.stripes(tree, RED))
    return node(tree, "ShaderNodeBsdfToon", node(tree, "ShaderNodeInvert", 1, colour, mute=True))


def group(tree, *names):
    inner = bpy.data.node_groups.new("Shader", "ShaderNodeTree")
    inner.interface.new_socket("Shader", in_out="OUTPUT", socket_type="NodeSocketShader")
    for name in names:
        inner.interface.new_socket(name, socket_type="NodeSocketColor")
    return inner, node(tree, "ShaderNodeGroup", node_tree=inner)


def mtoon(tree):
    _, shader = group(tree, "Shade Color", "Lit Color", "Lit Color Texture Color")
    shader.node.inputs["Lit Color"].default_value = (1, 1, 0, 1)
    tree.links.new(pictures.stripes(tree, (1, 0, 1, 1)), shader.node.inputs[2])
    return shader


def wrapped(tree):
    inner, shader = group(tree)
    paint = node(inner, "ShaderNodeBsdfDiffuse", pictures.stripes(inner, RED))
    node(inner, "NodeGroupOutput", paint)
    return shader


@pytest.mark.slow
@pytest.mark.parametrize("build", [unlit, varnished, aglow, lamp, muted, mtoon, wrapped])
def test_red_is_found_and_rendered_whatever_the_shader(build):
    paint, _ = pictures.material()
    card = pictures.card(pictures.surface(paint, build(paint.node_tree)))
    scenes.camera(size=(16, 16))
    before = sorted(bpy.data.node_groups.keys())
    assert shader_eval.mean_colour(card, 0) == pytest.approx((1, 0, 0))
    bpy.ops.sakuga.cel_add()
    assert shader_eval.mean_colour(card, 0) == pytest.approx((1, 0, 0))
    assert not shader_eval.is_see_through(card.active_material)
    assert pictures.render()[8, 8] == pytest.approx(RED, abs=1e-3)
    bpy.ops.sakuga.cel_clear()
    assert sorted(bpy.data.node_groups.keys()) == before


def test_a_texture_is_averaged_in_linear_light_over_what_shows():
    paint, principled = pictures.material()
    image = pictures.stripes(paint.node_tree, RED, CLEAR, CLEAR, (0, 0, 0.5, 1))
    paint.node_tree.links.new(image, principled.inputs["Base Color"])
    paint.node_tree.links.new(image.node.outputs["Alpha"], principled.inputs["Alpha"])
    assert shader_eval.mean_colour(pictures.card(paint), 0) == pytest.approx(
        (0.5, 0, 0.108), abs=0.04
    )


def test_vertex_colours_count_only_on_the_faces_of_the_slot():
    paint, principled = pictures.material()
    colour = node(paint.node_tree, "ShaderNodeVertexColor", layer_name="Paint")
    paint.node_tree.links.new(colour, principled.inputs["Base Color"])
    obj = scenes.mesh("Two", [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)], [(0, 1, 2), (0, 2, 3)])
    layer = obj.data.color_attributes.new("Paint", "FLOAT_COLOR", "CORNER")
    layer.data.foreach_set("color", GREEN * 3 + BLUE * 3)
    for each in (None, paint):
        obj.data.materials.append(each)
    obj.data.polygons[1].material_index = 1
    assert shader_eval.mean_colour(obj, 1) == pytest.approx((0, 0, 1), abs=1e-5)
    assert shader_eval.mean_colour(obj, 0) == pytest.approx((0.8, 0.8, 0.8))


def test_see_through_means_alpha_below_one_or_transmission():
    for name, value in (("Alpha", 0.5), ("Transmission Weight", 1)):
        paint, principled = pictures.material()
        principled.inputs[name].default_value = value
        assert shader_eval.is_see_through(paint)
    for second, expected in ((GREEN, False), (CLEAR, True)):
        paint, principled = pictures.material()
        alpha = pictures.stripes(paint.node_tree, RED, second).node.outputs["Alpha"]
        paint.node_tree.links.new(alpha, principled.inputs["Alpha"])
        assert shader_eval.is_see_through(paint) == expected
    assert not shader_eval.is_see_through(None)


def test_only_the_logo_of_godette_is_see_through():
    scenes.load("godette.vrm")
    bpy.ops.sakuga.cel_add()
    found = {each.name for each in bpy.data.materials if shader_eval.is_see_through(each)}
    assert found == {"GodotLogo", "GodotLogo Cel"}
