"""A line set, as a result that follows the scene: live lines by themselves."""

import bpy

from ...bridge import objects
from ...solvers.progress import Task
from ...solvers.timing import Shot
from .. import shots
from ..runner import Job
from ..upkeep.followers import OUT_OF_DATE, Change, Follower
from ..upkeep.orders import Order
from . import generate, hull, live, results, sets


class Lines(Follower):
    label, group = "Lines", "lines"

    def exists(self) -> bool:
        return self.owner.type == "MESH" and bool(self.receipt.sources)

    def heeds(self, change: Change) -> bool:
        return change.framing or super().heeds(change)

    def lag(self, every_page: bool = True) -> Task[str]:
        line_set, own = sets.of(self.scene, self.owner), self.receipt
        if own.method == "GENERATED":
            view_layer, holder, shot = bpy.context.view_layer, self.owner, self._pages()
            current = yield from generate.is_current(view_layer, line_set, holder, shot, every_page)
        else:
            current = own.inputs == (live if own.method == "LIVE" else hull).inputs(line_set)
        return "" if current else OUT_OF_DATE

    def is_edited(self) -> bool:
        return self.receipt.method != "LIVE" and any(
            map(results.is_edited, results.drawings_of(self.scene, self.owner))
        )

    def redo(self) -> Job:
        line_set, own = sets.of(self.scene, self.owner), self.receipt
        sets.check_drawable(line_set)
        if own.method == "GENERATED":
            view_layer, shot = bpy.context.view_layer, self._pages()
            return (yield from generate.generate(view_layer, [line_set], shot, own.frames[0]))
        return (live if own.method == "LIVE" else hull).add([line_set])

    def follow(self, hurried: bool) -> Task[str]:
        lag = yield from self.lag(every_page=False)
        if lag and self.receipt.method == "LIVE":
            objects.check_local(self.owner)
            live.build(sets.of(self.scene, self.owner))
            return ""
        return self.told(lag)

    def _pages(self) -> Shot | None:
        """Nothing for a still."""
        if not self.receipt.tree:
            return None
        return Order.read(self.receipt).shot(shots.rendered(self.scene))
