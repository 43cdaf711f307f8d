"""Collects the user's edits between two checks of the results.

It runs on every dependency graph update, so it only notes what Blender reports and scans nothing.
"""

from typing import Any

from bpy.types import Depsgraph, Scene

from ...bridge.scene import camera
from ..core import frame_ranges
from ..results.base import Change


class Changes:
    def __init__(self) -> None:
        self.is_pending = False
        self._uids: set[int] = set()
        self._has_action = False
        self._timing: Any = None
        self._framing: Any = None

    def note(self, depsgraph: Depsgraph) -> None:
        """Add the data-blocks of one dependency graph update."""
        self.is_pending = True
        updates: Any = depsgraph.updates
        for block in (each.id for each in updates if each.id):
            if block.id_type != "SCENE":  # Which a mere selection touches.
                self._uids.add(block.original.session_uid)
                self._has_action |= block.id_type == "ACTION"

    def note_everything(self) -> None:
        """Have the next `take` report that all results may be affected."""
        self.is_pending, self._timing = True, None

    def take(self, scene: Scene) -> Change:
        """All that has changed since the last call."""
        render, uids = scene.render, self._uids
        timing = scene.session_uid, len(scene.objects), frame_ranges.timing(scene)
        framing = render.resolution_x, render.resolution_y, scene.camera, camera.cuts(scene)
        objects = [obj for obj in scene.objects if obj.session_uid in uids] if uids else []
        change = Change(
            uids, objects, self._has_action, timing != self._timing, framing != self._framing
        )
        self.is_pending, self._uids, self._has_action = False, set(), False
        self._timing, self._framing = timing, framing
        return change
