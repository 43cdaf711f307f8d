"""One use of the puppet tool: the user drags joints, and the body follows."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...bridge.animation import pose
from ...bridge.data import objects
from ...errors import SakugaError, check_size
from ...messages import counted, quoted
from ...properties import bones as bone_settings
from ...properties.puppet import PuppetSettings
from ...properties.sway import SwaySettings
from ...solvers.math.arrays import Floats, inverted, length, mean_scale, transformed
from ...solvers.progress import finish
from ...solvers.puppet.drag import Drag
from ...solvers.puppet.puppet_rig import PuppetJoint, PuppetRig
from ...solvers.sway.live import LiveSway
from ..core import frame_ranges
from ..core.runner import Report
from ..rig import humanoid, takeover
from ..rig.rig_adapter import RigAdapter
from ..sway import bake as sway
from . import live_pose

MAX_BONES = 5_000
MISS = 2e-3
"""The distance from the target that gets a warning, as a fraction of the body's size."""


class Puppet:
    """A rig that is being dragged. `cancel` reverts all drags, and `confirm` keeps them.

    Positions are in world space.
    """

    def __init__(self, rig: Object) -> None:
        objects.check_editable(rig)
        pose.check_posable(rig)
        check_size(quoted(rig.name), len(objects.pose_bones(rig)), MAX_BONES, "bones", "split it")
        self.rig, self.body = rig, RigAdapter.of(rig)
        self.puppet_rig = _puppet_rig(self.body)
        self.pins = self._first_pins = _pins(self.body, self.puppet_rig)
        self.joints = self.puppet_rig.joints
        self.grip: PuppetJoint | None = None
        self._points = {joint: self.puppet_rig.point(joint) for joint in self.joints}
        self._world = pose.world_matrix(rig)
        self._read = live_pose.PoseReader(rig, self.body.graph.skeleton)
        self._edits: list[live_pose.PoseEdit] = []
        self._physics: tuple[LiveSway, live_pose.LiveLayer] | None = None

    def places(self, joints: Iterable[PuppetJoint]) -> Floats:
        """The joints' positions (joints, 3)."""
        joints = list(joints)
        bones = self.body.deforming.members[[joint.bone for joint in joints]]
        points = [self._points.get(joint, np.zeros(3)) for joint in joints]
        return transformed(self._world @ self._read()[bones], np.reshape(points, (-1, 3)))

    def toggle_pin(self, bone: int) -> None:
        self.pins = self.pins ^ {bone}

    def grab(self, joint: PuppetJoint) -> None:
        bpy.context.view_layer.update()
        self._points[joint] = self.puppet_rig.point(joint)
        self._start = pose.current(self.rig)
        motion, name = self.body.motion(self._start), self.puppet_rig.skeleton.names[joint.bone]
        for bone in (joint.bone, *self.pins):
            pose.checked(motion.skeleton.names[bone], motion.pose[:, bone])
        self._drag = Drag(self.puppet_rig, motion, joint, self.pins)
        if not self._drag.chain:
            above = [joint.bone] if joint.at_tip else motion.skeleton.ancestors(joint.bone)[:1]
            self.body.check_posable(above)
            raise SakugaError("'{}' is held by a root or a pin: drag a joint further out", name)
        self.grip = joint
        self._edits.append(live_pose.PoseEdit(self.rig))

    def move(self, place: Floats) -> None:
        """One step of a drag: solve, and set the rig's controls."""
        posed = self._drag.pose(transformed(inverted(self._world), place))
        self._edits[-1].set(self.body.channels(self._start, posed))

    def release(self) -> None:
        """End the drag. One that moved nothing is dropped, so that undo skips it."""
        if self.grip and self._edits[-1].is_empty:
            self._edits.pop()
        self.grip = None

    def undo(self) -> None:
        """Take back the present drag, or the last."""
        self.grip = None
        if self._edits:
            self._edits.pop().revert()

    @property
    def wants_physics(self) -> bool:
        groups = SwaySettings.of(self.rig).groups
        return PuppetSettings.of(self.rig).physics and any(group.enabled for group in groups)

    def start_physics(self, scene: Scene) -> None:
        """Simulate the sway groups live. Their joints can then not be dragged."""
        frame = frame_ranges.playhead(scene)
        inputs = finish(sway.read(scene, self.rig, frame_ranges.of(scene, frame, frame, 1)))
        names = [inputs.chains.skeleton.names[bone] for bone in inputs.chains.bones]
        overriding = [each for _, each in takeover.constraints(self.rig, names)]
        layer = live_pose.LiveLayer(self.rig, names, overriding)
        shown = replace(pose.current(self.rig), world=inputs.motion.world)
        self._physics = LiveSway(replace(inputs, motion=shown)), layer
        swaying = {
            bone for bone, name in enumerate(self.puppet_rig.skeleton.names) if name in names
        }
        self.joints = [joint for joint in self.joints if joint.bone not in swaying]

    @property
    def has_physics(self) -> bool:
        return self._physics is not None

    def swing(self, seconds: float) -> None:
        """Advance the live sway by that many seconds."""
        if self._physics:
            live, layer = self._physics
            layer.show(live.step(self._read(), seconds))

    def stop_physics(self) -> None:
        if self._physics:
            self._physics[1].remove()
        self._physics, self.joints = None, self.puppet_rig.joints

    def cancel(self) -> None:
        self.stop_physics()
        while self._edits:
            self.undo()

    def confirm(self, scene: Scene) -> Report:
        self.stop_physics()
        if self.pins != self._first_pins:
            _store_pins(self.body, self.pins)
        for edit in self._edits:
            edit.auto_key(scene)
        return Report("Posed '{}' with {}", self.rig.name, counted(len(self._edits), "drag"))


