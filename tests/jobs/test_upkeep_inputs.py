"""Inputs that reach a result by a roundabout way: drivers, node groups, textures and bare poses.

A notice is right if Blender shows something else once the result is made again.
"""

from contextlib import suppress

import bpy
import measure
import numpy as np
import pytest
import scenes
from sakuga.bridge import wiring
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


def driven_by_context():
    put(bpy.context.scene, "lift", 0.2)
    variable = scenes.change(driven_by(bpy.context.scene, "").variables[0], type="CONTEXT_PROP")
    scenes.change(variable.targets[0], context_property="ACTIVE_SCENE", data_path='["lift"]')


def driven_by_hand(keyed_axis=None):
    posed = scenes.change(obj("Source").pose.bones["hand.L"], location=(0, 0.2, 0))
    if keyed_axis is not None:
        posed.keyframe_insert("location", index=keyed_axis, frame=1)
    driven_by(obj("Source"), 'pose.bones["hand.L"].location.y')


def pose_hands(left, right):
    for name, lift in (("hand.L", left), ("hand.R", right)):
        obj("Source").pose.bones[name].location.y = lift


def driven_by_controller():
    put(obj("Target"), "lift", 0.2)
    driven_by(obj("Target"), '["lift"]')


def raised_by_shape(name):
    obj(name).shape_key_add()
    shape = obj(name).shape_key_add()
    for point in shape.data:
        point.co.z += 1
    put(bpy.context.scene, "lift", 0.1)
    drive(shape, "value", -1, bpy.context.scene, '["lift"]')


def raised_on_path():
    path = scenes.change(bpy.data.curves.new("Path", "CURVE"), dimensions="3D", use_path=True)
    points = path.splines.new("POLY").points
    points.add(1)
    points[1].co = (0, 0, 1, 1)
    obj("Floor").constraints.new("FOLLOW_PATH").target = scenes.add("Path", path)
    put(bpy.context.scene, "lift", 0.2)
    drive(path, "eval_time", -1, bpy.context.scene, '["lift"]', "100 * x")


def lift_by_attribute():
    holder, path = lift()
    if path == "value":
        scenes.change(holder, type="ATTRIBUTE", attribute_name="lift")
    else:
        holder[f"{path[2:-2]}_use_attribute"] = True
        holder[f"{path[2:-2]}_attribute_name"] = "lift"


def with_attribute():
    raised_by_nodes()
    obj("Floor").data.attributes.new("lift", "FLOAT", "POINT").data.foreach_set("value", [0.1] * 4)


def lengthen_flag():
    for vertex in obj("Flag").data.vertices:
        vertex.co.z *= 1.4


def lift_more():
    put(bpy.context.scene, "lift", 0.3)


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
    "attribute": (with_attribute, lift_by_attribute),
    "shape key": (lambda: raised_by_shape("Floor"), lift_more),
    "lattice's shape key": (lambda: (raised_by_lattice(), raised_by_shape("Cage")), lift_more),
    "path": (raised_on_path, lift_more),
    "component": (
        lambda: driven_by(obj("Target"), "location[0]"),
        lambda: scenes.change(driver().variables[0].targets[0], data_path="location[1]"),
    ),
    "dimensions": (lambda: driven_by(obj("Flag"), "dimensions[2]", "x / 2"), lengthen_flag),
    "other hand": (driven_by_hand, lambda: pose_hands(0, 0.2)),
    "unkeyed axis": (lambda: driven_by_hand(keyed_axis=0), lambda: pose_hands(0.3, 0)),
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


def test_a_setting_that_a_driver_reads_from_the_context_is_watched():
    drop_box(driven_by_context)
    assert not stale()
    lift_more()
    assert stale() == {"Physics"}


def tidy():
    links, total = nodes().id_data.links, nodes()["Sum"]
    scenes.change(total, name="A", location=(9, 9), select=False, hide=True, label="Mine")
    total.parent, bend = nodes().new("NodeFrame"), nodes().new("NodeReroute")
    links.new(total.outputs[0], bend.inputs[0])
    links.new(bend.outputs[0], nodes()["Up"].inputs["Z"])
    links.new(nodes()["Move"].outputs[0], nodes().new("GeometryNodeViewer").inputs[0])
    bpy.data.node_groups["In"].name = "Mine"


def raised_by_image():
    path = str(studio.FOLDER / "heights.png")
    bpy.data.images.new("Heights", 4, 4).save(filepath=path)
    texture = scenes.change(
        bpy.data.textures.new("Hills", "IMAGE"), image=bpy.data.images.load(path)
    )
    obj("Floor").modifiers.new("Displace", "DISPLACE").texture = texture


def hidden_by_driver():
    put(bpy.context.scene, "lift", 0.0)
    drive(obj("Floor"), "hide_render", -1, bpy.context.scene, '["lift"]')


