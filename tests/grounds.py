"""Ways to raise the studio's floor by nodes, textures and drivers, and changes to each."""

import bpy
import measure
import scenes
from sturdiness import studio
from sturdiness.studio import obj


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
