"""Results whose inputs are hashed as the simulation gets them: sampled on every frame."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import astuple, replace
from typing import Any

import numpy as np
from bpy.types import Object
from numpy.typing import NDArray

from ...bridge.data import buffers, objects
from ...messages import Message
from ...properties import ObjectSettings
from ...solvers.frames import FrameRange
from ...solvers.particles.world import World
from ...solvers.progress import Progress, Task
from ..core import frame_ranges
from ..core.runner import Job
from ..world.ground import is_scenery
from .bake_args import BakeArgs
from .base import EDITED, BakedResult, Change
from .input_key import InputKey

_SIGNATURE_SIZE = 3
_SIGNATURE_UNIT = 50
"""In millionths. Two builds of Blender evaluate a character's pose up to about one apart."""


class SampledResult(BakedResult):
    """Base class for sway and cloth. Auto Update previews a long range at the playhead first."""

    @property
    def preview_seconds(self) -> tuple[float, float]:
        """How far a preview extends before and after the playhead."""
        return 1.0, 0.25

    @abstractmethod
    def read(self, frame_range: FrameRange) -> Task[Any]:
        """Sample the solver's inputs on those frames.

        They are a dataclass with a `timing` field.
        """

    def read_for_preview(self, frame_range: FrameRange) -> Task[Any]:
        """Like `read`, but may leave out what is slow to read, if `key_of` does not hash that."""
        return self.read(frame_range)

    @abstractmethod
    def key_of(self, inputs: Any, frame_range: FrameRange) -> InputKey:
        """The inputs' key, without the range, so that a preview's is a subset of the whole."""

    @abstractmethod
    def simulate(self, inputs: Any, frame_range: FrameRange, is_preview: bool) -> Job:
        """Solve, and write the result."""

    @abstractmethod
    def is_complete(self, inputs: Any, frame_range: FrameRange) -> bool:
        """Whether everything that a bake of the range writes is still in the file."""

    @property
    def has_auto_update(self) -> bool:
        """Whether Auto Update is on, or a preview is still waiting for its exact bake."""
        return bool(self.record.auto_update or self.is_preview)

    @property
    def is_preview(self) -> bool:
        return "preview" in InputKey.read(self.record)

    def is_affected_by(self, change: Change) -> bool:
        """Whether the change is worth a check.

        Sampling is slow, so only edits to the owner, actions, colliders, scenery and wind count.
        """
        own = filter(None, (self.owner, self.owner.data, objects.rig_of(self.owner)))
        return (
            change.affects_all
            or change.has_action
            or any(each.session_uid in change.uids for each in own)
            or any(affects_simulations(obj) or is_scenery(obj) for obj in change.objects)
        )

    def input_key(self, thorough: bool) -> Task[InputKey]:
        return self.whole_key((yield from self.read(self.frame_range)), self.frame_range)

    def whole_key(self, inputs: Any, frame_range: FrameRange) -> InputKey:
        """`key_of`, with hashes of the range, of whether the bake is complete, and of the ground.

        Which ground is found depends on the whole range.
        """
        ground = (each for each in inputs.world.obstacles if each.is_ground)
        return InputKey(
            self.key_of(inputs, frame_range),
            range=self._range_hash(inputs, frame_range),
            ground=rounded_hash(array for each in ground for array in (each.shapes, each.matrices)),
        )

    def _range_hash(self, inputs: Any, frame_range: FrameRange) -> str:
        return buffers.fingerprint([frame_range, self.is_complete(inputs, frame_range)])

    def run(self, args: BakeArgs) -> Job:
        objects.check_editable(self.owner)
        inputs = yield from self.read(args.frame_range(frame_ranges.whole(self.scene)))
        return (yield from self.run_on(inputs, args))

    def run_on(self, inputs: Any, args: BakeArgs, key: InputKey | None = None) -> Job:
        """Like `run`, with inputs that have been sampled already, and perhaps their `whole_key`."""
        frame_range = args.frame_range(frame_ranges.whole(self.scene))
        report = yield from self.simulate(inputs, frame_range, is_preview=False)
        key = key or self.whole_key(inputs, frame_range)
        self.store(args, InputKey(key, range=self._range_hash(inputs, frame_range)))
        return report

    def refresh(self, skip_preview: bool) -> Task[Message | None]:
        """Check the inputs and, with Auto Update, preview and bake again. Returns the warning to
        show.

        The frames that are sampled for the check serve the bake too.
        """
        if not self.has_auto_update:
            return (yield from self.stale_reason())
        is_edited = self.is_hand_edited()
        yield Progress(Message("Checking results"), 0, 1)
        window = frame_ranges.preview_range(self.scene, self.frame_range, *self.preview_seconds)
        if window and not (skip_preview or is_edited):
            yield from self._preview(window)
        inputs = yield from self.read(self.frame_range)
        yield Progress(Message("Checking results"), 0, 1)
        if self._differs(key := self.whole_key(inputs, self.frame_range)):
            if is_edited:
                return EDITED
            yield from self.run_on(inputs, self.args, key)
        return None

    def _preview(self, window: FrameRange) -> Task[None]:
        inputs = yield from self.read_for_preview(window)
        if self._differs(key := self.key_of(inputs, window)):
            quick = replace(inputs, timing=replace(inputs.timing, pre_roll=0, loop=False))
            yield from self.simulate(quick, window, is_preview=True)
            self.store(self.args, InputKey(key, preview=""))
            yield Progress(Message("Previewing"), 1, 1, has_preview=True)

    def _differs(self, key: InputKey) -> bool:
        return bool(key.changed_parts(InputKey.read(self.record)))


