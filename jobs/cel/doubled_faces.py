"""A modifier that moves faces which lie back to back apart, so that a ray meets the one facing it.

Renderers lose precision with distance, so the gap grows with that. The modifier is separate from
that of the tones, because a mesh that has it is evaluated again whenever the camera moves.
"""

from typing import Any

from bpy.types import Modifier, NodeTree

from ...bridge.nodes import builder, modifiers
from ...bridge.user_edits import edits
from ...solvers.math.topology import WELD_DISTANCE

NEAR = 10
"""Up to this many times a mesh's size from the camera, the gap is the same."""
_GROUP = "Sakuga Doubled Faces"


def modifier_of(obj: Any) -> Modifier | None:
    groups = ((each, getattr(each, "node_group", None)) for each in obj.modifiers)
    return next(
        (each for each, group in groups if group and builder.is_shared(group, _GROUP)), None
    )


def separate(obj: Any) -> None:
    if modifier_of(obj) is None:
        modifiers.attach(obj, _group(), "Doubled Faces").show_expanded = False


def remove(obj: Any) -> None:
    if modifier := modifier_of(obj):
        modifiers.detach(obj, modifier.node_group)  # type: ignore[attr-defined]


@builder.shared(_GROUP)
def _group(graph: builder.GeometryGroup) -> NodeTree:
    """The group that moves each face along its normal, by less than lines' weld distance."""
    box = graph.node("GeometryNodeBoundBox", graph.geometry)
    x, y, z = (box["Max"] - box["Min"]).xyz()
    active = graph.node("GeometryNodeInputActiveCamera")
    camera = graph.node("GeometryNodeObjectInfo", active, transform_space="RELATIVE")
    has_camera = graph.node("GeometryNodeCameraInfo", active)["Clip End"] > 0
    away = ((box["Min"] + box["Max"]) * 0.5 - camera["Location"]).length() * has_camera
    size = x.math("MAXIMUM", y).math("MAXIMUM", z).math("MAXIMUM", away / NEAR)
    normal = graph.node("GeometryNodeInputNormal")["True Normal"].on("FACE")
    offset = normal * (size * (0.4 * WELD_DISTANCE))
    graph.tree.is_modifier = True
    tree = graph.finish(graph.node("GeometryNodeSetPosition", graph.geometry, Offset=offset))
    edits.mark(tree)
    return tree