TRIFLES = {
    "tidy nodes": (raised_by_nodes, tidy),
    "relative paths": (raised_by_image, bpy.ops.file.make_paths_relative),
    "moved controller": (
        driven_by_controller,
        lambda: scenes.change(obj("Target"), location=(3, 3, 3)),
    ),
    "visibility": (hidden_by_driver, lift_more),
    "bone's matrix": (
        lambda: driven_by(obj("Source"), 'pose.bones["spine"].matrix[1][1]', "x / 100"),
        lambda: measure.at(4),
    ),
}


@pytest.mark.parametrize("name", TRIFLES)
def test_a_change_that_leaves_the_ground_as_it_is_is_not_told(name):
    ground, change = TRIFLES[name]
    drop_box(ground)
    before = studio.played("Floor")
    measure.at(2)
    change()
    assert not stale()
    assert np.allclose(studio.played("Floor"), before, atol=1e-6)


@pytest.mark.parametrize("read", ["", "nothing", "location[9]", '["gone"]', "pose.bones[0].x", "]"])
def test_a_broken_driver_is_no_error(read):
    drop_box(lambda: driven_by(obj("Target"), read))
    assert not stale()


def test_groups_collections_and_drivers_may_lead_back_to_their_own_object():
    def loops():
        raised_by_nodes()
        info = nodes().new("GeometryNodeObjectInfo")
        info.inputs[0].default_value = obj("Floor")
        nodes().id_data.links.new(info.outputs["Scale"], nodes()["Up"].inputs["X"])
        rocks, held = bpy.data.collections.new("Rocks"), nodes().new("GeometryNodeCollectionInfo")
        rocks.objects.link(rock := scenes.add("Rock", obj("Box").data, location=(5, 5, 0)))
        rock.modifiers.new("Wrap", "SHRINKWRAP").target = obj("Floor")
        held.inputs[0].default_value = rocks
        join, ring = nodes().new("GeometryNodeJoinGeometry"), nodes().new("NodeReroute")
        for source in (held, nodes()["Move"], ring):
            nodes().id_data.links.new(source.outputs[0], join.inputs[0])
        nodes().id_data.links.new(join.outputs[0], nodes()["Result"].inputs[0])
        driven_by(obj("Floor"), "location[0]")

    drop_box(loops)
    assert not stale()
    ring = next(each for each in nodes() if each.type == "REROUTE")
    for end in (ring.inputs[0], nodes()["Result"].inputs[0]):
        nodes().id_data.links.new(ring.outputs[0], end)
    assert stale() == {"Physics"}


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
                tree.links.new(output, tree.nodes["Result"].inputs[-1], handle_dynamic_sockets=True)
    assert len(stack) > 50 and len([*wiring.upstream(tree)]) > 200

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


@pytest.mark.parametrize("job", ["retarget", "foot_lock", "ik_bake"])
def test_keying_a_pose_or_a_slider_on_top_of_a_result_is_no_change_to_its_input(job):
    studio.load(studio.file_after())
    rig = obj("Hero")
    put(rig, "smile", 0.5)
    drive(rig.pose.bones["hair1"], "scale", 0, rig, '["smile"]', "1 + x")
    hips = scenes.change(rig.pose.bones["hips"], scale=(1.05, 1.05, 1.05))
    studio.perform(*studio.run_of(job))
    rig.keyframe_insert('["smile"]', frame=1)
    hips.keyframe_insert("scale", frame=1)
    assert not stale()
    rig.animation_data.drivers[0].driver.expression = "2 + x"
    assert stale() == {"Motion"}


@pytest.mark.parametrize("job", ["foot_lock", "ik_bake"])
def test_posing_a_bone_that_carries_no_solved_limb_is_no_change(job):
    studio.load(studio.file_after(*studio.run_of(job)))
    for name in ("hair1", "forearm.L"):
        obj("Hero").pose.bones[name].rotation_quaternion = (1, 0.2, 0, 0)
    assert not stale()


def test_a_retargeted_motion_follows_the_unkeyed_pose_of_its_source():
    studio.load(studio.file_after(*studio.run_of("retarget")))
    before = studio.played("Body")
    obj("Source").pose.bones["upper_arm.L"].rotation_quaternion = (0.9, 0.3, 0, 0)
    assert stale() == {"Motion"}
    sakuga.update_all()
    assert not stale()
    assert np.abs(studio.played("Body") - before).max() > 0.1


def test_a_crowd_stays_current_when_a_character_with_a_corrective_shape_is_moved():
    studio.load(studio.file_after())
    obj("Body").shape_key_add()
    read = 'pose.bones["spine"].rotation_quaternion[1]'
    drive(obj("Body").shape_key_add(), "value", -1, obj("Hero"), read)
    studio.perform("crowd_add", "crowd_bake")
    obj("Hero").location.x = 1
    assert not stale()
