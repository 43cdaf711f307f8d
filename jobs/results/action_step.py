"""One action in a rig's stack of baked actions, such as a retargeted clip or a foot lock."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import bpy
from bpy.types import Action, Key, Object, Scene

from ...bridge.animation.shape_values import ShapeAnimation
from ...properties import ActionSettings
from ..core import frame_ranges
from . import action_stack, shape_slots
from .animation_hash import Covering
from .bake_args import BakeArgs
from .input_hash import InputHasher
from .traced import Parts, TracedResult


@dataclass(frozen=True)
class ActionStep(TracedResult):
    """Base class for results in a rig's stack.

    Found by `level`, since a bake replaces the action.
    """

    level: int = -1
    """How many results are beneath it; -1 for one that is yet to be baked."""
    top: Action | None = None
    """The top action of its stack, or None for the action that the rig plays."""

    label = "Motion"
    job: ClassVar[str]
    """The start of the `job` in its action's record, up to any colon."""

    @classmethod
    def find(cls, scene: Scene, objects: Sequence[Object]) -> Iterator[Self]:
        for rig in (obj for obj in objects if obj.type == "ARMATURE"):
            for top in (None, *action_stack.in_strips(rig)):
                levels = range(len(action_stack.of(rig, top)))
                yield from filter(cls.exists, (cls(scene, rig, level, top) for level in levels))

    @classmethod
    def is_kind_of(cls, record: Any) -> bool:
        """Whether an action's record belongs to a result of this class."""
        return bool(record.job.partition(":")[0] == cls.job and record.order)

    @classmethod
    def rename_bones(cls, record: Any, names: Mapping[str, str]) -> None:
        """Put the new name for each old one in the record's job and arguments."""

    def exists(self) -> bool:
        return self.is_kind_of(self.record)

    @property
    def stack_order(self) -> float:
        return self.level

    @property
    def identity(self) -> tuple[Any, ...]:
        return *super().identity, self.level, self.top and self.top.session_uid

    @property
    def action(self) -> Action:
        return self.covering()[self.owner][-1]

    @property
    def record(self) -> Any:
        return ActionSettings.stored(self.action)

    @property
    def args(self) -> BakeArgs:
        """The stored arguments. For a library override, linked inputs are replaced by their
        overrides.
        """
        args = super().args
        references = {role: _overridden(each, self.owner) for role, each in args.references.items()}
        return replace(args, references=references)

    @property
    def is_new(self) -> bool:
        """Whether an operator is about to bake it. Otherwise a bake must replace its action."""
        return self.level < 0

    @property
    def keyed_bones(self) -> frozenset[int]:
        """The indices of the pose bones that the bake has keyed."""
        return frozenset(held.bone for held in self.record.held if held.bone >= 0)

    def covering(self) -> Covering:
        """The rig's stack, from its top down to this step's action."""
        stack = action_stack.of(self.owner, self.top)
        return {self.owner: stack[: len(stack) - self.level]}

    def made(self) -> list[TracedResult]:
        return [self.on_top_of(None)]

    def on_top_of(self, top: Action | None) -> Self:
        """This kind of step at the top of a stack: `top`, or the action that the rig plays."""
        return replace(self, level=len(action_stack.of(self.owner, top)) - 1, top=top)

    def shape_inputs(self) -> dict[Key, ShapeAnimation]:
        """What animates the shape keys of each of the rig's meshes beneath this step."""
        return shape_slots.beneath(self.owner, self.record.source, self.action)

    def rig_part(self, parts: Parts) -> InputHasher:
        """Add the inputs that all steps share to the key's "rig" hasher, and return it."""
        hasher = parts["rig"]
        hasher.note(frame_ranges.fps(self.scene))
        hasher.action(self.record.source, self.record.slot)
        for animation in self.shape_inputs().values() if self.record.shape_slots else ():
            hasher.action(animation.action, animation.slot)
        hasher.bones(self.owner)
        hasher.roles(self.owner)
        return hasher


def _overridden(block: Any, rig: Object) -> Any:
    """The block's override in the rig's hierarchy, or else the block itself."""
    if not (isinstance(block, Object) and block.library and rig.override_library):
        return block
    wanted = block, rig.override_library.hierarchy_root
    for obj in bpy.data.objects:
        if (own := obj.override_library) and (own.reference, own.hierarchy_root) == wanted:
            return obj
    return block
