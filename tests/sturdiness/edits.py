"""The edits that Blender's interface offers: any setting that RNA lists, and changes of structure.

An edit changes a data-block and returns the data path at which the change can be read back.
"""

from functools import partial

import bpy
import scenes
from bpy.types import (
    ID,
    Action,
    ActionGroup,
    ActionLayer,
    CopyRotationConstraint,
    FCurve,
    FunctionNodeInputBool,
    Keyframe,
    Material,
    Mesh,
    NodesModifier,
    NodeTree,
    Object,
)

NO_EDITS = (
    # Selection, and how the interface is arranged.
    *("select", "active", "is_active", "show_expanded", "open_", "paint_", "texture_paint_"),
    *("uv_layer_", "panel", "preview", "tag", "use_extra_user", "is_runtime", "is_override_data"),
    *("animation_visualization", "original", "rna_type", "bl_", "sakuga", "internal_links"),
    # Other views of values that are listed by themselves.
    *("matrix_", "dimensions", "location_absolute", "texspace_", "co_ui", "mode", "is_valid"),
    *("use_nodes", "blend_method", "show_transparent_back", "use_screen_refraction", "identifier"),
    *("material_slots", "links", "fcurves[", "curve_frame_range", "frame_range", "paired_output"),
    "use_mesh_mirror_",
    # Blender changes these itself between versions.
    *("use_backface_culling_lightprobe_volume", "subsurface_method"),
)
NOT_OFFERED = {
    # Hiding and pinning only arrange the Graph Editor.
    FCurve: ("data_path", "array_index", "color", "hide"),
    ActionLayer: ("name",),
    NodesModifier: ("properties",),
    # The Crowd panel's switch, which each new group takes over.
    FunctionNodeInputBool: ("boolean",),
    # Only the name of a bone is on offer, and `test_constraints.py` tries those.
    CopyRotationConstraint: ("subtarget",),
    # Only for another interpolation, type of handle, colour set or range, itself an edit.
    Keyframe: ("back", "period", "amplitude", "handle_left", "handle_right"),
    ActionGroup: ("colors", "use_pin"),
    Action: ("frame_start", "frame_end"),
}


def settings(struct, path="", depth=0):
    """An edit for each setting of the struct, and of all that it holds."""
    for field in struct.bl_rna.properties:
        name = field.identifier
        is_skipped = name.startswith(NO_EDITS) and name != "modifiers"
        if (
            is_skipped
            or name in NOT_OFFERED.get(type(struct), ())
            or getattr(field, "is_deprecated", False)
        ):
            continue
        if field.type in ("POINTER", "COLLECTION"):
            for step, part in _parts(struct, field) if depth < 7 else ():
                yield from settings(part, f"{path}{step}.", depth + 1)
        elif not field.is_readonly and not struct.is_property_readonly(name):
            is_socket = isinstance(struct, bpy.types.NodeSocket)
            if not is_socket or (name == "default_value" and _shows_its_value(struct)):
                yield partial(_change, path + name)


def _shows_its_value(socket):
    return socket.enabled and not (socket.is_linked or socket.is_output)


def _parts(struct, field):
    name = field.identifier
    if field.type == "POINTER":
        part = getattr(struct, name)
        is_own = not isinstance(part, ID | bpy.types.Node) or getattr(part, "is_embedded_data", 0)
        is_link = name in ("group", "slot", "driver", "action_slot", "field", "collision")
        return [(name, part)] if part and is_own and not is_link else []
    is_older_view = isinstance(struct, Action) and name in ("fcurves", "groups")
    if isinstance(struct, Mesh) or is_older_view or name in ("channels", "drivers"):
        return []
    is_named = name in ("modifiers", "constraints", "nodes") and isinstance(struct, ID)
    return [
        (
            f'{name}["{bpy.utils.escape_identifier(part.name)}"]' if is_named else f"{name}[{n}]",
            part,
        )
        for n, part in enumerate(getattr(struct, name))
        if not isinstance(part, ID) and (is_named or n < 3)
    ]


def _change(path, block):
    """Returns nothing if Blender does not take the new value."""
    owner, _, name = path.rpartition(".")
    struct = block.path_resolve(owner) if owner else block
    field, before = struct.bl_rna.properties[name], read(block, path)
    for value in _other_values(field, before):
        try:
            setattr(struct, name, value)
        except (TypeError, ValueError, AttributeError):  # Not on offer for this data-block.
            continue
        path = struct.path_from_id(name) if name == "name" and owner.endswith('"]') else path
        path = (
            f"node_tree.{path}"
            if owner.startswith("node_tree.") and "node_tree" not in path
            else path
        )
        if read(block, path) != before:
            return path
    return None


def _other_values(field, value):
    if field.type == "ENUM":
        names = [each.identifier for each in field.enum_items]
        return [{name} if field.is_enum_flag else name for name in names]
    if field.type == "STRING":
        return [f"My {value}"]
    first = value[0] if isinstance(value, tuple) else value
    step = 0.25 if field.type == "FLOAT" else 1
    if isinstance(first, tuple):
        return []
    others = [not first] if field.type == "BOOLEAN" else [first + step, first - step]
    return [(each, *value[1:]) if isinstance(value, tuple) else each for each in others]


def read(block, path):
    """The value as plain data, and a data-block by its name."""
    return _plain(path(block) if callable(path) else block.path_resolve(path))


def _plain(value):
    if isinstance(value, ID):
        return value.name
    is_single = value is None or isinstance(value, str | int | float | set)
    return value if is_single else tuple(map(_plain, value))


def custom_property(block):
    block["note"] = 7
    return '["note"]'


def asset_mark(block):
    block.asset_mark()
    return lambda block: block.asset_data is not None


