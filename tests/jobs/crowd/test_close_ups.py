"""Agents in a close-up: their feet, ink, faces and secondary motion."""

import bpy
import extras
import grounding
import measure
import numpy as np
import outfits
import pictures
import portraits
import pytest
import scenes
from sturdiness.studio import stale, stale_afresh

sakuga = bpy.ops.sakuga
pytestmark = pytest.mark.slow
UP, DOWN, ACROSS = (0, 1), (0, -1), (1, 0)
FRAMES = range(8, 36, 2)


def share_off(crowd, height, frames=FRAMES):
    """The shares of poses that are over 3 cm off, by their feet and by their lowest points."""
    return [(each > 0.03).mean() for each in grounding.errors(crowd, height, frames)]


@pytest.mark.parametrize(
    ("ground", "way", "speed"),
    [
        (grounding.slope, UP, None),
        (grounding.slope, ACROSS, 3.5),
        (grounding.stairs, UP, None),
        (grounding.stairs, DOWN, 3.5),
        (grounding.stairs, ACROSS, 0),
        (grounding.waves, UP, None),
        (grounding.sagging_stairs, UP, None),
    ],
)
def test_feet_meet_the_ground_in_close_ups_and_in_the_far_ranks(ground, way, speed):
    rig, (terrain, height) = grounding.block_figure(), ground()
    crowd = grounding.walkers(rig, terrain, way, speed=speed)
    assert max(share_off(crowd, height)) < 0.05
    agents, shapes = measure.agents(crowd), extras.shapes(crowd)
    assert np.allclose(agents[:, 2, :2], 0, atol=1e-4)  # None is sheared.
    grounding.without_close_ups(crowd)
    assert np.allclose(measure.agents(crowd)[:, :3, 3], agents[:, :3, 3])
    assert not np.allclose(extras.shapes(crowd), shapes, atol=0.01)
    assert share_off(crowd, height)[1] < 0.1


@pytest.mark.parametrize("way", [UP, DOWN])
def test_far_agents_neither_slide_nor_jump_on_stairs(way):
    crowd = grounding.walkers(grounding.block_figure(), grounding.stairs()[0], way, frames=46)
    grounding.without_close_ups(crowd)
    slide, jerk = grounding.sliding(crowd, range(16, 46))
    assert slide < 0.15 and jerk < 0.08


def test_feet_meet_a_deck_that_rolls_and_bends():
    rig, (terrain, height) = grounding.block_figure(), grounding.waves()
    scenes.key(terrain, "rotation_euler", {1: (0, 0, 0), 36: (0, 0.2, 0.3)})
    crowd = grounding.walkers(rig, terrain, UP)

    def above(points):
        own = points @ np.array(terrain.matrix_world.to_3x3())
        return points[:, 2] - (own[:, 2] - height(own))

    assert max(share_off(crowd, above)) < 0.05


def test_bent_legs_keep_their_lengths_and_a_planted_foot_stays_on_its_step():
    rig, (terrain, height) = grounding.block_figure(), grounding.stairs()
    crowd = grounding.walkers(rig, terrain, UP, count=1, frames=60)
    shapes = extras.played(crowd, range(12, 60))[:, 0]
    boxes = shapes.reshape(len(shapes), -1, 36, 3)
    sizes = measure.norm(boxes - boxes.mean(2, keepdims=True)).mean(2)
    assert np.allclose(sizes, sizes[0], rtol=0.03)
    sole = boxes[:, 1].mean(1)
    is_flat = np.ptp(boxes[:, 1, :, 2], axis=1) < 0.07
    is_flat &= (boxes[:, 1, :, 2] - height(boxes[:, 1])).min(1) < 0.005
    stays = is_flat[1:] & is_flat[:-1]
    assert stays.sum() > 8
    assert np.median(measure.norm(np.diff(sole, axis=0))[stays]) < 0.006
    assert np.abs(np.diff(boxes[:, 0].mean(1)[:, 2])).max() < 0.06  # The head does not pop.


