"""The records that are stored with results: their arguments, inputs and problems."""

from bpy.props import (
    BoolProperty,
    BoolVectorProperty,
    CollectionProperty,
    FloatVectorProperty,
    IntProperty,
    IntVectorProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Action, Object, PropertyGroup

from .common import OVERRIDABLE, OVERRIDABLE_LIST


class BakeRecord:
    """What every result stores. `order` holds its `BakeArgs`, and `inputs` its `InputKey`."""

    order: StringProperty(description="What the job was asked for, as JSON", **OVERRIDABLE)
    inputs: StringProperty(description="A fingerprint of what it was made from", **OVERRIDABLE)
    problem: StringProperty(description="Why the result is not up to date", **OVERRIDABLE)


class HeldValue(PropertyGroup):
    """A property's value before the bake keyed it. The name is its data path."""

    value: FloatVectorProperty(size=4)
    size: IntProperty()
    bone: IntProperty(default=-1)  # Its place among the pose bones, or -1 for the object.
    is_first: BoolVectorProperty(size=4)  # The components that had no keys before the bake's.


class Reference(PropertyGroup):
    """An input of a bake. The name is its role, and at most one of the pointers is set."""

    object: PointerProperty(type=Object)
    action: PointerProperty(type=Action)


class ShapeSlot(PropertyGroup):
    """A slot of a baked action in which a bake has keyed one mesh's shape keys."""

    handle: IntProperty()
    replaces: (
        BoolProperty()
    )  # It was made from the mesh's own action, in place of the input's slot.


class KeyRecord:
    """What a mesh's shape keys played before they began to play a rig's baked actions."""

    action: PointerProperty(type=Action, **OVERRIDABLE)
    slot: StringProperty(**OVERRIDABLE)
    held: CollectionProperty(type=HeldValue, **OVERRIDABLE_LIST)
    has_action: BoolProperty(**OVERRIDABLE)  # It was given the rig's action, and not only strips.
    strips: StringProperty(**OVERRIDABLE)  # A hash of the rig's strips that it has copies of.


class ActionRecord(BakeRecord):
    """The record of a baked action: the job that made it, and from what."""

    references: CollectionProperty(type=Reference)
    job: StringProperty(name="Job", description="What baked this action")
    source: PointerProperty(name="Source", description="The action it was baked from", type=Action)
    slot: StringProperty(name="Slot", description="The source's slot")
    owner: StringProperty(name="Owner", description="The name of the object it was baked for")
    owner_uid: StringProperty()  # A pointer would keep a deleted object in the file.
    frames: IntVectorProperty(name="Frames", description="The first and last baked", size=2)
    step: IntProperty(name="Step", description="For how many frames each pose holds", default=1)
    held: CollectionProperty(type=HeldValue)
    shape_slots: CollectionProperty(type=ShapeSlot)
    fingerprint: StringProperty(name="Fingerprint", description="Of its keys as they were baked")
