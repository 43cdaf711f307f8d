"""Notices of what reaches a bake through drivers, node groups and textures."""

from contextlib import suppress

import bpy
import grounds
import measure
import numpy as np
import pytest
import scenes
from sakuga.bridge.nodes import traversal
from sakuga.jobs.results.input_hash import InputHasher
from sturdiness import studio
from sturdiness.studio import obj, stale_afresh

sakuga = bpy.ops.sakuga


def drop_box(ground):
    studio.load(studio.file_after("collider_add", "rigid_setup"))
    obj("Box").sakuga.physics.velocity = (0, 0, -4)
    ground()
    studio.perform("physics_bake")


@pytest.mark.slow
@pytest.mark.parametrize("name", grounds.GROUNDS)
def test_a_change_to_what_shapes_the_ground_is_told_and_scrubbing_is_not(name):
    ground, change = grounds.GROUNDS[name]
    drop_box(ground)
    before = studio.played("Box")
    for frame in (1, 3):
        measure.at(frame)
        assert not stale_afresh()
    change()
    assert stale_afresh() == {"Physics"}
    sakuga.update_all()
    assert not stale_afresh()
    assert not np.allclose(studio.played("Box"), before, atol=1e-3)


def test_a_setting_that_a_driver_reads_from_the_context_is_watched():
    drop_box(grounds.driven_by_context)
    assert not stale_afresh()
    grounds.lift_more()
    assert stale_afresh() == {"Physics"}


@pytest.mark.parametrize("name", grounds.TRIFLES)
def test_a_change_that_leaves_the_ground_as_it_is_is_not_told(name):
    ground, change = grounds.TRIFLES[name]
    drop_box(ground)
    before = studio.played("Floor")
    measure.at(2)
    change()
    assert not stale_afresh()
    assert np.allclose(studio.played("Floor"), before, atol=1e-6)


@pytest.mark.parametrize("read", ["", "nothing", "location[9]", '["gone"]', "pose.bones[0].x", "]"])
def test_a_broken_driver_is_no_error(read):
    drop_box(lambda: grounds.driven_by(obj("Target"), read))
    assert not stale_afresh()


def test_groups_collections_and_drivers_may_lead_back_to_their_own_object():
    def loops():
        grounds.raised_by_nodes()
        info = grounds.nodes().new("GeometryNodeObjectInfo")
        info.inputs[0].default_value = obj("Floor")
        grounds.nodes().id_data.links.new(info.outputs["Scale"], grounds.nodes()["Up"].inputs["X"])
        rocks, held = (
            bpy.data.collections.new("Rocks"),
            grounds.nodes().new("GeometryNodeCollectionInfo"),
        )
        rocks.objects.link(rock := scenes.add("Rock", obj("Box").data, location=(5, 5, 0)))
        rock.modifiers.new("Wrap", "SHRINKWRAP").target = obj("Floor")
        held.inputs[0].default_value = rocks
        join = grounds.nodes().new("GeometryNodeJoinGeometry")
        for source in (held, grounds.nodes()["Move"]):
            grounds.nodes().id_data.links.new(source.outputs[0], join.inputs[0])
        grounds.nodes().id_data.links.new(join.outputs[0], grounds.nodes()["Result"].inputs[0])
        grounds.driven_by(obj("Floor"), "location[0]")

    drop_box(loops)
    assert not stale_afresh()


@pytest.mark.parametrize("length", [1, 2])
def test_a_ring_of_reroutes_ends_in_a_group_and_in_a_material(length):
    def ring(tree, socket):
        bends = [tree.nodes.new("NodeReroute") for _ in range(length)]
        for number, bend in enumerate(bends):
            tree.links.new(bends[number - 1].outputs[0], bend.inputs[0])
        tree.links.new(bends[0].outputs[0], socket)

    drop_box(grounds.raised_by_nodes)
    ring(grounds.nodes().id_data, grounds.nodes()["Result"].inputs[0])
    assert stale_afresh() == {"Physics"}
    skin = scenes.change(bpy.data.materials["Skin"], use_nodes=True).node_tree
    ring(skin, skin.nodes["Principled BSDF"].inputs["Base Color"])
    studio.perform("cel_add")
    assert obj("Body").sakuga.cel.shader


@pytest.mark.slow
def test_every_kind_of_modifier_texture_and_node_reads_the_same_after_playing_and_saving():
    def kinds(struct):
        return struct.bl_rna.properties["type"].enum_items.keys()

    def fingerprint():
        trace = InputHasher({})
        trace.motion_and_shape(obj("Floor"))
        return trace.finish(thorough=True)

    studio.load(studio.file_after())
    grounds.keyed_socket()
    stack, tree = obj("Floor").modifiers, grounds.nodes().id_data
    for kind in kinds(bpy.types.Modifier):
        stack.new(kind, kind)
    for kind in kinds(bpy.types.Texture):
        texture = scenes.change(bpy.data.textures.new(kind, kind), use_color_ramp=True)
        scenes.key(texture, "contrast", {1: 1, 4: 2})
        stack.new(kind, "DISPLACE").texture = texture
    for modifier in stack:
        modifier.show_viewport = False
    for kind in (each for each in dir(bpy.types) if "Node" in each):
        with suppress(RuntimeError):  # It is no node, or none for geometry.
            for output in tree.nodes.new(kind).outputs[:1]:
                tree.links.new(output, tree.nodes["Result"].inputs[-1], handle_dynamic_sockets=True)
    assert len(stack) > 50 and len([*traversal.upstream(tree)]) > 200

    before = fingerprint()
    measure.at(4)
    studio.load(studio.save("every kind"))
    assert fingerprint() == before
