"""The modifier that plays a cloth bake, and its place in the stack."""

from typing import Any

from bpy.types import NodeTree, Object

from ...bridge.nodes import builder, modifiers
from ...bridge.nodes.vertex_cache import StoredCache, VertexCache
from ...bridge.user_edits import edits
from ...errors import SakugaError
from ...messages import Message
from ...solvers.frames import FrameRange
from ...solvers.math.arrays import Floats

_FOLLOWED = {
    *("MIRROR", "CAST", "CORRECTIVE_SMOOTH", "CURVE", "DISPLACE", "HOOK", "LAPLACIANDEFORM"),
    *("LATTICE", "MESH_CACHE", "MESH_DEFORM", "SHRINKWRAP", "SIMPLE_DEFORM", "SMOOTH"),
    *("SURFACE_DEFORM", "WARP", "WAVE"),
}
"""Modifiers that a new bake goes below, so that the simulation follows them."""
_FIRST = ("ARMATURE", "MULTIRES", "SOFT_BODY")
"""Modifiers that a bake must be below. Blender lets no node modifier go above the last two."""
_ARMATURES = "sakuga_armatures"
"""On a bake's node group: the ids of the Armature modifiers that it was simulated after."""


def _index_in_stack(obj: Object, tree: NodeTree | None) -> int:
    """The number of other modifiers above the bake.

    A new bake goes after the Armature or Multires, and after those that then mirror or only move
    vertices. An existing one stays where it is, unless an Armature has been added below it.
    """
    own = modifiers.running(obj, tree)
    kinds = [each.type for each in obj.modifiers if each != own]
    place = max((number + 1 for number, kind in enumerate(kinds) if kind in _FIRST), default=0)
    if own and obj.modifiers.find(own.name) >= place:
        return obj.modifiers.find(own.name)
    while place < len(kinds) and kinds[place] in _FOLLOWED:
        place += 1
    return place


def keep_only_what_precedes(temp_copy: Object, tree: NodeTree | None, name: str) -> None:
    """On a temporary copy, turn off the bake and all modifiers below it."""
    own, place = modifiers.running(temp_copy, tree), _index_in_stack(temp_copy, tree)
    others: list[Any] = [each for each in temp_copy.modifiers if each != own]
    for modifier in others:
        if modifier.type in ("CLOTH", "SOFT_BODY") and (
            modifier.show_viewport or modifier.show_render
        ):
            raise SakugaError(
                "'{}' is simulated by '{}' already: remove that modifier", name, modifier.name
            )
    armatures: Any = tree.get(_ARMATURES, ()) if tree else ()
    for modifier in others[temp_copy.modifiers.find(own.name) :] if own else ():
        if modifier.persistent_uid in armatures:
            raise SakugaError(
                "The cloth bake of '{}' is above '{}': move it below that", name, modifier.name
            )
    for modifier in others[:place]:
        levels = {getattr(modifier, each, 0) for each in ("levels", "render_levels")}
        if modifier.type != "ARMATURE" and (
            len(levels) > 1 or modifier.show_viewport != modifier.show_render
        ):
            remedy = Message("make the two the same")
            if modifier.type not in _FIRST:
                remedy = Message("make the two the same, or move it below the Armature")
            raise SakugaError(
                "'{}' on '{}' differs between viewport and render: {}", modifier.name, name, remedy
            )
    for modifier in filter(None, [own, *others[place:]]):
        modifier.show_viewport = False


def unpose(temp_copy: Object) -> None:
    """On such a copy, also turn off the Armature and later deformers, for the rest shape."""
    posed = False
    for modifier in temp_copy.modifiers:
        posed |= modifier.type == "ARMATURE"
        modifier.show_viewport &= not posed or modifier.type not in (_FOLLOWED - {"MIRROR"})
        modifier.show_viewport &= modifier.type != "ARMATURE"


def baked_range(obj: Object, tree: NodeTree | None, fps: float) -> FrameRange | None:
    """The frames that the object has a bake for."""
    stored = modifiers.running(obj, tree) and StoredCache.among(modifiers.read_by(tree), fps)
    return stored.frame_range if stored else None


def write(
    obj: Object, previous: NodeTree | None, offsets: Floats, frame_range: FrameRange
) -> NodeTree:
    """Make the node group and modifier that add `offsets` (frames, vertices, 3) to the mesh.

    They are offsets and not positions, so that the cloth stays on the body outside the range.
    """
    name = f"{obj.name} Cloth"
    graph = builder.GeometryGroup(name)
    cache = VertexCache(graph, f"{name} Cache", frame_range, {"position": offsets})
    vertices = graph.node("GeometryNodeAttributeDomainSize", graph.geometry)
    unedited = (vertices - cache.items).math("ABSOLUTE").math("MINIMUM", 1) * -1 + 1
    tree = graph.finish(
        graph.node("GeometryNodeSetPosition", graph.geometry, unedited, Offset=cache["position"])
    )
    tree[_ARMATURES] = [each.persistent_uid for each in obj.modifiers if each.type == "ARMATURE"]
    edits.mark(tree)
    place = _index_in_stack(obj, previous)
    modifier = modifiers.swap(obj, previous, tree, "Sakuga Cloth", place)
    obj.modifiers.move(obj.modifiers.find(modifier.name), place)
    return tree
