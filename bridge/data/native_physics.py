"""Detects objects that Blender's own cloth, soft body or rigid body physics moves.

A copy of such an object has no cache and stands still, so it must be read in its own scene.
"""

from typing import Any

from bpy.types import Object, Scene

from ...errors import SakugaError


def _lineage(obj: Object) -> list[Any]:
    return [obj, *_lineage(obj.parent)] if obj.parent else [obj]


def _cached(obj: Any) -> list[Any]:
    return [
        each for each in obj.modifiers if each.type in ("CLOTH", "SOFT_BODY") and each.show_render
    ]


def moves(obj: Object) -> bool:
    """Whether Blender's physics moves the object or one of its parents."""
    return bool(_cached(obj) or any(each.rigid_body for each in _lineage(obj)))


def check_baked(scene: Scene, obj: Object) -> None:
    """Raise unless the caches that move the object are baked."""
    caches = [each.point_cache for each in _cached(obj)]
    bodies = (each.rigid_body for each in _lineage(obj) if each.rigid_body)
    if scene.rigidbody_world and any(
        each.type == "ACTIVE" and not each.kinematic for each in bodies
    ):
        caches.append(scene.rigidbody_world.point_cache)
    if not all(cache.is_baked for cache in caches):
        raise SakugaError("'{}' has physics that is not baked: bake its cache first", obj.name)