def test_a_turned_scaled_and_mirrored_crowd_meets_stairs_baked_or_not():
    rig, (terrain, height) = grounding.block_figure(), grounding.stairs(0.56, 0.34)
    crowd = grounding.walkers(rig, terrain, UP, frames=2)
    scenes.change(crowd, scale=(-2, 2, 2), rotation_euler=(0, 0, 1))
    for step in (sakuga.crowd_scatter, sakuga.crowd_bake, sakuga.crowd_clear):
        step()
        measure.at(1)
        lowest = [(points[:, 2] - height(points)).min() for points in extras.shapes(crowd)]
        assert np.median(np.abs(lowest)) < 0.03


def test_a_character_without_a_humanoid_map_is_sheared_to_a_slope():
    rig, (terrain, height) = extras.stepper(), grounding.slope()
    crowd = grounding.walkers(rig, terrain, UP)
    assert share_off(crowd, height) == [0, 0]


def inked_ball(subdivides=False, **lines):
    """A crowd of one white ball, whose hull was made 40 from the camera. Returns its centre."""
    paint, shader = pictures.material(colour=(0, 0, 0))
    shader.inputs["Emission Strength"].default_value = 1
    paint.cycles.emission_sampling, bpy.context.scene.cycles.max_bounces = "NONE", 0
    ball = pictures.ball(paint, segments=16 if subdivides else 48, location=(0, 40, 0))
    if subdivides:
        # Eyes get no hull, so the subdivided hull's vertices are not numbered as the ball's.
        ball.data.materials.append(scenes.change(paint.copy(), name="Eye"))
        ball.data.polygons[0].material_index = 1
        ball.modifiers.new("Subdivision", "SUBSURF").levels = 2
    scenes.camera((0, 0, 0), (0, 1, 0), (240, 240))
    sakuga.lines_hull(colour=(0, 0, 0), **lines)
    crowd, settings = extras.add(character=ball.name, count=1, mode="AIR", location=(99, 0, 0))
    scenes.change(settings, size_variety=0, build_variety=0)
    sakuga.crowd_scatter()
    return measure.agents(crowd)[0, :3, 3]


def ink_width(centre, distance, **lens):
    """In pixels, from the areas that the ball and its ink cover."""
    scenes.camera(centre + (0, -distance, 0), centre, (240, 240), clip_end=1000, **lens)
    picture = pictures.render(samples=4)
    covered, white = picture[..., 3].sum(), picture[..., 0].clip(0, 1).sum()
    return np.sqrt(covered / np.pi) - np.sqrt(white / np.pi)


@pytest.mark.parametrize("subdivides", [False, True])
def test_ink_keeps_its_width_in_pixels_wherever_the_hull_was_made(subdivides):
    centre = inked_ball(subdivides, width=3)
    for distance, lens in ((2.5, 30), (4, 50), (40, 500)):
        assert ink_width(centre, distance, lens=lens) == pytest.approx(3, abs=0.4)
    assert ink_width(centre, 9, type="ORTHO", ortho_scale=2.5) == pytest.approx(3, abs=0.4)


def test_an_agent_that_is_made_real_keeps_the_ink_that_it_had():
    centre = inked_ball(width=3)
    scenes.camera(centre + (0, -4, 0), centre, (240, 240))
    scenes.select(bpy.data.objects["Sphere Crowd"])
    sakuga.crowd_agent_promote(agent=0)
    assert ink_width(centre, 4) == pytest.approx(3, abs=0.4)


def test_ink_thins_as_live_lines_do_and_then_away():
    centre = inked_ball()
    width = bpy.context.scene.sakuga.lines.width
    near, far, furthest = (ink_width(centre, each) for each in (3.5, 14, 56))
    assert near == pytest.approx(width * (190 / 900) ** 0.6, abs=0.2)
    assert near > 2 * far > 4 * furthest > 0


