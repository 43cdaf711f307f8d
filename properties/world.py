"""What sway, cloth and physics share: colliders, wind, pre-roll and looping."""

from bpy.props import (
    EnumProperty,
    FloatVectorProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Collection, PropertyGroup

from .base import Settings
from .bones import OnBone
from .common import KEYABLE, SETTING, described, factor, number, switch

SHAPE = described(
    "Shape",
    "The collider's form",
    items=[
        ("CAPSULE", "Capsule", "From start to end, with a radius at each", 0),
        ("SPHERE", "Sphere", "Round the start", 1),
        ("PLANE", "Plane", "Through the start and facing the end, without limit", 2),
    ],
)


class Collider(OnBone, PropertyGroup):
    """A capsule, sphere or plane that moves with a bone or, with no bone, with the object."""

    name: StringProperty(name="Name", description="Unique among the object's colliders", **SETTING)
    enabled: switch("Enabled", "Collide with this", True)
    shape: EnumProperty(**SHAPE, **SETTING)
    start: FloatVectorProperty(
        name="Start", description="In the bone's space", subtype="TRANSLATION", **SETTING
    )
    end: FloatVectorProperty(
        name="End", description="In the bone's space", subtype="TRANSLATION", **SETTING
    )
    radius: FloatVectorProperty(
        name="Radius",
        description="At the start and the end",
        size=2,
        min=0,
        unit="LENGTH",
        **SETTING,
    )
    origin: EnumProperty(
        name="Origin",
        description="What made it. Fitting or reading again replaces only its own",
        items=[
            ("USER", "Added", "", 0),
            ("FITTED", "Fitted", "", 1),
            ("VRM", "VRM", "", 2),
            ("MMD", "MMD", "", 3),
        ],
        **SETTING,
    )
    fitted: FloatVectorProperty(
        name="Fitted Radius",
        description="The radius that set-up gave it. What is modelled inside that may stay there",
        size=2,
        **SETTING,
    )
    bone_length: number("Bone Length", "Its bone's length when it was fitted", 0)
    only_groups: StringProperty(
        name="Only Groups",
        description="The numbers of the sway groups that meet it; none for all",
        **SETTING,
    )
    ignored_by: StringProperty(
        name="Ignored By",
        description="The numbers of the swaying bones that the model's author lets pass through it",
        **SETTING,
    )
    lower: switch("Lower Body", "Skirts collide with this too", True)


class WindAndFloor:
    wind: FloatVectorProperty(
        name="Wind",
        description="The air's velocity, in metres a second at human size. Can be keyed",
        subtype="XYZ",
        soft_min=-20,
        soft_max=20,
        **KEYABLE,
    )
    gusts: factor("Gusts", "How unsteady the wind is", 0.5)
    use_fields: switch("Wind Fields", "Add the scene's Wind force fields to the wind", True)
    floor: number("Floor Height", "The floor's Z in the world", 0, min=-1e9, unit="LENGTH")


class WorldSettings(WindAndFloor, Settings):
    attribute = "world"

    use_ground: switch(
        "Find Ground", "Collide with the meshes that the character stands or lies on", True
    )
    use_floor: switch("Floor", "Collide with a level floor")
    others: PointerProperty(
        name="Other Colliders",
        description="Also collide with the colliders of the objects in this collection",
        type=Collection,
        **SETTING,
    )
    pre_roll: number(
        "Pre-Roll", "How long to settle before the first frame", 1, max=30, unit="TIME_ABSOLUTE"
    )
    show_guides: switch(
        "Guides", "Draw chains, links and colliders while their panels are open", True
    )
    loop: switch("Loop", "Make the range repeat without a seam")
