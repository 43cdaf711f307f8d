"""Inputs that reach a result by a roundabout way: drivers, node groups, textures and bare poses.

A notice is right if, and only if, Blender shows something else once the result is made again.
"""

from contextlib import suppress

import bpy
import measure
import numpy as np
import pytest
import scenes
from sakuga.jobs.upkeep import live
from sakuga.jobs.upkeep.traces import Trace
from sturdiness import studio

sakuga = bpy.ops.sakuga


def obj(name):
    return bpy.data.objects[name]


def stale():
    for each in bpy.data.objects:
        each.update_tag()
    while live._tick() is not None:
        pass
    return {each.label for each in live.notices()}


def drive(holder, path, index, block, read, expression="x"):
    driver = holder.driver_add(path, index).driver
    variable = scenes.change(driver.variables.new(), name="x")
    scenes.change(variable.targets[0], id_type=block.id_type, id=block, data_path=read)
    driver.expression = expression
    return driver


def raised_by_nodes():
    """A group that lifts the floor by its input, through a second group and a sum."""
    inner, outer = (bpy.data.node_groups.new(name, "GeometryNodeTree") for name in ("In", "Out"))
    for tree in (inner, outer):
        tree.interface.new_socket("Geometry", socket_type="NodeSocketGeometry")
        tree.interface.new_socket("Lift", socket_type="NodeSocketFloat")
        tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")

    def node(tree, kind, name, **inputs):
        made = scenes.change(tree.nodes.new(kind), name=name)
        if kind == "GeometryNodeGroup":
            made.node_tree = inner
        for key, output in inputs.items():
            tree.links.new(output, made.inputs[key])
        return made.outputs

    given = node(inner, "NodeGroupInput", "Given")
    total = node(inner, "ShaderNodeMath", "Sum", Value=given["Lift"])
    inner.nodes["Sum"].inputs[1].default_value = 0.2
    up = node(inner, "ShaderNodeCombineXYZ", "Up", Z=total[0])
    moved = node(inner, "GeometryNodeSetPosition", "Move", Geometry=given[0], Offset=up[0])
    node(inner, "NodeGroupOutput", "Result", Geometry=moved[0])
    given = node(outer, "NodeGroupInput", "Given")
    called = node(outer, "GeometryNodeGroup", "Call", Geometry=given[0], Lift=given["Lift"])
    node(outer, "NodeGroupOutput", "Result", Geometry=called[0])
    obj("Floor").modifiers.new("Nodes", "NODES").node_group = outer


def nodes():
    return bpy.data.node_groups["In"].nodes


def lift():
    """The holder and the path of the modifier's input."""
    modifier = obj("Floor").modifiers["Nodes"]
    name = modifier.node_group.interface.items_tree["Lift"].identifier
    if bpy.app.version < (5, 2):
        return modifier, f'["{name}"]'
    return getattr(modifier.properties.inputs, name), "value"


def set_lift(value):
    holder, path = lift()
    if path == "value":
        holder.value = value
    else:
        holder[path[2:-2]] = value


def keyed_lift():
    raised_by_nodes()
    for frame in (1, studio.FRAMES):
        set_lift(0.02 * frame)
        lift()[0].keyframe_insert(lift()[1], frame=frame)


def keyed_socket():
    raised_by_nodes()
    scenes.key(nodes()["Sum"].inputs[1], "default_value", {1: 0.2, studio.FRAMES: 0.25})


def raised_by_texture():
    texture = scenes.change(bpy.data.textures.new("Hills", "CLOUDS"), use_color_ramp=True)
    for stop in texture.color_ramp.elements:
        stop.color = (0.2, 0.2, 0.2, 1)
    scenes.change(obj("Floor").modifiers.new("Displace", "DISPLACE"), texture=texture, mid_level=0)


def raised_by_lattice():
    cage = scenes.add("Cage", bpy.data.lattices.new("Cage"), scale=(20, 20, 1))
    obj("Floor").modifiers.new("Lattice", "LATTICE").object = cage
    shift_cage()


def shift_cage():
    for point in obj("Cage").data.points:
        point.co_deform.z += 0.2