def test_an_agent_has_the_face_and_the_hair_ring_of_its_character():
    rig = portraits.sitter(with_hair=True)
    bpy.data.batch_remove([portraits.part(each) for each in ("Body", "Hands", "Outfit", "Skirt")])
    bpy.data.batch_remove(list(bpy.data.actions))
    outfits.turn(rig, "head", {1: 25}, (0, 1, 0))
    pictures.light((1, -0.6, 0.5))
    sakuga.cel_add()
    face, camera = portraits.part("Face"), bpy.context.scene.camera
    pictures.set_tones(face, Cast_Shadows=False, Rim=0)
    camera.data.ortho_scale = 0.4
    hero, eye = pictures.render(), camera.location.copy()
    crowd, settings = extras.add(character=rig.name, count=1, arrangement="ROWS", size=(0, 0, 0))
    scenes.change(settings, size_variety=0, build_variety=0)
    sakuga.crowd_scatter()
    offset = extras.shapes(crowd)[0][0] - measure.vertices(face)[0]
    camera.location = offset + eye
    for part in rig.children:
        part.hide_render = True
    assert pictures.differing(pictures.render(), hero) < 0.005
    pictures.set_tones(face, Clean_Face=False, Ring=0)
    assert pictures.differing(pictures.render(), hero) > 0.02


def own_shapes(crowd, frames, span):
    """Part of the first agent's mesh (frames, vertices, 3), in its own space."""

    def read():
        to_own = np.linalg.inv(measure.agents(crowd)[0])
        return extras.shapes(crowd)[0][span] @ to_own[:3, :3].T + to_own[:3, 3]

    return measure.over(frames, read)


def counts():
    return {kind: len(names) for kind, names in measure.inventory().items() if type(kind) is str}


def marching(rig):
    crowd, settings = extras.add(character=rig.name, count=1, arrangement="ROWS")
    extras.go_straight(settings)
    scenes.change(settings, size_variety=0, build_variety=0)
    return crowd, settings


def assert_swings_in_a_loop(before, after):
    """For the shapes of 2½ cycles of 24 frames, without and with secondary motion."""
    change = after - before
    assert measure.norm(change).max() > 0.02
    assert measure.norm(change - change.mean(0)).max() > 0.01
    assert measure.norm(change[24:] - change[:-24]).max() < 0.01
    assert measure.norm(np.diff(change, axis=0)).max() < 0.08


def test_sway_loops_in_the_walk_and_a_change_of_it_outdates_the_crowd():
    rig = grounding.block_figure("Skirt")
    crowd, _ = marching(rig)
    frames, skirt = range(1, 61), grounding.span_of(rig, "Mannequin Skirt")
    sakuga.crowd_bake(frame_end=60)
    rigid = own_shapes(crowd, frames, skirt)
    scenes.select(rig)
    sakuga.sway_setup()
    assert stale() == {"Crowd"}
    before = counts()
    scenes.select(crowd)
    sakuga.crowd_bake(frame_end=60)
    assert counts() == before
    assert not stale()
    assert_swings_in_a_loop(rigid, own_shapes(crowd, frames, skirt))
    rig.sakuga.sway.groups.clear()
    assert stale_afresh() == {"Crowd"}


def test_worn_cloth_is_simulated_for_a_loop_and_for_a_one_shot_with_its_hull():
    rig = grounding.block_figure()
    cape = outfits.cloth_cape(rig)
    sakuga.lines_hull(world_width=0.004)
    cape.sakuga.cloth.enabled = False
    crowd, settings = marching(rig)
    scenes.change(settings.cast[0], idle=None, run=None, one_shot=bpy.data.actions["Bow"])
    scenes.key(settings, "trigger", {1: False, 61: True}, "CONSTANT")
    scenes.change(settings, trigger_spread=0, trigger_share=1)
    frames, span = [*range(1, 61), 90], grounding.span_of(rig, "Cape")
    sakuga.crowd_bake(frame_end=90)
    rigid = own_shapes(crowd, frames, span)
    cape.sakuga.cloth.enabled = True
    before = counts()
    sakuga.crowd_bake(frame_end=90)
    assert counts() == before
    draped = own_shapes(crowd, frames, span)
    assert_swings_in_a_loop(rigid[:60], draped[:60])
    assert draped[-1, :, 2].min() < rigid[-1, :, 2].min() - 0.1  # It hangs while she bows.
    hull = own_shapes(crowd, [90], grounding.span_of(rig, "Cape Hull"))[0]
    assert measure.norm(hull - draped[-1]).max() < 0.01
