"""All that a user can edit in a data-block, as values by path, found through RNA."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple

from bpy.types import ID, Collection, Mesh, Node, NodeTree, Object

from ..data import actions, buffers, rna
from . import mesh_state

COPIED_FROM = "sakuga_modifiers"
"""On an object: for each modifier that was copied to it, the number of the original."""
_LEFT_OUT = {
    # Worked out by Blender, or set by selecting, looking and saving.
    *("rna_type", "original", "tag", "preview", "library", "library_weak_reference"),
    *("override_library", "use_fake_user", "use_extra_user", "is_runtime_data"),
    *("matrix_world", "matrix_local", "matrix_basis", "dimensions", "location_absolute"),
    *("select", "is_active", "show_expanded", "is_override_data", "is_valid", "is_active_output"),
    *("texspace_location", "texspace_size", "animation_visualization", "motion_path"),
    *("internal_links", "panel_states", "panels", "bakes", "node_warnings", "properties"),
    # Older names for other settings.
    *("use_nodes", "blend_method", "show_transparent_back", "use_screen_refraction"),
    # Changed when Blender 4.5 or 5 opens a file of the other.
    *("use_backface_culling_lightprobe_volume", "subsurface_method"),
    # Read in a way of their own below.
    *("animation_data", "data", "modifiers", "constraints", "vertex_groups", "material_slots"),
    *("field", "collision", "nodes", "links", "interface", "inputs", "outputs", "points"),
}
_LEFT_OUT_PREFIXES = (
    "bl_",
    "active",
    "open_",
    "paint_",
    "texture_paint_",
    "uv_layer_",
    "use_mesh_mirror_",  # The mesh's own settings, which its object shows too.
)
_SUFFIX = re.compile(r"\.\d{3,}$")
_LONGEST_NAME = 55
"""In bytes. Blender cuts a longer name short to make room for a suffix."""


def stem(name: str) -> str:
    """The name without the number that Blender adds to tell data-blocks apart."""
    return _SUFFIX.sub("", name)


def short_name(block: ID) -> bytes:
    """As much of its name as Append leaves unchanged."""
    return stem(block.name).encode()[:_LONGEST_NAME]


def number_of(modifier: Any) -> int:
    """Tells a modifier from the others of its object, whatever its name and place."""
    own = modifier.persistent_uid
    return int(modifier.id_data.get(COPIED_FROM, {}).get(str(own), own))


def custom_properties(holder: Any) -> list[str]:
    """Without the groups in which add-ons store their settings, and without Sakuga's own."""
    return sorted(
        name
        for name, value in holder.items()
        if not (name.startswith("sakuga") or hasattr(value, "to_dict") or isinstance(value, list))
    )


def drivers(block: Any) -> dict[str, Any]:
    """The block's drivers, by the start of their paths in its state."""
    curves = block.animation_data.drivers if getattr(block, "animation_data", None) else ()
    return {f"drivers[{each.data_path}][{each.array_index}]": each for each in curves}