def frames_key(
    world: World, frame_range: FrameRange, constant: Sequence[Any], by_frame: Sequence[NDArray[Any]]
) -> InputKey:
    """A key with a part for the `constant` inputs, and one for each frame, named by its number."""
    obstacles = [each for each in world.obstacles if not each.is_ground]
    meshes = [each.triangles for each in obstacles]
    key = InputKey(
        constant=rounded_hash([*constant, *astuple(world.colliders), world.gusts, *meshes])
    )
    columns: list[Any] = []
    signatures = np.zeros((len(frame_range), _SIGNATURE_SIZE))
    for seed, values in enumerate([*by_frame, world.carriers, world.wind]):
        rounded = _rounded(values)
        columns.append(rounded if values.ndim > 1 else values)
        signatures += _signatures(rounded, seed)
    for obstacle in obstacles:
        matrices, shapes = _rounded(obstacle.matrices), _rounded(obstacle.shapes)
        hashes = [buffers.fingerprint([each]) for each in shapes]
        columns += matrices, np.resize(hashes, len(matrices)).tolist()
        signatures += _signatures(matrices, len(columns)) + _signatures(shapes, len(columns) + 1)
    rows = zip(frame_range.frames, signatures.round(2).tolist(), *columns, strict=True)
    for frame, signature, *row in rows:
        key.add_evaluated(str(frame), buffers.fingerprint(row)[:10], signature)
    return key


def _signatures(millionths: NDArray[Any], seed: int) -> NDArray[Any]:
    """Random projections of each frame's values, in units of `_SIGNATURE_UNIT` for each value."""
    values = millionths.reshape(len(millionths), -1)
    count = values.shape[1]
    # Unlike a Generator, a RandomState gives the same numbers in every version of numpy.
    weights = np.random.RandomState(seed).standard_normal((count, _SIGNATURE_SIZE))
    return np.asarray(values @ weights / (_SIGNATURE_UNIT * np.sqrt(max(count, 1))))


def rounded_hash(values: Iterable[Any]) -> str:
    """A hash of arrays rounded to millionths, since processors compute the last bit differently."""
    return buffers.fingerprint(
        _rounded(each) if isinstance(each, np.ndarray) else each for each in values
    )


def _rounded(values: NDArray[Any]) -> NDArray[Any]:
    """Values are offset by 1 / pi before flooring, so that no round number lies on a boundary."""
    millionths = np.multiply(values, 1e6, dtype=float, order="C")
    millionths += 1 / np.pi
    return np.floor(millionths, out=millionths)


def affects_simulations(obj: Object) -> bool:
    """Whether the object is a wind field or has colliders."""
    settings, blows = ObjectSettings.stored(obj), obj.field and obj.field.type == "WIND"
    return bool(blows or settings.colliders or settings.is_collider)
