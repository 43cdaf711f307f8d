"""Line sets, each stored on the object that shows it, and the scene's settings for a new one."""

from math import pi
from typing import Any

from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntVectorProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Material, NodeTree, Object, PropertyGroup, Scene

from ..solvers.lines.edges import LINE_TYPES
from ..solvers.lines.line_style import LineStyle
from .base import Settings
from .common import SETTING, described, factor, items, number, switch
from .results import BakeRecord

TYPES = described(
    "Types",
    "Which edges are drawn",
    items=items(
        LINE_TYPES, SILHOUETTE=1, BOUNDARY=2, CREASE=4, MATERIAL=8, MARKED=16, INTERSECTION=32
    ),
    default=set(LineStyle.types),
)
CREASE_ANGLE = described(
    "Crease Angle",
    "An edge is a crease where the surface bends by more than this",
    default=LineStyle.crease_angle,
    min=0,
    max=pi,
    subtype="ANGLE",
)
WIDTH = described(
    "Width",
    "In pixels of a render at 100%",
    default=LineStyle.width,
    min=0.01,
    max=1000,
    soft_max=12,
    subtype="PIXEL",
)
WORLD_WIDTH = described(
    "World Width",
    "In the scene's units, so that lines shrink with distance as objects do",
    default=0.004,
    min=1e-7,
    precision=4,
    step=0.1,
    unit="LENGTH",
)
COLOUR = described("Colour", "The colour of the ink", subtype="COLOR", min=0, soft_max=1)
HIDDEN = described(
    "Hidden",
    "What becomes of generated lines that are behind something",
    items=[
        ("REMOVE", "Remove", "Leave them out, and join the rest into long strokes", 0),
        ("DASH", "Dash", "Show them as thin dashes", 1),
        ("KEEP", "Keep", "Leave them in the mesh for the renderer to hide, as live lines do", 2),
    ],
)
SMOOTH = described(
    "Smooth", "Run generated strokes through the vertices as curves", default=LineStyle.smooth
)
TAPER = described(
    "Taper (Widths)",
    "Over how many widths a generated stroke thins to a free end",
    default=LineStyle.taper,
    min=0,
    max=1000,
    soft_max=40,
)
SPECKS = described(
    "Specks (Widths)",
    "Lines shorter than this many widths are dropped. 0 cleans nothing up",
    default=LineStyle.specks,
    min=0,
    max=1000,
    soft_max=20,
)
PRESSURE = described(
    "Pressure",
    "How much lines swell on the outer contour and the shadow side, and taper to their ends",
    min=0,
    max=1,
    subtype="FACTOR",
)
SHRINKS = described("Thin When Small", "Thin the lines as the figure gets smaller in the picture")
SPARES_FEATURES = described(
    "Spare Eyes and Mouth", "Draw no lines in or round eyes, mouths and blush"
)
FROM_MATERIAL = described("From Material", "Ink each surface in a darker shade of its own colour")
BRIGHTNESS = "Brightness", "How much of a material's brightness its ink has"
PLAIN = ("pressure", "shrinks", "spares_features")
"""Settings that are off in a line set that has never stored them, and on for a new one."""
ANIMATED = described("Animated", "Draw every frame of the range, and not only this one")


def _use_colour(settings: Any, _: Any) -> None:
    settings.from_material = False


