"""A copy with its tones cut in, as a result that follows the scene on the frame that it shows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from ... import properties
from ...bridge import looks
from ...bridge.stage import Stage
from ...solvers.progress import Task
from .. import selection
from ..runner import Job, Report
from ..upkeep.followers import OUT_OF_DATE, Follower
from ..upkeep.orders import Order
from . import bake, wardrobe


class Cut(Follower):
    label, group = "Tones", "cel"

    def exists(self) -> bool:
        own = self.receipt
        return bool(own.order and selection.name_of(own.source) and self._look())

    def lag(self) -> Task[str]:
        yield from ()
        with self._model() as model:
            return OUT_OF_DATE * (self.receipt.inputs != bake.inputs(model, self._look()))

    def is_edited(self) -> bool:
        return bake.is_edited(self.owner)

    def redo(self) -> Job:
        yield from ()
        part, look, frame = self.receipt.source, self._look(), self._frame()
        with wardrobe.tidying(), self._model() as model:
            bake.replace_copies(self.scene, {part: (model, look)}, frame)
        return Report("")

    def _look(self) -> Any:
        return looks.of(properties.stored(self.receipt.source).cel) or looks.of(self.receipt)

    def _frame(self) -> int:
        return Order.read(self.receipt).arguments["frame"]

    @contextmanager
    def _model(self) -> Iterator[Any]:
        with Stage(self.scene) as stage:
            chosen = {self.receipt.source: self._look()}
            yield bake.models(bpy.context, stage, chosen, self._frame())[0]