class EditableState:
    """A data-block's editable values. Those that keys or drivers set are left out.

    A list has a value of its own, which changes when an item is added, removed or moved.
    A mesh's vertex groups can be read only through an object, its `owner`.
    """

    def __init__(self, block: Any, owner: Object | None = None) -> None:
        self.values: dict[str, Any] = {}
        self.references: dict[str, Any] = {}
        """The data-blocks that it points at, or None."""
        self.fields: dict[str, tuple[Any, str]] = {}
        """For an object: the holder and the name of what can be set."""
        self._is_object = isinstance(block, Object)
        self._animated: dict[Any, set[str]] = {}
        self._seen: set[Any] = set()
        self._block(block, "")
        self.values[".name"] = short_name(block)
        self.fields.pop(".name", None)
        if isinstance(block, Object):
            self._object(block)
        elif isinstance(block, Mesh):
            self._list(block.materials, "materials")
            self.values |= mesh_state.of(block, owner)
        elif isinstance(block, Collection):
            self.values["members"] = len(block.objects), len(block.children)

    def _block(self, block: Any, path: str) -> None:
        for curve in actions.animated(block) if getattr(block, "animation_data", None) else ():
            if field := rna.at(block, curve.data_path):
                self._animated.setdefault(field.holder, set()).add(field.name)
        self._struct(block, path)
        self._custom(block, path)
        self._animation(block, path)
        if isinstance(block, NodeTree):
            self._nodes(block, path)

    def _struct(self, item: Any, path: str) -> None:
        layout, values = _layout(item.__class__), self.values
        values.update(zip([path + each for each in layout.paths], layout.read(item), strict=False))
        for name in layout.arrays:
            value = getattr(item, name)
            values[f"{path}.{name}"] = (
                tuple(sorted(value)) if isinstance(value, set) else rna.plain(value)
            )
        for name in layout.references:
            self.references[f"{path}.{name}"] = getattr(item, name)
        if self._is_object:
            self.fields.update((f"{path}.{name}", (item, name)) for name in layout.settable)
        for name in self._animated.get(item, ()):
            values.pop(f"{path}.{name}", None)
        for name in layout.structs:
            self._part(getattr(item, name), f"{path}.{name}")
        for name in layout.lists:
            self._list(getattr(item, name), f"{path}.{name}")

    def _part(self, part: Any, path: str) -> None:
        self.values[path] = part.name if isinstance(part, Node) else part is not None
        if part is not None and not isinstance(part, Node) and (part, type(part)) not in self._seen:
            self._seen.add((part, type(part)))
            (self._block if isinstance(part, ID) else self._struct)(part, path)

    def _list(self, items: Iterable[Any], path: str) -> None:
        items = list(items)
        self.values[path] = len(items)
        for number, item in enumerate(items):
            if item is None or isinstance(item, ID):
                self.references[f"{path}[{number}]"] = item
            else:
                self._part(item, f"{path}[{number}]")

    def _value(self, path: str, value: Any, holder: Any, name: str) -> None:
        if self._is_object:
            self.fields[path] = holder, name
        if value is None or isinstance(value, ID):
            self.references[path] = value
        elif name not in self._animated.get(holder, ()):
            self.values[path] = rna.plain(value)

    def _custom(self, block: Any, path: str) -> None:
        names = self.values[f"{path}[]"] = custom_properties(block)
        for name in names:
            self._value(f"{path}[{name}]", block[name], block, f'["{name}"]')

    def _animation(self, block: Any, path: str) -> None:
        animation, found = getattr(block, "animation_data", None), drivers(block)
        self.references[f"{path}action"] = animation and animation.action
        self.values[f"{path}tracks"] = len(animation.nla_tracks) if animation else 0
        self.values[f"{path}drivers"] = sorted(found)
        for own, curve in found.items():
            # Blender rewrites a target's path when what it leads to is renamed.
            read = [
                (each.name, each.type, [rna.last_step(one.data_path) for one in each.targets])
                for each in curve.driver.variables
            ]
            points = buffers.read(curve.keyframe_points, "co", 2).tolist()
            formula = curve.driver.type, curve.driver.expression, read
            self.values[path + own] = formula, points, len(curve.modifiers), curve.mute

    def _object(self, obj: Any) -> None:
        self.values["field"] = obj.field.type if obj.field else "NONE"
        self.values["slots"] = [
            number for number, slot in enumerate(obj.material_slots) if slot.link == "OBJECT"
        ]
        self.values["modifiers"] = [number_of(each) for each in obj.modifiers]
        for modifier in obj.modifiers:
            path = f"modifiers[{number_of(modifier)}]"
            self._part(modifier, path)
            if getattr(modifier, "node_group", None):
                for number, field in enumerate(rna.group_inputs(modifier)):
                    value = field.value
                    value = int(value) if isinstance(value, bool) else value
                    self._value(f"{path}.inputs[{number}]", value, *field)
        self.values["constraints"] = obj.constraints.keys()
        for constraint in obj.constraints:
            self._part(constraint, f"constraints[{constraint.name}]")

    def _nodes(self, tree: Any, path: str) -> None:
        feeds: dict[Any, list[Any]] = {}
        for link in tree.links:
            source = link.from_node.name, link.from_socket.name, link.is_muted
            feeds.setdefault(link.to_socket, []).append((link.multi_input_sort_id, source))
        self.values[f"{path}nodes"] = sorted(tree.nodes.keys()), len(tree.links)
        self._list(tree.interface.items_tree, f"{path}interface")
        for node in tree.nodes:
            own = f"{path}nodes[{node.name}]"
            self._struct(node, own)
            for socket in node.outputs if node.type in ("RGB", "VALUE") else node.inputs:
                if socket in feeds:
                    sources = [source for _, source in sorted(feeds[socket])]
                    self.values[f"{own}[{socket.identifier}]"] = sources
                elif socket.enabled:
                    value = getattr(socket, "default_value", 0)
                    self._value(f"{own}[{socket.identifier}]", value, socket, "default_value")


class _Layout(NamedTuple):
    paths: list[str]
    read: Callable[[Any], tuple[Any, ...]]
    """The single numbers, switches, menus and texts that those paths end in, all at once."""
    arrays: list[str]
    references: list[str]
    structs: list[str]
    lists: list[str]
    settable: list[str]


@cache
def _layout(kind: Any) -> _Layout:
    single: list[str] = []
    arrays: list[str] = []
    references, structs, lists = [], [], []
    for each in kind.bl_rna.properties:
        name = each.identifier
        if name in _LEFT_OUT or name.startswith(_LEFT_OUT_PREFIXES):
            continue
        if getattr(each, "is_deprecated", False):
            continue
        # Other add-ons' settings are there only while those are enabled.
        if each.is_runtime and issubclass(kind, ID) and name != "cycles":
            continue
        if each.type == "COLLECTION":
            lists += [name] * (not issubclass(kind, Mesh | Collection))
        elif each.type == "POINTER":
            is_block = "users" in each.fixed_type.properties
            if is_block and not each.is_readonly:
                references.append(name)
            elif not is_block or (issubclass(kind, ID) and name in ("node_tree", "shape_keys")):
                # Not the other end of a zone, which crashes Blender 4.5 if a closure has none.
                structs += [name] * (name != "paired_output")
        elif not each.is_readonly and not (name == "name" and issubclass(kind, ID)):
            is_array = getattr(each, "is_array", False) or each.is_enum_flag
            (arrays if is_array else single).append(name)
    # With two names more, `attrgetter` returns a tuple however few there are.
    read = attrgetter(*single, "__class__", "__class__")
    paths = [f".{name}" for name in single]
    return _Layout(paths, read, arrays, references, structs, lists, single + arrays + references)
