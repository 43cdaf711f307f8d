"""The results that follow the scene by themselves, or tell when they have fallen behind."""

from collections.abc import Callable
from typing import Any, NamedTuple

from bpy.types import Object, Scene

from .. import properties
from ..bridge import layer
from . import shots
from .cloth import update as cloth
from .lines import update as lines
from .runner import Job
from .sway import update as sway


class Kind(NamedTuple):
    group: str
    """The object's settings that hold its `problem`."""
    has: Callable[[Object, Any], bool]
    """Whether an object with those settings is one."""
    follow: Callable[[Scene, Object, bool], Job]
    """The report is its problem, if it has one. In a hurry, there are no previews."""

    def settings(self, obj: Object) -> Any:
        return getattr(properties.stored(obj), self.group)


def _sways(obj: Object, own: Any) -> bool:
    """Also a rig that turned Auto Update off during a preview."""
    return obj.type == "ARMATURE" and bool(
        own.auto_update or (own.layer and layer.is_preview(own.layer))
    )


def _follow_sway(scene: Scene, rig: Object, hurried: bool) -> Job:
    return sway.update(scene, rig, shots.whole(scene), preview=not hurried)


def _follow_cloth(scene: Scene, obj: Object, hurried: bool) -> Job:
    own = properties.of(obj).cloth
    if own.auto_update or not own.inputs:
        return cloth.update(scene, obj, shots.whole(scene), preview=not hurried)
    return cloth.check(scene, obj, thorough=not hurried and not own.problem)


def _follow_lines(scene: Scene, holder: Object, _: bool) -> Job:
    return lines.update(scene, holder)


SWAY = Kind("sway", _sways, _follow_sway)
CLOTH = Kind(
    "cloth",
    lambda obj, own: obj.type == "MESH" and own.enabled and bool(own.auto_update or own.tree),
    _follow_cloth,
)
LINES = Kind("lines", lambda obj, own: obj.type == "MESH" and bool(own.sources), _follow_lines)
KINDS = (SWAY, CLOTH, LINES)
"""Each may depend on those before it."""


def of(scene: Scene) -> dict[Object, Kind]:
    """The scene's followers, in the order in which to see to them."""
    editable = [obj for obj in scene.objects if obj.is_editable]
    return {obj: kind for kind in KINDS for obj in editable if kind.has(obj, kind.settings(obj))}
