"""The settings of props, ragdolls and ropes, and of the world that they share."""

from bpy.props import (
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import NodeTree, Object, PropertyGroup, Scene

from .base import Settings
from .common import KEYABLE, OVERRIDABLE, SETTING, described, factor, number, switch
from .results import BakeRecord
from .world import WindAndFloor

RELEASE = described(
    "Release",
    "The last frame on which it follows its animation. It then keeps its speed",
    default=1,
)
VELOCITY = described(
    "Velocity",
    "Added on release, in units a second along the world's axes",
    subtype="VELOCITY",
    min=-1e5,
    max=1e5,
)
SPIN = described(
    "Spin",
    "Added on release: the angle turned in a second about each of the world's axes",
    subtype="EULER",
    min=-100,
    max=100,
)
MASS = described(
    "Mass", "0 is that of wood for a prop, and 60 kg for a ragdoll", min=0, max=1e6, unit="MASS"
)
FRICTION = described("Friction", "How much it resists sliding", default=0.6, min=0, max=2)
BOUNCE = described(
    "Bounce",
    "The part of its speed with which it rebounds",
    default=0.25,
    min=0,
    max=1,
    subtype="FACTOR",
)
LENGTH = described(
    "Length", "0 is the distance between the ends on the first frame", min=0, max=1e6, unit="LENGTH"
)
SLACK = described(
    "Slack",
    "How much longer than its length it is: 0.5 is half as long again",
    min=0,
    max=10,
    soft_max=1,
)


class RopeEnd(PropertyGroup):
    target: PointerProperty(
        name="Object",
        description="What it is tied to. With none, an End dangles",
        type=Object,
        **SETTING,
    )
    bone: StringProperty(name="Bone", description="The bone that the end is tied to", **SETTING)
    offset: FloatVectorProperty(
        name="Offset",
        description="In the space of the object or bone",
        subtype="TRANSLATION",
        **SETTING,
    )


class PhysicsSettings(Settings):
    attribute = "physics"

    kind: EnumProperty(
        name="Kind",
        description="What the object is simulated as",
        items=[
            ("NONE", "None", "", 0),
            ("PROP", "Prop", "", 1),
            ("RAGDOLL", "Ragdoll", "", 2),
            ("ROPE", "Rope", "", 3),
        ],
        **SETTING,
    )
    release: IntProperty(**RELEASE, **SETTING)
    velocity: FloatVectorProperty(**VELOCITY, **SETTING)
    spin: FloatVectorProperty(**SPIN, **SETTING)
    mass: FloatProperty(**MASS, **SETTING)
    friction: FloatProperty(**FRICTION, **SETTING)
    bounce: FloatProperty(**BOUNCE, **SETTING)
    damping: number("Air Drag", "How soon its motion dies away, per second", 0, max=50, soft_max=5)
    use_ball: switch("Round as Ball", "Roll as a true sphere, if the mesh is nearly one", True)
    stiffness: factor("Stiffness", "How much its joints resist bending", 0.2)
    blend: factor("Limp", "1 is the ragdoll and 0 the animation. Key it, then bake", 1, **KEYABLE)

    start: PointerProperty(type=RopeEnd, **OVERRIDABLE)
    end: PointerProperty(type=RopeEnd, **OVERRIDABLE)
    length: FloatProperty(**LENGTH, **SETTING)
    slack: FloatProperty(**SLACK, **SETTING)
    thickness: number("Thickness", "The rope's diameter", 0.02, min=1e-6, max=1e4, unit="LENGTH")
    links: IntProperty(
        name="Links", description="More bend more finely", default=20, min=3, max=200, **SETTING
    )
    tree: PointerProperty(
        name="Playback", description="What plays the bake", type=NodeTree, **OVERRIDABLE
    )


class PhysicsSceneSettings(BakeRecord, WindAndFloor, Settings):
    attribute = "physics"
    owner_type = Scene
    is_overridable = False

    use_floor: switch("Floor", "Collide with a level floor", True)
    height: number(
        "Human Height",
        "How tall a person is in this scene, which sets how fast things fall. 0 finds it out",
        0,
        max=1e6,
        unit="LENGTH",
    )
    pre_roll: number(
        "Pre-Roll", "How long ropes settle before the first frame", 1, max=30, unit="TIME_ABSOLUTE"
    )
    quality: IntProperty(
        name="Quality",
        description="Steps in a 24th of a second; twice as many with props or ropes",
        default=3,
        min=3,  # With fewer, a ragdoll's joints part by centimetres and it may never come to rest.
        max=50,
        **SETTING,
    )
