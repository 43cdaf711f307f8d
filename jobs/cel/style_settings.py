"""The settings of a cel style, which are sockets of a node in each of its groups."""

from functools import cache
from typing import Any

import numpy as np

from ...bridge.nodes import builder
from ...bridge.nodes.builder import Graph, Socket

THRESHOLDS = {2: (0.6,), 3: (0.64, 0.4), 4: (0.78, 0.6, 0.38), 5: (0.85, 0.72, 0.56, 0.36)}
# From no shade to the deepest: a warm half-light, a rose shade, a violet depth.
_TINTS = {0.0: (1, 1, 1), 0.3: (0.87, 0.73, 0.8), 0.6: (0.68, 0.54, 0.7), 1.0: (0.42, 0.33, 0.56)}
_DEPTHS = {2: (0.65,), 3: (0.45, 0.9), 4: (0.25, 0.6, 0.95), 5: (0.2, 0.45, 0.7, 1.0)}
CHARACTER_RIM = 0.2
"""The rim of a new style for a character that has a face."""
PLAIN = {"Cast Shadows": False, "Clean Face": False, "Author": 0, "Ring": 0, "Rim": 0}
"""The settings with which tones follow the normals and the tints alone."""

Setting = tuple[str, Any, str]
"""A socket's type, default and tooltip."""

LIGHTING: dict[str, Setting] = {
    "Light": ("Object", None, "A sun or an empty lights along its -Z, and a lamp from its place"),
    "Direction": ("Vector", (0, 0, 1), "Where the light comes from while none is chosen"),
    "Bias Group": ("String", "", "The vertex group that keeps shade away, as from a face"),
    "Bias": ("Float", 0.5, "Brightness added at full weight. Below zero, the group is shaded"),
    "Cast Shadows": ("Bool", True, "Hair, hats, limbs and other meshes cast shade on these tones"),
}
_RANGES: dict[str, dict[str, Any]] = {
    "Float": {"subtype": "FACTOR", "min_value": 0, "max_value": 1},
    "Vector": {"subtype": "DIRECTION"},
}


@cache
def shading(tones: int) -> dict[str, Setting]:
    table: dict[str, Setting] = {"Lit": ("Color", (1, 1, 1, 1), "Tints the lit side")}
    for number, threshold in enumerate(THRESHOLDS[tones], 1):
        depth = _DEPTHS[tones][number - 1]
        tint = [np.interp(depth, list(_TINTS), each) for each in np.transpose([*_TINTS.values()])]
        table[f"Threshold {number}"] = (
            "Float",
            threshold,
            "The shade begins below this brightness: 1 faces the light, and 0.5 is side on",
        )
        table[f"Shade {number}"] = ("Color", (*tint, 1), "Tints the base colour in this shade")
    return table | {
        "Richness": ("Float", 0.55, "Deepens each colour's own hue in the shade"),
        "Author": ("Float", 1, "How much the shade colours of an MMD or VRM model count"),
        "Clean Face": ("Bool", True, "Shade a face as one shape that follows the head"),
        "Ring": ("Float", 0.6, "The strength of a highlight round the hair"),
        "Rim": ("Float", 0, "The width of a bright edge on the lit side"),
        "Rim Colour": ("Color", (0.55, 0.5, 0.42, 1), "The light that the rim adds"),
    }


def add(graph: Graph, table: dict[str, Setting]) -> Socket:
    """A node that passes its inputs on. Only a group's sockets can have ranges and tooltips."""
    group: Any = builder.Group(".Sakuga Tone Settings", graph.tree.bl_idname)
    passed = []
    for name, (kind, default, description) in table.items():
        limits = _RANGES.get(kind, {}) | ({"min_value": -1} if name == "Bias" else {})
        passed.append(
            group.input(name, kind, **limits, default_value=default, description=description)
        )
        group.tree.interface.new_socket(name, in_out="OUTPUT", socket_type=f"NodeSocket{kind}")
    group.node("NodeGroupOutput", *passed)
    holder = graph.call(group.tree)
    holder.output.node.name = holder.output.node.label = "Settings"
    return holder


def path(name: str) -> str:
    """The data path of a setting's value in its group."""
    return f'nodes["Settings"].inputs["{name}"].default_value'
