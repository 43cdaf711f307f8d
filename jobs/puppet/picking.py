"""Projects the puppet's joints into the viewport, and finds the one under the mouse pointer."""

from typing import Any, NamedTuple

import numpy as np
from bpy.types import Context
from bpy_extras import view3d_utils
from mathutils import Vector

from ...bridge.data import buffers
from ...solvers.math.arrays import Bools, Floats, length
from ...solvers.puppet.puppet_rig import PuppetJoint
from .session import Puppet

_PICK_RADIUS = 24
"""How near a click must be to a main joint, in pixels. Minor joints need half the distance."""


class JointMarkers(NamedTuple):
    """What the viewport draws, with one row for each joint."""

    pixels: Floats
    depths: Floats
    """Infinite for a joint behind the view."""
    main: Bools
    pinned: Bools
    chosen: Bools


class Pointer:
    """Turns mouse positions, in window pixels, into hovering, grabbing and dragging."""

    def __init__(self, puppet: Puppet) -> None:
        self._puppet = puppet
        self.joint: PuppetJoint | None = None
        """The joint that the pointer is over, or holds."""

    def marks(self, region: Any) -> JointMarkers:
        puppet, joints = self._puppet, self._puppet.joints
        matrix = buffers.matrix(region.data.perspective_matrix)
        x, y, z, w = matrix[:, :3] @ puppet.places(joints).T + matrix[:, 3:]
        seen = np.column_stack([x, y]) / w.clip(1e-9)[:, None]
        return JointMarkers(
            (seen + 1) / 2 * (region.width, region.height),
            np.where(w > 0, z, np.inf),
            puppet.puppet_rig.main[[joint.bone for joint in joints]],
            np.array([joint.bone in puppet.pins and not joint.at_tip for joint in joints], bool),
            np.array([joint == self.joint for joint in joints], bool),
        )

    def hover(self, context: Context, x: int, y: int) -> None:
        self.joint, self._region = None, _view(context, x, y)
        if self._region is None:
            return
        self._pixel = np.array([x - self._region.x, y - self._region.y], float)
        marks = self.marks(self._region)
        gaps = length(marks.pixels - self._pixel) * np.where(marks.main, 1, 2)
        gaps[np.isinf(marks.depths)] = np.inf
        if gaps.min(initial=np.inf) < _PICK_RADIUS * context.preferences.system.ui_scale:
            # Of joints that hide each other, as in a side view, the nearer is meant.
            nearest = np.where(gaps < gaps.min() + 2, marks.depths, np.inf).argmin()
            self.joint = self._puppet.joints[nearest]

    def grab(self) -> None:
        assert self.joint is not None
        self._puppet.grab(self.joint)
        self._target = self._puppet.places([self.joint])[0]
        self._offset = self._target - self._pointed(*self._pixel)

    def drag(self, x: int, y: int) -> None:
        self._target = self._pointed(x - self._region.x, y - self._region.y) + self._offset
        self._puppet.move(self._target)

    def _pointed(self, x: float, y: float) -> Floats:
        """The world position under a pixel of the region, at the target's depth."""
        region, depth = self._region, Vector(self._target.tolist())
        return np.array(view3d_utils.region_2d_to_location_3d(region, region.data, (x, y), depth))


def _view(context: Context, x: int, y: int) -> Any:
    areas = (area for area in context.screen.areas if area.type == "VIEW_3D")
    for region in (region for area in areas for region in area.regions if region.type == "WINDOW"):
        if 0 <= x - region.x < region.width and 0 <= y - region.y < region.height:
            return region
    return None
