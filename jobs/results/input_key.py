"""The hashes of a result's inputs, in named parts that are compared one by one."""

import json
import platform
from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

Part = str | Sequence[float]
"""A hash, or a signature: numbers that are compared with a tolerance, since machines round them."""
SIGNATURE_TOLERANCE = 0.5
_SIGNATURE = " signature"
"""Ends the name of a signature that is stored beside a hash."""
_BUILD = "build"
_THIS_BUILD = f"{bpy.app.version_string} {bpy.app.build_hash!r} {platform.platform()}"


class InputKey(dict[str, Part]):
    """A key may lack parts: those that are slow to read, or whose input has been deleted."""

    @classmethod
    def read(cls, record: Any) -> "InputKey":
        return cls(json.loads(record.inputs or "{}"))

    @property
    def text(self) -> str:
        """The key as JSON, as a record stores it."""
        return json.dumps(self, separators=(",", ":"))

    def add_evaluated(self, name: str, exact_hash: str, signature: Sequence[float]) -> None:
        """Add a part for values that Blender evaluated, which its builds round differently.

        The hash is compared in the build that stored it, and the signature in any other.
        """
        self.update({name: exact_hash, name + _SIGNATURE: signature, _BUILD: _THIS_BUILD})

    def changed_parts(self, stored: "InputKey") -> list[str]:
        """The names of this key's parts that the stored key lacks, or has with another value."""
        is_from_other_build = stored.get(_BUILD, _THIS_BUILD) != _THIS_BUILD

        def has_changed(name: str) -> bool:
            if is_from_other_build and name + _SIGNATURE in self:
                name += _SIGNATURE
            return not _are_equal(self[name], stored.get(name, ""))

        names = (name for name in self if name != _BUILD and not name.endswith(_SIGNATURE))
        return list(filter(has_changed, names))


def _are_equal(part: Part, other: Part) -> bool:
    if isinstance(part, str) or isinstance(other, str) or len(part) != len(other):
        return part == other
    return bool(np.abs(np.subtract(part, other)).max() < SIGNATURE_TOLERANCE)