def wrapped():
    below = scenes.add("Below", obj("Floor").data.copy(), location=(0, 0, 0.2))
    obj("Floor").modifiers.new("Wrap", "SHRINKWRAP").target = below


def driven_by(block, read, expression="x"):
    return drive(obj("Floor"), "location", 2, block, read, expression)


def driven_by_property():
    bpy.context.scene['a "b".c'] = 0.2
    driven_by(bpy.context.scene, r'["a \"b\".c"]')


def driven_by_bone_property():
    put(obj("Source").pose.bones["head"], "lift", 0.2)
    driven_by(obj("Source"), 'pose.bones["head"]["lift"]')


def driven_by_keyed_lens():
    scenes.key(obj("Camera").data, "lens", {1: 20, studio.FRAMES: 25})
    driven_by(obj("Camera"), "data.lens", "x / 100")


def driven_by_place():
    variable = driven_by(obj("Target"), "", "x / 5").variables[0]
    scenes.change(scenes.change(variable, type="TRANSFORMS").targets[0], transform_type="LOC_Z")


def noisy():
    scenes.key(obj("Floor"), "location", {1: (0, 0, 0.2)})
    scenes.curves(obj("Floor").animation_data.action)[2].modifiers.new("NOISE").strength = 0.05


def driver():
    return obj("Floor").animation_data.drivers[0].driver


def move_last_key(block, by):
    curve = scenes.curves(block.animation_data.action)[0]
    curve.keyframe_points[-1].co.y += by
    curve.update()
    block.animation_data.action.update_tag()


def put(block, name, value):
    block[name] = value
    block.id_data.update_tag()


GROUNDS = {
    "socket": (raised_by_nodes, lambda: scenes.change(nodes()["Sum"].inputs[1], default_value=0.3)),
    "operation": (raised_by_nodes, lambda: scenes.change(nodes()["Sum"], operation="MULTIPLY")),
    "muted node": (raised_by_nodes, lambda: scenes.change(nodes()["Move"], mute=True)),
    "removed node": (raised_by_nodes, lambda: nodes().remove(nodes()["Up"])),
    "group input": (raised_by_nodes, lambda: set_lift(0.1)),
    "keyed group input": (keyed_lift, lambda: move_last_key(obj("Floor"), 0.1)),
    "keyed socket": (keyed_socket, lambda: move_last_key(nodes().id_data, 0.1)),
    "ramp": (
        raised_by_texture,
        lambda: scenes.change(bpy.data.textures[0].color_ramp.elements[0], color=(0.9,) * 4),
    ),
    "lattice": (raised_by_lattice, shift_cage),
    "shrinkwrap": (wrapped, lambda: scenes.change(obj("Below"), location=(0, 0, 0.3))),
    "expression": (driven_by_property, lambda: scenes.change(driver(), expression="x * 1.5")),
    "property": (driven_by_property, lambda: put(bpy.context.scene, 'a "b".c', 0.3)),
    "bone's property": (
        driven_by_bone_property,
        lambda: put(obj("Source").pose.bones["head"], "lift", 0.3),
    ),
    "keyed setting": (driven_by_keyed_lens, lambda: move_last_key(obj("Camera").data, 10)),
    "axis": (
        driven_by_place,
        lambda: scenes.change(driver().variables[0].targets[0], transform_type="LOC_X"),
    ),
    "frame": (
        lambda: driven_by(bpy.context.scene, "frame_current", "0.2 + x / 1000"),
        lambda: scenes.change(driver(), expression="0.3 + x / 1000"),
    ),
    "noise": (
        noisy,
        lambda: scenes.change(
            scenes.curves(obj("Floor").animation_data.action)[2].modifiers[0], strength=1
        ),
    ),
}


def drop_box(ground):
    studio.load(studio.file_after("collider_add", "rigid_setup"))
    obj("Box").sakuga.physics.velocity = (0, 0, -4)
    ground()
    studio.perform("physics_bake")


@pytest.mark.parametrize("name", GROUNDS)
def test_a_change_to_what_shapes_the_ground_is_told_and_scrubbing_is_not(name):
    ground, change = GROUNDS[name]
    drop_box(ground)
    before = studio.played("Box")
    for frame in (1, 3):
        measure.at(frame)
        assert not stale()
    change()
    assert stale() == {"Physics"}
    sakuga.update_all()
    assert not stale()
    assert not np.allclose(studio.played("Box"), before, atol=1e-3)


