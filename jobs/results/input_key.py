"""The hashes of a result's inputs, in named parts that are compared one by one."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

Part = str | Sequence[float]
"""A hash, or a signature: numbers that are compared with a tolerance, since machines round them."""
SIGNATURE_TOLERANCE = 0.5


class InputKey(dict[str, Part]):
    """A key may lack parts: those that are slow to read, or whose input has been deleted."""

    @classmethod
    def read(cls, record: Any) -> "InputKey":
        return cls(json.loads(record.inputs or "{}"))

    @property
    def text(self) -> str:
        """The key as JSON, as a record stores it."""
        return json.dumps(self, separators=(",", ":"))

    def changed_parts(self, stored: "InputKey") -> list[str]:
        """The names of this key's parts that the stored key lacks, or has with another value."""
        return [name for name, part in self.items() if not _are_equal(part, stored.get(name, ""))]


def _are_equal(part: Part, other: Part) -> bool:
    if isinstance(part, str) or isinstance(other, str) or len(part) != len(other):
        return part == other
    return bool(np.abs(np.subtract(part, other)).max() < SIGNATURE_TOLERANCE)
