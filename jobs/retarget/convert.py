"""Converts one source clip to keys for the character.

The clip is retargeted, blended over the character's present motion, and its feet are planted.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from bpy.types import Scene

from ...bridge.animation import pose
from ...bridge.data import actions
from ...errors import SakugaError
from ...properties.foot_lock import FootLockSettings
from ...solvers.foot_lock import contact_detection, footskate
from ...solvers.foot_lock.gait import Gait, Leg
from ...solvers.frames import FrameRange
from ...solvers.humanoid import ik_markers
from ...solvers.math import rotations
from ...solvers.math.arrays import Floats, Z, smoothstep, times
from ...solvers.retarget import blend, pairing, root_motion
from ...solvers.retarget.blend import MotionLayer
from ...solvers.retarget.contacts import figure
from ...solvers.retarget.contacts.figure import Figure
from ...solvers.retarget.conversion import Conversion, RootMotionBones
from ...solvers.retarget.pairing import Pairs
from ...solvers.retarget.reference_pose import ReferencePose
from ...solvers.rig.skeleton import Motion
from ..expressions.face_rig import FaceRig
from ..foot_lock import lock, shoes
from ..rig import skins
from .bone_map import RetargetTarget
from .clips import SourceClip
from .expressions import ClipFace

EASE = 0.25
"""Seconds before and after a layered clip over which it fades in and out."""

Poses = dict[int, Floats]


@dataclass(frozen=True)
class RetargetOptions:
    """The arguments of `sakuga.retarget`. Their names are saved in each result's record."""

    mask: str = "ALL"
    selected: Sequence[str] = ()
    weight: float = 1
    steady: bool = False
    travel: str = "HIPS"
    contacts: bool = False
    """Off for a record that lacks it, which was made without."""
    expressions: bool = False
    """Likewise."""
    arm_spread: float = 0
    foot_lock: bool = False
    offset: int = 0
    fit_range: bool = False
    frame_start: int | None = None
    frame_end: int | None = None
    step: int = 1
    source_fps: float = 0

    @property
    def is_layer(self) -> bool:
        """Whether the clip is blended over the present motion, and does not replace it."""
        return self.mask != "ALL" or self.weight < 1

    def for_clip(self, clip: SourceClip) -> "RetargetOptions":
        """The options for that clip. One of expressions alone leaves the body as it moves."""
        return self if clip.moves_body else replace(self, mask="FACE")

    def weights(self, frames: range, frame_range: FrameRange) -> Floats:
        """How much (frames,) of a clip that plays over the range shows."""
        outside = np.abs(frames - np.clip(frames, frame_range.start, frame_range.end)).astype(float)
        return self.weight * smoothstep(max(EASE * frame_range.fps, 1), 0, outside)


def _standing(resting: Motion) -> Motion:
    """The pose with its object turned upright, so that the result is independent of object keys."""
    world = np.eye(4)
    world[:3, :3] = rotations.between(resting.skeleton.up, Z)
    return replace(resting, world=world[None])


