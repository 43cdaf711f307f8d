"""Format 1 keyed a sway layer's bones by plain paths, so exporters took its action for a clip."""

from bpy.types import Object

from ...bridge.animation import sway_keys, sway_layer
from ...bridge.data import actions


def upgrade(obj: Object) -> None:
    """Bring the sway layer's action up to format 2.

    Format 1's hash of an action leaves out its paths, so this is not taken for an edit.
    """
    baked = sway_layer.of(obj)
    action = actions.action_of(baked) if baked and baked.is_editable else None
    if baked and action and action.is_editable:
        baked[sway_keys.SELF] = baked
        for curve in actions.all_curves(action):
            if curve.data_path.startswith("pose.bones"):
                curve.data_path = f'["{sway_keys.SELF}"].{curve.data_path}'
        baked.update_tag(refresh={"DATA", "TIME"})
