"""A copy with its tones cut in, as a baked result of the frame that it shows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from ... import properties
from ...bridge import looks
from ...bridge.stage import Stage
from ...solvers.progress import Task
from .. import selection
from ..results.bake_args import BakeArgs
from ..results.base import BakedResult
from ..results.input_key import InputKey
from ..runner import Job, Report
from . import bake, wardrobe


class ToneMeshResult(BakedResult):
    label, group = "Tones", "cel"

    def exists(self) -> bool:
        own = self.record
        return bool(own.order and selection.name_of(own.source) and self._look())

    def input_key(self, thorough: bool) -> Task[InputKey]:
        yield from ()
        with self._model() as model:
            return bake.input_key(model, self._look())

    def is_hand_edited(self) -> bool:
        return bake.is_edited(self.owner)

    def run(self, args: BakeArgs) -> Job:
        yield from ()
        part, look, frame = self.record.source, self._look(), self._frame()
        with wardrobe.tidying(), self._model() as model:
            bake.replace_copies(self.scene, {part: (model, look)}, frame)
        return Report("")

    def _look(self) -> Any:
        return looks.of(properties.stored(self.record.source).cel) or looks.of(self.record)

    def _frame(self) -> int:
        return self.args.arguments["frame"]

    @contextmanager
    def _model(self) -> Iterator[Any]:
        with Stage(self.scene) as stage:
            chosen = {self.record.source: self._look()}
            yield bake.models(bpy.context, stage, chosen, self._frame())[0]