class ClipConverter:
    def __init__(self, scene: Scene, target: RetargetTarget, options: RetargetOptions) -> None:
        self._scene = scene
        self._source_figures: dict[tuple[object, bytes], Figure] = {}
        self._body, self._stance, self._options = target.body, target.stance, options
        self._target = target
        self._mask = set(np.flatnonzero(target.body.posable).tolist()) & self._masked()

    @cached_property
    def _face_rig(self) -> FaceRig:
        return FaceRig.of(self._body.rig)

    def face(self, clip: SourceClip) -> ClipFace:
        """The clip's expressions and gaze, or none if the options or the mask leave them out."""
        has_head = self._options.mask == "ALL" or self._stance.roles.get("head") in self._mask
        if self._options.mask != "FACE" and not (self._options.expressions and has_head):
            clip = replace(clip, morphs={}, gaze=None)
        return ClipFace.of(clip, self._target, self._face_rig)

    def converted(
        self, clip: SourceClip, source: ReferencePose, pairs: Pairs, fps: float
    ) -> MotionLayer:
        """The body's motion. `face` has that of the eyes."""
        if not self._mask & pairs.keys():
            raise SakugaError("'{}' has no partner for any bone in the mask: widen it", clip.owner)
        for bone in {pair.source for pair in pairs.values()}:
            pose.checked(source.skeleton.names[bone], clip.pose[:, bone])
        # Bone by bone in memory, as they are worked on.
        posed = times(source.space, clip.pose.swapaxes(0, 1)).swapaxes(0, 1)
        route = self._route(source, pairs)
        bodies, figures = (self._stance, source), None
        if self._options.contacts and route and all(map(figure.is_whole, bodies)):
            figures = self._figure, self._source_figure(clip, source)
        conversion = Conversion(
            *bodies, pairs, route, self._body.is_free, figures, self._options.arm_spread
        )
        return conversion.layer(posed, fps)

    def _source_figure(self, clip: SourceClip, source: ReferencePose) -> Figure:
        """The clips of a library share one, unless each has a reference pose of its own."""
        key = clip.read_skin, source.skeleton.rest.tobytes()
        if key not in self._source_figures:
            self._source_figures[key] = Figure.of(source, clip.read_skin())
        return self._source_figures[key]

    @cached_property
    def _figure(self) -> Figure:
        return Figure.of(self._stance, skins.of(self._scene, self._body))

    def channels(
        self, made: MotionLayer, base: Motion, frames: range, frame_range: FrameRange
    ) -> list[actions.Channel]:
        """The keys for the retargeted motion `made`, which has a pose for each of `frames`.

        `base` is the rig's present motion on those frames, or one pose for them all.
        """
        if not self._options.is_layer:
            base = _standing(base)
        options, present, moved = self._options, self._body.motion(base), made.only(self._mask)
        for bone in present.skeleton.carrying(moved.turns):
            pose.checked(present.skeleton.names[bone], present.pose[:, bone])
        weight = options.weights(frames, frame_range)
        local = blend.laid(present, moved, weight)
        base, present = (each.held(len(frames)) for each in (base, present))

        changes: list[Callable[[Motion], Poses]] = []
        if options.steady and options.mask in ("UPPER", "LOWER"):
            hips = self._hips_of_upper_body(present, made)
            changes.append(
                lambda now: blend.steadied(self._stance, now, hips, weight, frame_range.fps)
            )
        if options.mask == "FACE":
            return self._body.local_channels(base, local)
        if options.foot_lock:
            changes.append(lambda now: self._planted(now, frame_range.fps))
        if markers := ik_markers.find(present.skeleton, self._stance.roles, self._body.is_free):
            changes.append(lambda now: ik_markers.following(now, markers))
        if not changes:
            return self._body.local_channels(base, local)
        now, keyed = blend.reposed(present, present.with_local(local)), set(local)
        for change in changes:
            changed = change(now)
            now, keyed = blend.reposed(now, changed), keyed | changed.keys()
        return self._body.channels(base, {bone: now.pose[:, bone] for bone in sorted(keyed)})

    def _masked(self) -> set[int]:
        stance, rig, mask = self._stance, self._body.rig, self._options.mask
        everything = set(range(len(stance.skeleton.names)))
        if mask in ("ALL", "FACE"):
            return everything
        if mask == "SELECTED":
            if not self._options.selected:
                raise SakugaError("No bone of '{}' is selected: select some in Pose Mode", rig.name)
            return set(map(self._body.bone_for, self._options.selected))
        if not (stance.legs and pairing.spine(stance)):
            raise SakugaError(
                "'{}' has no hips, legs and spine to tell its upper body by: "
                "choose them in the Humanoid panel, or mask by selected bones",
                rig.name,
            )
        upper = set(stance.skeleton.subtree(pairing.waist(stance)))
        return upper if mask == "UPPER" else everything - upper

    def _route(self, source: ReferencePose, pairs: Pairs) -> RootMotionBones | None:
        """The bones that carry the travel, or None if the hips have no pair."""
        skeleton, way = self._stance.skeleton, self._options.travel
        is_humanoid = pairing.are_humanoids(self._stance, source)
        hips = self._stance.roles["hips"] if is_humanoid else root_motion.carrier(skeleton, pairs)
        if hips is None or hips not in pairs:
            return None
        hips = self._body.mover(hips)
        roots = [bone for bone in skeleton.ancestors(hips)[-1:] if self._body.posable[bone]]
        if way == "ROOT" and not roots:
            raise SakugaError(
                "'{}' has no root bone above '{}': add one, or let the hips travel",
                self._body.rig.name,
                skeleton.names[hips],
            )
        return RootMotionBones(hips, roots[0] if way == "ROOT" else hips if way == "HIPS" else None)

    def _hips_of_upper_body(self, present: Motion, made: MotionLayer) -> Floats:
        """The hips' matrices in whichever motion the upper body comes from."""
        hips = self._stance.roles["hips"]
        if self._options.mask == "LOWER" or hips not in made.turns:
            return present.pose[:, hips]
        whole = np.ones(len(present.pose))
        return present.with_local(blend.laid(present, made.only({hips}), whole))[hips]

    @cached_property
    def _shod_legs(self) -> tuple[int, list[Leg]]:
        hips, legs = lock.legs_of(self._body)
        return hips, shoes.put_on(self._scene, self._body, legs)

    def _planted(self, motion: Motion, fps: float) -> Poses:
        hips, legs = self._shod_legs
        gait, feet = Gait(motion, legs, fps), FootLockSettings.of(self._body.rig)
        return footskate.plant(
            gait, contact_detection.detect(gait, feet.speed, feet.height), hips, feet.blend
        ).pose
