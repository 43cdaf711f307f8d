"""Format 1 did not note the names by which its results and bone pairs know the bones."""

from bpy.types import Object

from ... import properties
from ...properties import bones


def upgrade(obj: Object) -> None:
    own = properties.root(obj)
    if own.uid or own.retarget.pairs:
        bones.remember_names(obj)
        bones.remember_names(own.retarget.source)
