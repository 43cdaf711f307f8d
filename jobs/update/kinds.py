"""Finds all of a scene's results, in the order in which they are baked."""

from bpy.types import Object, Scene

from ... import properties
from ..results.base import BakedResult

KINDS: list[type[BakedResult]] = []
"""The result classes of all features, in baking order. Registration fills it."""


def results(scene: Scene, thorough: bool = False) -> list[BakedResult]:
    """The scene's results. Those that are slow to find are included only with `thorough`."""
    owners = [obj for obj in scene.objects if _may_own_results(obj)]
    finders = (kind.find_all if thorough else kind.find for kind in KINDS)
    found = [result for find in finders for result in find(scene, owners)]
    return sorted(found, key=lambda result: result.stack_order)


def _may_own_results(obj: Object) -> bool:
    """Whether the object is set up, editable and of a known format. A quick first test."""
    version = properties.root(obj).version
    is_set_up = version or obj.type == "ARMATURE"
    return bool(is_set_up and version <= properties.FORMAT_VERSION and obj.is_editable)
