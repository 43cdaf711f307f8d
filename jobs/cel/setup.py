"""Adding tones to the selection, and taking them away."""

from bpy.types import Context, Scene

from ... import properties
from ...bridge import cover, display
from .. import material_warnings
from ..runner import Report, counted
from . import bake, choice, wardrobe


def add(context: Context, wish: choice.Wish, bias_group: str) -> Report:
    scene, parts = context.scene, choice.parts(context)
    for part in parts:
        wardrobe.check(part)
    choice.check_group(parts, bias_group)
    doubled = choice.with_doubled_faces(parts)
    with wardrobe.tidying() as kept:
        look = choice.look_for(scene, parts, wish)
        kept += bake.remove_copies(scene, parts)
        wardrobe.refresh(parts, look)
        for part in parts:
            wardrobe.dress(part, look, part in doubled)
        if bias_group:
            properties.stored(parts[0]).cel.bias_group = bias_group
    display.show_materials(context.space_data)
    text = f"{look.tones} tones on {counted(len(parts), 'mesh object')}"
    if unseen := next(filter(cover.is_invisible, parts), None):
        return Report(f"{text}; '{unseen.name}' does not show: raise its materials' Alpha", True)
    return material_warnings.added(bake.report(scene, text, kept), parts, as_numbers=False)


def clear(context: Context) -> Report:
    parts = choice.parts(context, hidden_too=True)
    with wardrobe.tidying() as kept:
        kept += bake.remove_copies(context.scene, parts)
        for part in parts:
            wardrobe.undress(part)
    if kept:
        return Report(f"Removed the tones; '{kept[0]}' was edited, and is kept", warning=True)
    return Report("Removed the tones")


def fix_view(scene: Scene) -> Report:
    display.show_true_colours(scene)
    return Report("Colours now show as they are painted")
