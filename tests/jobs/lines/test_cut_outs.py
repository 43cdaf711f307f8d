"""Lines on surfaces whose outline is cut by a texture's alpha."""

import bpy
import inks
import numpy as np
import pictures
import pytest
import scenes
import toons

sakuga = bpy.ops.sakuga
SIDE = 160
X, Z = np.meshgrid(*[(np.arange(SIDE) + 0.5) / SIDE * 3 - 1.5] * 2)
PIXEL = 3 / SIDE


def glowing(alpha):
    """A white material with that alpha, given as a function of places from -1 to 1."""
    x, y = np.meshgrid(*[(np.arange(128) + 0.5) / 64 - 1] * 2)
    made = pictures.material()[0]
    tree = made.node_tree
    uv = pictures.node(
        tree, "ShaderNodeMapping", pictures.node(tree, "ShaderNodeUVMap"), None, None, (1, 1, 1)
    )
    image = toons.image(np.dstack([*[np.ones(x.shape)] * 3, alpha(x, y)]))
    texture = pictures.node(tree, "ShaderNodeTexImage", uv, image=image).node
    clear, glow = (
        pictures.node(tree, f"ShaderNode{kind}") for kind in ("BsdfTransparent", "Emission")
    )
    cut = pictures.node(tree, "ShaderNodeMath", texture.outputs["Alpha"], operation="ROUND")
    return pictures.surface(made, pictures.node(tree, "ShaderNodeMixShader", cut, clear, glow))


def ink():
    picture = pictures.render(samples=16)
    return picture[..., 3] - picture[..., 1]


@pytest.fixture(autouse=True)
def _front():
    scenes.camera(size=(SIDE, SIDE), type="ORTHO", ortho_scale=3)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["live", "generate"])
@pytest.mark.parametrize("radius", [0.5, 0.95])
def test_ink_runs_round_what_shows_of_a_card(method, radius):
    pictures.card(glowing(lambda x, y: np.hypot(x, y) < radius))
    inks.draw(method, width=3)
    found = ink()
    assert np.allclose(inks.ring_widths(found), 3, atol=0.5)
    assert found[np.abs(np.hypot(X, Z) - radius) > 3.5 * PIXEL].max() < 0.02


@pytest.mark.slow
@pytest.mark.parametrize("method", ["live", "generate", "hull"])
def test_locks_that_end_in_points_have_ink_on_their_sides_and_none_in_the_air(method):
    bpy.ops.mesh.primitive_cylinder_add(end_fill_type="NOTHING")
    hair = bpy.context.object
    for corner, uv in zip(hair.data.loops, hair.data.uv_layers[0].data, strict=True):
        uv.uv = np.array(hair.data.vertices[corner.vertex_index].co.xz) / 2 * 0.999 + 0.5
    hair.data.materials.append(glowing(lambda x, y: y > np.abs(x * 1.5 % 1 - 0.5) * 3 - 0.9))
    near = pictures.render()[..., 3] > 0.5
    for _ in range(5):
        near = inks.grown(near)
    inks.draw(method, width=3)
    found = ink()
    assert found[~near].max() < 0.02
    assert found[35:45, :40].sum(1) == pytest.approx(3, abs=0.5)


@pytest.mark.slow
@pytest.mark.parametrize("is_in_the_set", [False, True])
def test_generated_lines_show_through_the_holes_of_a_cut_out_only(is_in_the_set):
    card = pictures.card(glowing(lambda x, y: x > 0), location=(0, -2, 0), scale=(2, 2, 2))
    ball = inks.ball()
    scenes.select(ball, *[card][:is_in_the_set])
    sakuga.lines_generate(width=3, types={"SILHOUETTE", "CREASE"})
    card.hide_render = ball.hide_render = True
    found = pictures.render(samples=16)[..., 3]
    assert found[80, :80].sum() == pytest.approx(3, abs=0.3)
    assert not found[:, 86:].any()
