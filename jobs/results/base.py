"""Base class for baked results: detects changed inputs, and bakes again."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any, ClassVar, NamedTuple, Self

from bpy.types import Object, Scene

from ... import properties
from ...messages import Message
from ...solvers.frames import FrameRange
from ...solvers.progress import Progress, Task
from ..core import frame_ranges
from ..core.runner import Job
from .bake_args import BakeArgs
from .input_key import InputKey

OUT_OF_DATE = Message("Out of date")
EDITED = Message("Out of date, but kept: it was edited by hand")
UNKEYED = ".unkeyed"
"""The suffix of the parts of an input key that hash values which are not animated."""


class Change(NamedTuple):
    """What the user has edited since the results were last checked."""

    uids: set[int]
    """The `session_uid` of each data-block."""
    objects: list[Object]
    has_action: bool
    affects_all: bool
    """The active scene, its timing or its list of objects has changed."""
    affects_framing: bool
    """The camera or the render size has changed."""


@dataclass(frozen=True)
class BakedResult(ABC):
    """One result in a scene. It holds no state: all is read from its `owner`'s settings.

    A feature subclasses `TracedResult` or `SampledResult`, and lists the class in `features.py`.
    """

    scene: Scene
    owner: Any

    label: ClassVar[str]
    group: ClassVar[str]
    """The attribute of `owner.sakuga` that holds the record."""
    is_owned_by_scene: ClassVar[bool] = False

    @classmethod
    def find(cls, scene: Scene, objects: Sequence[Object]) -> Iterable[Self]:
        """The results of this kind that the objects own, or that the scene does."""
        if cls.is_owned_by_scene:
            return filter(cls.exists, [cls(scene, scene)] if scene.is_editable else [])
        return filter(cls.exists, (cls(scene, obj) for obj in objects))

    @classmethod
    def find_all(cls, scene: Scene, objects: Sequence[Object]) -> Iterable[Self]:
        """Like `find`, but with those that are too many to check after every edit."""
        return cls.find(scene, objects)

    @property
    def stack_order(self) -> float:
        """Its level in a rig's stack of actions. Stacks are baked first, from the bottom up."""
        return inf

    @property
    def identity(self) -> tuple[Any, ...]:
        """A hashable value that stays the same through undo, which invalidates `owner`."""
        return self.owner.session_uid, type(self)

    @property
    def record(self) -> Any:
        """Where its arguments, its input key and its problem are stored."""
        return getattr(properties.root(self.owner), self.group)

    @property
    def args(self) -> BakeArgs:
        return BakeArgs.read(self.record)

    @property
    def frame_range(self) -> FrameRange:
        """The frames that it should cover now."""
        return self.args.frame_range(frame_ranges.whole(self.scene))

    @property
    def has_auto_update(self) -> bool:
        return False

    @property
    def is_preview(self) -> bool:
        """Whether it covers only the frames round the playhead, until its exact bake is done."""
        return False

    @property
    def revision(self) -> str:
        """Changes when a bake replaces the result with another."""
        return str(self.record.inputs)

    @abstractmethod
    def exists(self) -> bool:
        """Whether the owner has a baked result of this kind."""

    @abstractmethod
    def input_key(self, thorough: bool) -> Task[InputKey]:
        """The hashes of its inputs as they are now. Only `thorough` includes those slow to read."""

    @abstractmethod
    def run(self, args: BakeArgs) -> Job:
        """Bake, and store the arguments and the input key with the result."""

    def rebake(self) -> Job:
        """Run again with the stored arguments."""
        return self.run(self.args)

    def is_hand_edited(self) -> bool:
        return False

    def missing_input(self) -> Message | None:
        """Why it could not be baked again, or None."""
        return None

    def is_affected_by(self, change: Change) -> bool:
        """Whether the change may have made it out of date. This spares needless checks."""
        return bool(change.affects_all or change.uids)

    def can_wait(self, change: Change) -> bool:
        """Whether its check after the change can wait for the next render or save."""
        return False

    def stale_reason(self, thorough: bool = False) -> Task[Message | None]:
        """None if up to date, `OUT_OF_DATE` if it can be baked again, or why it is kept."""
        yield Progress(Message("Checking results"), 0, 1)
        key = yield from self.input_key(thorough)
        if not (changed := key.changed_parts(InputKey.read(self.record))):
            return None
        if self.is_hand_edited():  # Keys that were added by hand hide the unkeyed values.
            return None if all(name.endswith(UNKEYED) for name in changed) else EDITED
        return self.missing_input() or OUT_OF_DATE

    def refresh(self, skip_preview: bool) -> Task[Message | None]:
        """Called after a relevant edit. Bakes again if Auto Update is on, and otherwise only
        checks.

        Returns the warning to show, or None. `skip_preview` is set before a save or a render.
        """
        reason = yield from self.stale_reason()
        if reason == OUT_OF_DATE and self.has_auto_update:
            yield from self.rebake()
            return None
        return reason

    def store(self, args: BakeArgs, key: InputKey) -> None:
        """Record what the result was baked with, which makes it up to date."""
        args.write(self.record)
        self.record.inputs = key.text
