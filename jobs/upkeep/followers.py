"""A result, as something that follows the scene or falls behind it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

from bpy.types import ID, Action, Object, Scene

from ... import properties
from ...bridge import objects
from ...solvers.progress import Task
from ...solvers.timing import Shot
from .. import shots
from ..runner import Job
from . import prints, stacks
from .orders import Order

OUT_OF_DATE = "Out of date"
EDITED = "Out of date, but kept: it was edited by hand"


class Change(NamedTuple):
    """What the user has just touched."""

    blocks: set[ID]
    """Without the scene, which a mere selection touches."""
    timing: bool
    framing: bool


@dataclass(frozen=True)
class Follower(ABC):
    scene: Scene
    owner: Any

    label: ClassVar[str]
    group: ClassVar[str]
    """The owner's settings that hold its receipt."""

    @classmethod
    def among(cls, scene: Scene, objs: Sequence[Object]) -> Iterable[Self]:
        return filter(cls.exists, (cls(scene, obj) for obj in objs))

    @property
    def key(self) -> tuple[int, str]:
        """What it is known by, since undo makes references to its owner stale."""
        return self.owner.session_uid, self.label

    @property
    def receipt(self) -> Any:
        return getattr(properties.stored(self.owner), self.group)

    @property
    def shot(self) -> Shot:
        """The frames that it should cover now."""
        return Order.read(self.receipt).shot(shots.whole(self.scene))

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def lag(self) -> Task[str]:
        """How it is out of date, or nothing."""

    @abstractmethod
    def redo(self) -> Job: ...

    def is_edited(self) -> bool:
        return False

    def heeds(self, change: Change) -> bool:
        """Whether the change is worth a look."""
        return bool(change.timing or change.blocks)

    def follow(self, hurried: bool) -> Task[str]:
        """What it does by itself after a change. Returns its problem. A hurry has no previews."""
        return self.problem()

    def problem(self) -> Task[str]:
        return self.told((yield from self.lag()))

    def told(self, lag: str) -> str:
        return EDITED if lag and self.is_edited() else lag


class Ensemble(Follower):
    """A bake that keys several objects at once, whose inputs are traced without playing a frame."""

    @abstractmethod
    def inputs(self) -> str: ...

    @abstractmethod
    def keyed(self) -> Mapping[Object, Action | None]:
        """The objects that baking again would key, and their present results."""

    def lag(self) -> Task[str]:
        yield from ()
        return OUT_OF_DATE * prints.differ(self.receipt.inputs, self.inputs(), self.is_edited)

    def is_edited(self) -> bool:
        return any(stacks.is_edited(*each) for each in self.keyed().items())

    def in_place(self, bake: Job) -> Job:
        """The bake, beneath whatever has been built on its results."""
        with ExitStack() as stack:
            for obj, action in self.keyed().items():
                stack.enter_context(stacks.uncovered(obj, action))
            return (yield from bake)


class Simulation(Follower):
    """Hair or cloth, which is slow to look at, and so heeds only what it can feel."""

    def heeds(self, change: Change) -> bool:
        own = {self.owner, self.owner.data, objects.rig_of(self.owner)}
        return change.timing or any(each in own or _is_felt_by_all(each) for each in change.blocks)

    @property
    def shot(self) -> Shot:
        return shots.whole(self.scene) if self.receipt.auto_update else super().shot


def is_felt(obj: Object) -> bool:
    """Whether it blows or collides, and so is part of every simulation."""
    settings, blows = properties.stored(obj), obj.field and obj.field.type == "WIND"
    return bool(blows or settings.colliders or settings.is_collider)


def _is_felt_by_all(block: Any) -> bool:
    return is_felt(block) if isinstance(block, Object) else isinstance(block, Action)