class Style:
    """The settings of a line set's look, which the scene also has as defaults."""

    types: EnumProperty(**TYPES, **{**SETTING, "options": {"ENUM_FLAG"}})
    crease_angle: FloatProperty(**CREASE_ANGLE, **SETTING)
    unit: EnumProperty(
        name="Unit",
        description="What the width is measured in",
        items=[
            ("PIXELS", "Pixels", "Of the render", 0),
            ("WORLD", "World", "The scene's units", 1),
        ],
        **SETTING,
    )
    width: FloatProperty(**WIDTH, **SETTING)
    world_width: FloatProperty(**WORLD_WIDTH, **SETTING)
    thinning: factor("Thinning", "How much lines thin with distance", LineStyle.thinning)
    full_width_distance: number(
        "Full Width Within",
        "The distance from the camera at which thinning begins",
        LineStyle.full_width_distance,
        min=1e-6,
        unit="LENGTH",
    )
    vertex_group: StringProperty(
        name="Width Group",
        description="A vertex group whose weights multiply the width, on the meshes that have it",
        **SETTING,
    )
    author_widths: switch(
        "Author's Widths",
        "Vary the width as the outline of an MMD or VRM model does, by material and by vertex",
        True,
    )
    pressure: FloatProperty(**PRESSURE, **SETTING)
    shrinks: BoolProperty(**SHRINKS, **SETTING)
    spares_features: BoolProperty(**SPARES_FEATURES, **SETTING)
    colour: FloatVectorProperty(**COLOUR, **{**SETTING, "update": _use_colour})
    from_material: BoolProperty(**FROM_MATERIAL, **SETTING)
    brightness: factor(*BRIGHTNESS, 0.15)
    hidden: EnumProperty(**HIDDEN, **SETTING)
    smooth: BoolProperty(**SMOOTH, **SETTING)
    taper: FloatProperty(**TAPER, **SETTING)
    specks: FloatProperty(**SPECKS, **SETTING)
    animated: BoolProperty(options=set(), **ANIMATED)

    def inks_by_material(self: Any) -> bool:
        """A scene may have stored a colour without the switch, which is on by default."""
        is_chosen = self.is_property_set("colour") and not self.is_property_set("from_material")
        return bool(self.from_material and not is_chosen)


STYLE = tuple(Style.__annotations__)


class LineSceneSettings(BakeRecord, Style, Settings):
    attribute = "lines"
    owner_type = Scene
    is_overridable = False

    pressure: FloatProperty(default=1, **PRESSURE, **SETTING)
    shrinks: BoolProperty(default=True, **SHRINKS, **SETTING)
    spares_features: BoolProperty(default=True, **SPARES_FEATURES, **SETTING)
    from_material: BoolProperty(default=True, **FROM_MATERIAL, **SETTING)
    brightness: factor(*BRIGHTNESS, 0.09)


class LineSource(PropertyGroup):
    object: PointerProperty(name="Source", description="A mesh, or what carries some", type=Object)


class LeftOut(PropertyGroup):
    material: PointerProperty(name="Material", description="It gets no lines", type=Material)


class LineSetSettings(BakeRecord, Style, Settings):
    attribute = "lines"
    is_overridable = False

    method: EnumProperty(
        name="Method",
        items=[
            ("NONE", "None", "", 0),
            ("LIVE", "Live", "", 1),
            ("GENERATED", "Generated", "", 2),
            ("HULL", "Hull", "", 3),
        ],
    )
    sources: CollectionProperty(type=LineSource)
    left_out: CollectionProperty(type=LeftOut)
    leader: PointerProperty(
        name="Leader", description="The hull that holds this one's settings", type=Object
    )
    hull_of: PointerProperty(name="Source", description="The mesh that it outlines", type=Object)
    instancer: PointerProperty(
        name="Instance", description="The collection instance that it is drawn for", type=Object
    )
    tree: PointerProperty(name="Playback", description="What shows the lines", type=NodeTree)
    frames: IntVectorProperty(name="Frames", description="The first, the last and the step")
    palette: StringProperty(name="Palette", description="A fingerprint of the colours of the inks")
    fingerprint: StringProperty()  # Of format 1, which only `jobs/migration/` reads.


def holders(scene: Scene) -> list[Object]:
    """The objects on which the scene's line sets are stored."""
    objects: Any = scene.objects
    return [obj for obj in objects if obj.type == "MESH" and obj.sakuga.lines.sources]


def holders_for(obj: Any, candidates: list[Any]) -> list[Object]:
    """Of the `candidates`, the line sets that the object is part of or is inked by.

    If no set lists the object itself, those of its armature or parent are returned.
    """
    if (leader := obj.sakuga.lines.leader or obj) in candidates:
        return [leader]
    naming = [
        each
        for each in candidates
        if any(source.object == obj for source in each.sakuga.lines.sources)
    ]
    carrier = obj.find_armature() or obj.parent
    return naming or (holders_for(carrier, candidates) if carrier and carrier != obj else [])