def test_tidying_a_node_group_changes_nothing():
    drop_box(raised_by_nodes)
    scenes.change(nodes()["Sum"], location=(9, 9), select=False, hide=True, label="Mine")
    nodes()["Sum"].parent = nodes().new("NodeFrame")
    nodes().active = nodes().new("ShaderNodeValue")
    bpy.data.node_groups["In"].name = "Mine"
    assert not stale()


@pytest.mark.parametrize("read", ["", "nothing", "location[9]", '["gone"]', "pose.bones[0].x", "]"])
def test_a_broken_driver_is_no_error(read):
    drop_box(lambda: driven_by(obj("Target"), read))
    assert not stale()


def test_groups_and_drivers_that_read_their_own_object_are_read_once():
    def loops():
        raised_by_nodes()
        info = nodes().new("GeometryNodeObjectInfo")
        info.inputs[0].default_value = obj("Floor")
        nodes().id_data.links.new(info.outputs["Scale"], nodes()["Up"].inputs["X"])
        driven_by(obj("Floor"), "location[0]")

    drop_box(loops)
    assert not stale()


def test_every_kind_of_modifier_texture_and_node_reads_the_same_after_playing_and_saving():
    def kinds(struct):
        return struct.bl_rna.properties["type"].enum_items.keys()

    def fingerprint():
        trace = Trace()
        trace.thing(obj("Floor"))
        return trace.fingerprint()

    studio.load(studio.file_after())
    keyed_socket()
    stack, tree = obj("Floor").modifiers, nodes().id_data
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
                tree.links.new(output, tree.nodes.new("NodeReroute").inputs[0])
    assert len(stack) > 50 and len(tree.links) > 200

    before = fingerprint()
    measure.at(4)
    studio.load(studio.save("every kind"))
    assert fingerprint() == before


def hand():
    frames = range(1, studio.FRAMES + 1)
    return measure.over(frames, lambda: np.array(obj("Hero").pose.bones["hand.R"].head))


def test_a_hand_that_an_unkeyed_turn_of_the_hips_takes_off_its_goal_is_told_and_put_back():
    studio.load(studio.file_after("ik_goal_add"))
    goal = scenes.change(obj("Hero").sakuga.ik.goals[0].target, location=(-0.3, -0.2, 1.1))
    studio.perform("ik_bake")
    assert np.allclose(hand(), goal.location, atol=1e-3)
    obj("Hero").pose.bones["hips"].rotation_quaternion = (1, 0, 0, -0.05)
    assert not np.allclose(hand(), goal.location, atol=0.01)
    assert stale() == {"Motion"}
    sakuga.update_all()
    assert not stale()
    assert np.allclose(hand(), goal.location, atol=1e-3)


@pytest.mark.parametrize("stashed", [False, True])
def test_a_pose_that_later_results_key_or_whose_bones_are_renamed_is_no_change(stashed):
    studio.load(studio.file_after())
    rig = obj("Hero")
    for name in ("forearm.R", "shin.L", "head"):
        rig.pose.bones[name].rotation_quaternion = (1, 0.1, 0, 0)
    scenes.key(rig.pose.bones["upper_arm.R"], "rotation_quaternion", {1: (1, 0, 0.1, 0)})
    if stashed:
        track = scenes.change(rig.animation_data.nla_tracks.new(), mute=True)
        track.strips.new("Clip", 1, rig.animation_data.action)
    for operator in studio.run_of("foot_lock", "ik_bake", "ik_bake"):
        studio.perform(operator)
        measure.at(3)
        assert not stale()
    for each in rig.data.bones:
        each.name += " mine"
    assert not stale()


def test_keying_a_bone_on_top_of_a_result_is_no_change_to_its_input():
    studio.load(studio.file_after(*studio.run_of("ik_bake")))
    scenes.key(obj("Hero").pose.bones["head"], "rotation_quaternion", {1: (1, 0.3, 0, 0)})
    assert not stale()
