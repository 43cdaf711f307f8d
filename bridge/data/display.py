"""The colour management and viewport shading that flat colours and inverted hulls need."""

from typing import Any

from bpy.types import Scene

from ...errors import SakugaError

_TRUE = {"view_transform": "Standard", "look": "None", "exposure": 0, "gamma": 1}
_DEFAULT = _TRUE | {
    "view_transform": "AgX",
    "use_curve_mapping": False,
    "use_white_balance": False,
}


def has_default_view(scene: Scene) -> bool:
    """Whether its colour management is as in every new scene."""
    view: Any = scene.view_settings
    return all(getattr(view, setting) == value for setting, value in _DEFAULT.items())


def greys_colours(scene: Scene) -> bool:
    """Whether a filmic view transform would wash flat colours out: AgX shows white as 77%."""
    view: Any = scene.view_settings
    return view.view_transform not in ("Standard", "Raw", "Un-tone-mapped")


def show_true_colours(scene: Scene) -> None:
    """Set the Standard view transform, with no look, exposure or gamma."""
    view: Any = scene.view_settings
    try:
        for setting, value in _TRUE.items():
            setattr(view, setting, value)
    except TypeError as error:
        raise SakugaError(
            "Scene '{}' has no Standard view: choose a plain one under Color Management", scene.name
        ) from error


def show_materials(view: Any) -> None:
    """Switch a 3D viewport from Solid shading, which shows no tones, to Material Preview."""
    if view and view.type == "VIEW_3D" and view.shading.type == "SOLID":
        view.shading.type = "MATERIAL"


def hide_back_faces(view: Any) -> None:
    """Turn on a viewport's Backface Culling. Without it, Solid shading shows a hull as black."""
    if view and view.type == "VIEW_3D":
        view.shading.show_backface_culling = True