def drag(scene: Scene, rig: Object, bone: str, at_tip: bool, location: Sequence[float]) -> Report:
    """Drag one joint to a location and confirm, for scripts."""
    place = np.array(location, float)
    if not bone:
        raise SakugaError("No joint of '{}' is chosen: pass a bone and a location", rig.name)
    if not (np.abs(place) < 1e12).all():
        raise SakugaError("The location for '{}' is not a place: pass three finite numbers", bone)
    puppet = Puppet(rig)
    joint = PuppetJoint(puppet.body.bone_for(bone), at_tip)
    puppet.grab(joint)
    puppet.move(place)
    bpy.context.view_layer.update()
    left = float(length(puppet.places([joint])[0] - place))
    puppet.confirm(scene)
    if left > MISS * puppet.puppet_rig.skeleton.size * mean_scale(pose.world_matrix(rig)):
        return Report(
            "'{}' went as far as the body allows: {} left", bone, f"{left:.4g}", warning=True
        )
    return Report("Moved '{}'", bone)


def pin(rig: Object, bones: list[str], action: str) -> Report:
    """Change which joints are pinned.

    `action` is TOGGLE, PIN, UNPIN, or RESET to the feet alone.
    """
    objects.check_editable(rig)
    if action == "RESET":
        PuppetSettings.stamp(rig).has_own_pins = False
        return Report("Pinned the feet")
    if not bones:
        raise SakugaError("No bone of '{}' is chosen: select some in Pose Mode", rig.name)
    body = RigAdapter.of(rig)
    pins, chosen = _pins(body, _puppet_rig(body)), {body.bone_for(name) for name in bones}
    pins = {"TOGGLE": pins ^ chosen, "PIN": pins | chosen, "UNPIN": pins - chosen}[action]
    _store_pins(body, pins)
    return Report("{} pinned", counted(len(pins), "joint"))


def _puppet_rig(body: RigAdapter) -> PuppetRig:
    return PuppetRig(body.skeleton, humanoid.roles(body.rig, body.skeleton), body.posable)


def _pins(body: RigAdapter, puppet_rig: PuppetRig) -> set[int]:
    if not PuppetSettings.of(body.rig).has_own_pins:
        return puppet_rig.feet
    return {body.bone_for(bone.name) for bone in PuppetSettings.of(body.rig).bones()}


def _store_pins(body: RigAdapter, pins: set[int]) -> None:
    settings = PuppetSettings.stamp(body.rig)
    bone_settings.number_all(body.rig)
    bones = (pose.named(body.rig, body.skeleton.names[bone]) for bone in sorted(pins))
    settings.pins = " ".join(str(bone_settings.of(bone).uid) for bone in bones)
    settings.has_own_pins = True
