"""What Blender's converter and colour nodes compute, in numpy.

A value has the shape (1 or 3 channels, samples), with one sample if it is constant. As in Blender,
an undefined result is zero.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from mathutils import Euler

from ...solvers.math.arrays import Floats

Formula = Callable[..., Any]
_LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)


def luminance(colour: Floats) -> Floats:
    return colour if len(colour) == 1 else (_LUMINANCE @ colour)[None]


def _divided(a: Any, b: Any) -> Any:
    return a / np.where(b == 0, np.inf, b)


def _wrapped(a: Any, high: Any, low: Any) -> Any:
    return np.where(high == low, low, a - (high - low) * np.floor(_divided(a - low, high - low)))


def _stacked(*channels: Any) -> Floats:
    return np.vstack(np.broadcast_arrays(*channels))


def _length(a: Floats) -> Floats:
    return np.linalg.norm(a, axis=0, keepdims=True)


_MATHS: dict[str, Formula] = {
    "ADD": np.add,
    "SUBTRACT": np.subtract,
    "MULTIPLY": np.multiply,
    "DIVIDE": _divided,
    "MULTIPLY_ADD": lambda a, b, c: a * b + c,
    "POWER": lambda a, b: np.nan_to_num(a**b, posinf=0, neginf=0),
    "SQRT": lambda a: np.sqrt(a.clip(0)),
    "ABSOLUTE": np.abs,
    "MINIMUM": np.minimum,
    "MAXIMUM": np.maximum,
    "LESS_THAN": np.less,
    "GREATER_THAN": np.greater,
    "SIGN": np.sign,
    "COMPARE": lambda a, b, within: np.abs(a - b) <= np.maximum(within, 1e-5),
    "ROUND": lambda a: np.floor(a + 0.5),
    "FLOOR": np.floor,
    "CEIL": np.ceil,
    "TRUNC": np.trunc,
    "FRACT": lambda a: a - np.floor(a),
    "FRACTION": lambda a: a - np.floor(a),
    "MODULO": lambda a, b: np.nan_to_num(np.fmod(a, b)),
    "FLOORED_MODULO": lambda a, b: _wrapped(a, b, 0 * b),
    "WRAP": _wrapped,
    "SNAP": lambda a, b: np.floor(_divided(a, b)) * b,
    "PINGPONG": lambda a, b: np.abs(_wrapped(a, b, -b)),
    "SINE": np.sin,
    "COSINE": np.cos,
    "RADIANS": np.radians,
    "DEGREES": np.degrees,
    "SCALE": np.multiply,
    "DOT_PRODUCT": lambda a, b: (a * b).sum(0, keepdims=True),
    "LENGTH": _length,
    "DISTANCE": lambda a, b: _length(a - b),
    "NORMALIZE": lambda a: _divided(a, _length(a)),
}
"""The operations of Math and Vector Math."""

_MIXES: dict[str, Formula] = {
    "MIX": lambda _, b: b,
    "DARKEN": np.minimum,
    "LIGHTEN": np.maximum,
    "SCREEN": lambda a, b: a + b - a * b,
    "OVERLAY": lambda a, b: np.where(a < 0.5, 2 * a * b, 1 - 2 * (1 - a) * (1 - b)),
    "SOFT_LIGHT": lambda a, b: (1 - a) * a * b + a * (a + b - a * b),
    "LINEAR_LIGHT": lambda a, b: a + 2 * b - 1,
    "DIFFERENCE": lambda a, b: np.abs(a - b),
    "DIVIDE": lambda a, b: np.where(b == 0, a, _divided(a, b)),
    **{name: _MATHS[name] for name in ("MULTIPLY", "ADD", "SUBTRACT", "LESS_THAN")},
}


def mix(factor: Floats, first: Floats, second: Floats, mode: str) -> Floats:
    """Blend two colours as a Mix Color node does in `mode`, with the factor clamped."""
    return first + factor.mean(0).clip(0, 1) * (_MIXES[mode](first, second) - first)


def _mix(node: Any, factor: Floats, first: Floats, second: Floats) -> Floats:
    if node.type == "MIX_RGB":
        mixed, is_clamped = mix(factor, first, second, node.blend_type), node.use_clamp
    else:
        factor = factor.clip(0, 1) if node.clamp_factor else factor
        is_colour = node.data_type == "RGBA"
        target = _MIXES[node.blend_type](first, second) if is_colour else second
        mixed, is_clamped = first + factor * (target - first), is_colour and node.clamp_result
    return mixed.clip(0, 1) if is_clamped else mixed


def _math(node: Any, *inputs: Floats) -> Floats:
    # Groups choose between branches by multiplying all but one of them by zero.
    if node.operation == "MULTIPLY" and any(each.size == 1 and not each for each in inputs):
        return np.zeros((1, 1))
    result = np.asarray(_MATHS[node.operation](*inputs), np.float32)
    return result.clip(0, 1) if getattr(node, "use_clamp", False) else result


def _clamp(node: Any, value: Floats, low: Floats, high: Floats) -> Floats:
    if node.clamp_type == "RANGE":
        low, high = np.minimum(low, high), np.maximum(low, high)
    return np.minimum(np.maximum(value, low), high)


def _map_range(node: Any, value: Floats, *ends: Floats) -> Floats:
    share = _divided(value - ends[0], ends[1] - ends[0])
    if node.interpolation_type == "SMOOTHSTEP":
        share = share.clip(0, 1) ** 2 * (3 - 2 * share.clip(0, 1))
    return ends[2] + (share.clip(0, 1) if node.clamp else share) * (ends[3] - ends[2])


def _mapping(node: Any, vector: Floats, *settings: Floats) -> Floats:
    *shift, angles, scale = settings
    rotation = np.array(Euler(angles[:, 0].tolist()).to_matrix(), np.float32)
    if node.vector_type == "TEXTURE":
        return _divided(rotation.T @ (vector - shift[0]), scale)
    return rotation @ (vector * scale) + sum(shift)


def _rotate(node: Any, vector: Floats, centre: Floats, *settings: Floats) -> Floats:
    *given, angle = settings
    axis = given[0] if given else np.eye(3)[:, ["XYZ".index(node.rotation_type[0])]]
    axis, arm = _divided(axis, _length(axis)), vector - centre
    along, angle = axis * (axis * arm).sum(0), -angle if node.invert else angle
    across = np.cross(axis, arm, axis=0)
    return centre + along + (arm - along) * np.cos(angle) + across * np.sin(angle)


def _to_hsv(colour: Floats) -> Floats:
    (red, green, blue), top, spread = colour, colour.max(0), np.ptp(colour, axis=0)
    sixths = _divided(np.array([green - blue, blue - red, red - green]), spread) + [[0], [2], [4]]
    hue = np.take_along_axis(sixths, colour.argmax(0)[None], 0)[0] / 6 % 1
    return np.array([hue, _divided(spread, top), top])


def _from_hsv(hue: Floats, saturation: Floats, value: Floats) -> Floats:
    pure = np.abs((hue * 6 + [[0], [4], [2]]) % 6 - 3).clip(1, 2) - 1
    return value * (1 - saturation * (1 - pure))


def _hue_saturation(_: Any, *inputs: Floats) -> Floats:
    hue, saturation, value, factor, colour = inputs
    was = _to_hsv(colour)
    shifted = _from_hsv(was[0] + hue - 0.5, (was[1] * saturation).clip(0, 1), was[2] * value)
    return (colour + factor * (shifted - colour)).clip(0)


def _ramp(node: Any, factor: Floats) -> Floats:
    table = np.array([node.color_ramp.evaluate(step / 255) for step in range(256)], np.float32)
    return table.T[:, (255 * np.nan_to_num(factor[0]).clip(0, 1)).astype(int)]


_FORMULAS: dict[str, Formula] = {
    "MATH": _math,
    "VECT_MATH": _math,
    "MIX": _mix,
    "MIX_RGB": _mix,
    "CLAMP": _clamp,
    "MAP_RANGE": _map_range,
    "MAPPING": _mapping,
    "VECTOR_ROTATE": _rotate,
    "VALTORGB": _ramp,
    "HUE_SAT": _hue_saturation,
    "SEPXYZ": lambda _, vector: vector,
    "COMBXYZ": lambda _, *channels: _stacked(*channels),
    "SEPARATE_COLOR": lambda node, colour: colour if node.mode == "RGB" else _to_hsv(colour),
    "COMBINE_COLOR": lambda node, *parts: (_stacked if node.mode == "RGB" else _from_hsv)(*parts),
    "RGBTOBW": lambda _, colour: luminance(colour),
    "INVERT": lambda _, factor, colour: colour + factor * (1 - 2 * colour),
    "GAMMA": lambda _, colour, gamma: np.where(colour > 0, colour**gamma, colour),
    "BRIGHTCONTRAST": lambda _, colour, bright, contrast: np.maximum(
        (1 + contrast) * colour + bright - contrast / 2, 0
    ),
}
_KNOWN_SETTINGS = {
    "operation": _MATHS,
    "blend_type": _MIXES,
    "mode": ("RGB", "HSV"),
    "interpolation_type": ("LINEAR", "SMOOTHSTEP"),
    "rotation_type": ("AXIS_ANGLE", "X_AXIS", "Y_AXIS", "Z_AXIS"),
    "vector_type": ("POINT", "TEXTURE", "VECTOR"),
}


def knows(node: Any) -> bool:
    """Whether `output` can evaluate the node with its present settings."""
    settings = _KNOWN_SETTINGS.items()
    return node.type in _FORMULAS and all(
        getattr(node, name) in known for name, known in settings if hasattr(node, name)
    )


def wraps(node: Any) -> bool:
    """Whether the node is of a kind that repeats, mirrors or clamps texture coordinates."""
    return node.type == "CLAMP" or getattr(node, "operation", "") in ("WRAP", "PINGPONG")


def output(socket: Any, inputs: list[Floats]) -> Floats:
    """Evaluate an output of a supported node, from the values of its enabled inputs."""
    node = socket.node
    with np.errstate(all="ignore"):
        result = np.asarray(_FORMULAS[node.type](node, *inputs), np.float32)
    if node.type in ("SEPXYZ", "SEPARATE_COLOR"):
        return result[[node.outputs[:].index(socket)]]
    return result[3:] if socket.identifier == "Alpha" else result[:3]
