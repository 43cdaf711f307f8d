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
"""Ends the name of a key's part that holds values which no key sets."""


class Change(NamedTuple):
    """What the user has touched since the results were last looked at."""

    uids: set[int]
    """The `session_uid` of each data-block."""
    objects: list[Object]
    has_action: bool
    affects_all: bool
    """The scene, its timing or its list of objects is another."""
    affects_framing: bool


@dataclass(frozen=True)
class BakedResult(ABC):
    scene: Scene
    owner: Any

    label: ClassVar[str]
    group: ClassVar[str]
    """The owner's settings that hold the record."""

    @classmethod
    def find(cls, scene: Scene, objects: Sequence[Object]) -> Iterable[Self]:
        """The results of this kind that the objects own."""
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
        """Stays the same through undo, which makes references to the owner invalid."""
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
    def revision(self) -> str:
        """Changes when a bake replaces the result with another."""
        return str(self.record.inputs)

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def input_key(self, thorough: bool) -> Task[InputKey]:
        """Of the inputs as they are now. Parts that are slow to read need `thorough`."""

    @abstractmethod
    def run(self, args: BakeArgs) -> Job:
        """Bake, and store the arguments and the input key with the result."""

    def rebake(self) -> Job:
        """Run again with the stored arguments."""
        return self.run(self.args)

    def is_hand_edited(self) -> bool:
        return False

    def missing_input(self) -> Message | None:
        """Why it could not be baked again, or nothing."""
        return None

    def is_affected_by(self, change: Change) -> bool:
        """Whether the change is worth a check."""
        return bool(change.affects_all or change.uids)

    def stale_reason(self, thorough: bool = False) -> Task[Message | None]:
        """Nothing if it is up to date, and `OUT_OF_DATE` if it may be baked again."""
        yield Progress(Message("Checking results"), 0, 1)
        key = yield from self.input_key(thorough)
        if not (changed := key.changed_parts(InputKey.read(self.record))):
            return None
        if self.is_hand_edited():  # Keys that were added by hand hide the unkeyed values.
            return None if all(name.endswith(UNKEYED) for name in changed) else EDITED
        return self.missing_input() or OUT_OF_DATE

    def refresh(self, skip_preview: bool) -> Task[Message | None]:
        """After an edit: check, and with Auto Update bake again. Returns the warning to show."""
        reason = yield from self.stale_reason()
        if reason == OUT_OF_DATE and self.has_auto_update:
            yield from self.rebake()
            return None
        return reason

    def store(self, args: BakeArgs, key: InputKey) -> None:
        args.write(self.record)
        self.record.inputs = key.text
