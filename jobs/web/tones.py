"""Chooses the tones and the light of each part of a character."""

from dataclasses import replace
from math import atan2

import numpy as np
from bpy.types import Object, Scene

from ...bridge.animation import pose
from ...properties.cel import CelRecord, CelSceneSettings
from ...solvers.cel.tones import WIDEST_RIM, Shades
from ...solvers.math import rotations
from ...solvers.math.arrays import Floats, Z
from ...solvers.web.model import ExportedTones
from ..cel import style_nodes
from ..cel.shadow_plan import ShadowPart
from ..cel.shadow_rays import RIM_GAP
from ..cel.style_settings import CHARACTER_RIM
from ..cel.targets import over_the_shoulder
from .rest_character import RestCharacter


def yaw(toward_viewer: Floats) -> float:
    """The turn about Z from Blender's front view."""
    return atan2(toward_viewer[0], -toward_viewer[1])


def of(scene: Scene, body: RestCharacter) -> list[ExportedTones]:
    """Each part's tones; a part without any gets another's.

    The light keeps its angle to the camera.
    """
    own = [style_nodes.of(CelRecord.of(part)) for part in body.parts]
    common = next(filter(None, own), None)
    if common is None:
        shades = style_nodes.default_shades(CelSceneSettings.of(scene).tones)
        if any(piece.head for piece in body.pieces):
            shades = replace(shades, rim_size=CHARACTER_RIM)
        return [_with_rim(part, shades, over_the_shoulder(None)) for part in body.parts]
    back = pose.finite(scene.camera.name, scene.camera.matrix_world) if scene.camera else None
    to_view = rotations.about(Z, 0.0 if back is None else -yaw(back[:3, 2]))
    centre = np.concatenate([piece.points for piece in body.pieces]).mean(0)
    return [
        _with_rim(part, style.shades(), to_view @ np.nan_to_num(style.toward_light(centre)))
        for part, style in zip(body.parts, (each or common for each in own), strict=True)
    ]


def _with_rim(part: Object, shades: Shades, light: Floats) -> ExportedTones:
    shown = ShadowPart(part, (), None, casts=False)
    size = shown.size if shades.rim_size and part.type == "MESH" and shown.has_rim else 0
    return ExportedTones(shades, light, shades.rim_size * WIDEST_RIM * size, RIM_GAP * size)