def add_modifier(obj):
    obj.modifiers.new("Mine", "SMOOTH").iterations = 3
    return 'modifiers["Mine"].iterations'


def reorder_modifiers(obj):
    obj.modifiers.new("First", "DISPLACE").strength = 0
    obj.modifiers.move(len(obj.modifiers) - 1, 0)
    obj.modifiers.new("Last", "DISPLACE").strength = 0
    return lambda obj: obj.modifiers.keys()


def add_constraint(obj):
    obj.constraints.new("LIMIT_SCALE").name = "Mine"
    obj.constraints.move(len(obj.constraints) - 1, 0)
    return lambda obj: obj.constraints.keys()


def set_parent(obj):
    obj.parent = bpy.data.objects["Sun"]
    return "parent"


def add_child(obj):
    scenes.add("Child", parent=obj)
    return lambda obj: obj.children


def point_at(obj):
    scenes.add("Watcher").constraints.new("TRACK_TO").target = obj
    return lambda obj: bpy.data.objects["Watcher"].constraints[0].target == obj


def move_to_collection(obj):
    collection = bpy.data.collections.new("Mine")
    bpy.context.scene.collection.children.link(collection)
    for home in obj.users_collection:
        home.objects.unlink(obj)
    collection.objects.link(obj)
    return lambda obj: obj.users_collection


def key_colour(obj):
    scenes.key(obj, "color", {1: (1, 0, 0, 1), 3: (0, 1, 0, 1)})
    return "animation_data.action"


def add_driver(obj):
    obj.driver_add("pass_index").driver.expression = "frame"
    return lambda obj: obj.animation_data.drivers.find("pass_index").driver.expression


def hide_in_renders(obj):
    obj.hide_render = True
    return "hide_render"


def _user_of(mesh):
    return next(obj for obj in bpy.data.objects if obj.data == mesh)


def second_material(mesh):
    mesh.materials.append(bpy.data.materials.new("Mine"))
    return lambda mesh: mesh.materials[-1]


def move_vertex(mesh):
    if not mesh.vertices:
        mesh.vertices.add(1)
    mesh.vertices[0].co.x += 0.125
    return lambda mesh: mesh.vertices[0].co


def material_index(mesh):
    if mesh.polygons:
        mesh.polygons[0].material_index += 1
        return "polygons[0].material_index"
    return None


def shape_key(mesh):
    _user_of(mesh).shape_key_add(name="Mine")
    return lambda mesh: mesh.shape_keys.key_blocks.keys()


def vertex_group(mesh):
    if mesh.vertices:
        _user_of(mesh).vertex_groups.new(name="Mine").add([0], 0.5, "REPLACE")
        return lambda mesh: [each.weight for each in mesh.vertices[0].groups]
    return None


def paint_weight(mesh):
    if mesh.vertices and mesh.vertices[0].groups:
        mesh.vertices[0].groups[0].weight = 0.125
        return lambda mesh: mesh.vertices[0].groups[0].weight
    return None


def uv_map(mesh):
    mesh.uv_layers.new(name="Mine")
    return lambda mesh: mesh.uv_layers.keys()


def attribute(mesh):
    mesh.attributes.new("Mine", "FLOAT", "POINT")
    return lambda mesh: "Mine" in mesh.attributes


def mark_seam(mesh):
    if mesh.edges:
        mesh.edges[0].use_seam = True
        return "edges[0].use_seam"
    return None


def _tree(block):
    return block.node_tree if isinstance(block, Material) else block


def add_node(block):
    _tree(block).nodes.new("ShaderNodeMath").name = "Mine"
    return lambda block: "Mine" in _tree(block).nodes


def cut_link(block):
    _tree(block).links.remove(_tree(block).links[0])
    return lambda block: len(_tree(block).links)


def mute_link(block):
    _tree(block).links[0].is_muted = True
    return lambda block: sum(each.is_muted for each in _tree(block).links)


def add_input(tree):
    tree.interface.new_socket("Mine", socket_type="NodeSocketFloat")
    return lambda tree: "Mine" in tree.interface.items_tree


def _bag(action):
    return action.layers[0].strips[0].channelbags[0]


def add_marker(action):
    action.pose_markers.new("Mine").frame = 2
    return "pose_markers[0].frame"


def add_curve_modifier(action):
    _bag(action).fcurves[0].modifiers.new("NOISE").strength = 0.125
    return lambda action: _bag(action).fcurves[0].modifiers[-1].strength


def manual_range(action):
    scenes.change(action, use_frame_range=True, frame_end=3)
    return "frame_end"


def mute_group(action):
    _bag(action).groups[0].mute = True
    return lambda action: _bag(action).groups[0].mute


def delete_key(action):
    points = _bag(action).fcurves[0].keyframe_points
    points.remove(points[0])
    return lambda action: [each.co for each in _bag(action).fcurves[0].keyframe_points]


def rename(block):
    block.name = f"My {block.name}"
    return "name"


_ANY = (rename, custom_property, asset_mark)
_NODES = (add_node, cut_link, mute_link)
STRUCTURAL = {
    Object: (
        *(*_ANY, add_modifier, reorder_modifiers, add_constraint, set_parent, add_child, point_at),
        *(move_to_collection, key_colour, add_driver, hide_in_renders),
    ),
    Mesh: (
        *(*_ANY, second_material, move_vertex, material_index, shape_key, vertex_group),
        *(paint_weight, uv_map, attribute, mark_seam),
    ),
    NodeTree: (*_ANY, *_NODES, add_input),
    Material: (*_ANY, *_NODES),
    Action: (*_ANY, add_marker, manual_range, add_curve_modifier, mute_group, delete_key),
}


def structural(block):
    return next(edits for kind, edits in STRUCTURAL.items() if isinstance(block, kind))
