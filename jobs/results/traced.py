"""Results whose inputs are hashed from the file's data, without playing any frame."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

from bpy.types import Action, Object

from ...bridge.data import buffers
from ...messages import Message
from ...properties import ActionSettings
from ...solvers.progress import Task
from ..core.runner import Job
from . import action_stack
from .action_result import Seen
from .animation_hash import Covering
from .bake_args import BakeArgs
from .base import UNKEYED, BakedResult
from .input_hash import PAINTED, STRIPS, InputHasher
from .input_key import InputKey

IN_THE_NLA = Message("Out of date, and cannot be made again: it was pushed down to the NLA")

Parts = Mapping[str, InputHasher]
"""Gives the hasher for each named part of the key, and creates it on first use."""


class TracedResult(BakedResult):
    """Base class for results whose inputs can be hashed without evaluating the animation."""

    @abstractmethod
    def bake(self, args: BakeArgs) -> Job:
        """Compute and write the result. `run` then stores the arguments and the key."""

    @abstractmethod
    def read_inputs(self, parts: Parts) -> None:
        """Give each input to a hasher in `parts`.

        An input that may be deleted needs its own part.
        """

    @abstractmethod
    def covering(self) -> Covering:
        """For each object that the bake keys, its stack from the top down to this result."""

    def baked_together(self) -> list["TracedResult"]:
        """This result, and any others that its bake replaces."""
        return [self]

    def made(self) -> list["TracedResult"]:
        """The results that `bake` has just written."""
        return self.baked_together()

    def run(self, args: BakeArgs) -> Job:
        report = yield from self.bake(args)
        seen: Seen = {}
        for result in self.made():
            args.write(result.record)
            result.store_key(seen)
        return report

    def rebake(self) -> Job:
        """Bake again in its place in the stack, beneath any results that were built on it."""
        with self._uncovered():
            report = yield from self.run(self.args)
        for result in self.baked_together():
            if any(len(stack) > 1 for stack in result.covering().values()):
                result.store_key()  # The actions on top may key other values.
        return report

    def input_key(self, thorough: bool) -> Task[InputKey]:
        yield from ()
        key = self.hash_inputs(thorough)
        if self.is_in_the_nla():  # The object has gone on to other strips and poses.
            return InputKey(each for each in key.items() if not each[0].endswith((UNKEYED, STRIPS)))
        return key

    def hash_inputs(self, thorough: bool, seen: Seen | None = None) -> InputKey:
        covering, key = self.covering(), InputKey()
        parts: Parts = defaultdict(lambda: InputHasher(covering, seen))
        self.read_inputs(parts)
        for name, hasher in parts.items():
            key |= {name + ending: part for ending, part in hasher.finish(thorough).items()}
        return key

    def store_key(self, seen: Seen | None = None) -> None:
        """Store the present input key. Keyframes in `seen` are not read again, which saves time."""
        self.record.inputs = self.hash_inputs(True, seen).text

    def is_hand_edited(self) -> bool:
        return any(map(action_stack.is_edited, self.covering().values()))

    def is_in_the_nla(self) -> bool:
        return any(
            stack and stack[0] not in action_stack.of(obj) for obj, stack in self.covering().items()
        )

    def missing_input(self) -> Message | None:
        return IN_THE_NLA if self.is_in_the_nla() else None

    @contextmanager
    def _uncovered(self) -> Iterator[None]:
        with ExitStack() as contexts:
            for obj, stack in (
                each for one in self.baked_together() for each in one.covering().items()
            ):
                if stack:
                    contexts.enter_context(action_stack.uncovered(obj, stack[-1]))
            yield


class KeyedObjectsResult(TracedResult):
    """A simulation that gives several objects an action each."""

    @abstractmethod
    def actions(self) -> Mapping[Object, Action | None]:
        """The objects that a bake would key, and their present results."""

    def covering(self) -> Covering:
        return {obj: action_stack.down_to(obj, action) for obj, action in self.actions().items()}

    @property
    def revision(self) -> str:
        return super().revision + self._actions_hash()

    def store_key(self, seen: Seen | None = None) -> None:
        key = super().hash_inputs(True, seen)
        for action in filter(None, self.actions().values()):
            ActionSettings.stored(action).inputs = action_mark(key)
        self.record.inputs = InputKey(key, actions=self._actions_hash()).text

    def hash_inputs(self, thorough: bool, seen: Seen | None = None) -> InputKey:
        return InputKey(super().hash_inputs(thorough, seen), actions=self._actions_hash())

    def _actions_hash(self) -> str:
        """A hash of the actions' marks.

        Another scene's bake can replace them, but not this record.
        """
        actions = filter(None, self.actions().values())
        return buffers.fingerprint(sorted(ActionSettings.stored(each).inputs for each in actions))


def action_mark(key: InputKey) -> str:
    """A hash of the key that is stored with each action, to tell which inputs it was baked from."""
    parts = (part for name, part in key.items() if name != "actions" and not name.endswith(PAINTED))
    return InputKey(bake=buffers.fingerprint(parts)).text
