"""Typed access to the settings that Sakuga stores on a data-block, and their format version."""

from typing import TYPE_CHECKING, Any, Self

from bpy.types import ID, Key, Object, PropertyGroup

from ..errors import SakugaError
from .common import open_groups

if TYPE_CHECKING:  # The stubs let a layout draw only this type.
    from bpy.types import AnyType as Drawable
else:
    Drawable = object

FORMAT_VERSION = 2


class Settings(PropertyGroup, Drawable):
    """Base class for a feature's settings, which are saved as `owner.sakuga.<attribute>`."""

    owner_type: type[ID] = Object
    attribute = ""
    """Empty for `owner.sakuga` itself."""
    is_overridable = True
    """Whether a library override may change them."""

    @classmethod
    def stored(cls, owner: ID) -> Self:
        """The owner's settings, whatever their version. For drawing, and for scans of the scene."""
        return getattr(root(owner), cls.attribute) if cls.attribute else root(owner)

    @classmethod
    def of(cls, owner: ID) -> Self:
        """The owner's settings. Raises if a newer Sakuga has saved them."""
        check_readable(owner)
        return cls.stored(owner)

    @classmethod
    def stamp(cls, owner: ID) -> Self:
        """The owner's settings, to be written. Marks them as being in this release's format."""
        stamp(owner)
        return cls.stored(owner)


def root(owner: Any) -> Any:
    """`owner.sakuga`, for code that handles several types of data-block or several features."""
    if original := _overridden(owner):
        for each in (owner, original):
            open_groups(each.sakuga)
    return owner.sakuga


def _overridden(owner: Any) -> Any:
    """What the data-block is a library override of. Shape keys are overridden with their mesh."""
    if isinstance(owner, Key):
        mesh = _overridden(owner.user) if owner.user else None
        return mesh and mesh.shape_keys
    return owner.override_library and owner.override_library.reference


def is_readable(owner: ID) -> bool:
    """Whether this release knows the format of the owner's settings."""
    return root(owner).version <= FORMAT_VERSION


def check_readable(owner: ID) -> None:
    if not is_readable(owner):
        raise SakugaError("'{}' was set up by a newer Sakuga: update the extension", owner.name)


def stamp(owner: ID) -> None:
    """Mark the owner's settings as being in this release's format."""
    check_readable(owner)
    root(owner).version = FORMAT_VERSION
