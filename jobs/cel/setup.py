"""Adding tones to the selection, and taking them away."""

from bpy.types import Context, Scene

from ...bridge.data import display
from ...bridge.shading import opacity
from ...messages import Message, counted
from ...properties.cel import CelRecord
from ..core import material_warnings
from ..core.runner import Report
from . import bake, heads, material_slots, shadows, targets


def add(context: Context, options: targets.CelOptions, bias_group: str) -> Report:
    scene, parts = context.scene, targets.parts(context)
    for part in parts:
        material_slots.check(part)
    targets.check_group(parts, bias_group)
    doubled = targets.with_doubled_faces(parts)
    with material_slots.removing_unused() as kept:
        heads.find(scene, parts, again=True)
        style = targets.style_for(scene, parts, options)
        kept += bake.remove_copies(scene, parts)
        material_slots.refresh(parts, style)
        for part in parts:
            material_slots.assign(part, style, part in doubled)
        if bias_group:
            CelRecord.stored(parts[0]).bias_group = bias_group
        (shadows.request if style.has_overlay else shadows.update)(scene)
    display.show_materials(context.space_data)
    text = Message("{} tones on {}", style.tones, counted(len(parts), "mesh object"))
    if unseen := next(filter(opacity.is_invisible, parts), None):
        return Report(text).with_warnings(
            Message("'{}' does not show: raise its materials' Alpha", unseen.name)
        )
    return material_warnings.with_material_warnings(
        bake.report(scene, text, kept), parts, evaluates_nodes=False
    )


def clear(context: Context) -> Report:
    parts = targets.parts(context, hidden_too=True)
    with material_slots.removing_unused() as kept:
        kept += bake.remove_copies(context.scene, parts)
        for part in parts:
            material_slots.restore(part)
        heads.release(context.scene, parts)
        shadows.update(context.scene)
    if kept:
        return Report("Removed the tones; '{}' was edited, and is kept", kept[0], warning=True)
    return Report("Removed the tones")


def fix_view(scene: Scene) -> Report:
    display.show_true_colours(scene)
    return Report("Colours now show as they are painted")
