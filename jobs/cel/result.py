"""A copy with its tones cut in, as a baked result of the frame that it shows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from ...bridge.animation.temp_scene import TempScene
from ...properties.cel import CelRecord
from ...solvers.progress import Task
from ..core import selection
from ..core.runner import Job, Report
from ..results.bake_args import BakeArgs
from ..results.base import BakedResult
from ..results.input_key import InputKey
from . import bake, material_slots, style_nodes


class ToneMeshResult(BakedResult):
    label, group = "Tones", "cel"

    def exists(self) -> bool:
        own = self.record
        return bool(own.order and selection.name_of(own.source) and self._style())

    def input_key(self, thorough: bool) -> Task[InputKey]:
        yield from ()
        with self._posed(with_shadows=thorough) as posed:
            return bake.input_key(posed[self.record.source], thorough)

    def is_hand_edited(self) -> bool:
        return bake.is_edited(self.owner)

    def run(self, args: BakeArgs) -> Job:
        yield from ()
        with material_slots.removing_unused(), self._posed(with_shadows=True) as posed:
            bake.replace_copies(self.scene, posed, self._frame())
        return Report("")

    def _style(self) -> Any:
        return style_nodes.of(CelRecord.stored(self.record.source)) or style_nodes.of(self.record)

    def _frame(self) -> int:
        return self.args.arguments["frame"]

    @contextmanager
    def _posed(self, with_shadows: bool) -> Iterator[dict[Any, bake.PosedPart]]:
        with TempScene(self.scene) as temp_scene:
            chosen = {self.record.source: self._style()}
            yield bake.models(bpy.context, temp_scene, chosen, self._frame(), with_shadows)
