"""The numbers that the page's shaders share with Blender's tones and lines, as WGSL."""

from ...solvers.cel import head_shading, tones
from ...solvers.cel.head_mesh import Region
from ...solvers.lines import pressure
from ...solvers.lines.line_style import LineStyle

_NAMES = {
    tones: ("BELOW_THRESHOLD", "FACE_SHADE", "FEATURE_SHADE", "RING_HUE", "RING_IN_SHADE"),
    head_shading: (
        *("STEEP_LIGHT", "FLATNESS", "SIDE_ON", "SCALP"),
        *("NOSE_ABOVE", "NOSE_BELOW", "NOSE_THINNEST", "NOSE_WIDEST"),
        *("RING_HEIGHT", "RING_TILT", "RING_WIDTH", "RING_FULLNESS", "RING_JITTER"),
        *("RING_WAVES", "RING_FROM", "RING_FADE"),
    ),
    pressure: ("OUTER", "INNER_SILHOUETTE", "SHADOW_SIDE"),
}


def source() -> str:
    lines = [f"const {region.name} = {region.value}u;" for region in Region]
    lines += [
        f"const {name} = {_literal(getattr(module, name))};"
        for module, names in _NAMES.items()
        for name in names
    ]
    lines.append(f"const CREASE_ANGLE = {_literal(LineStyle.crease_angle)};")
    return "\n".join([*lines, ""])


def _literal(value: object) -> str:
    if isinstance(value, tuple):
        return f"array({', '.join(map(_literal, value))})"
    return f"f32({value})"
