"""A mesh's cloth, as a result that follows the scene."""

from dataclasses import replace

from ...bridge import buffers, drapes, meshes
from ...solvers.cloth.drape import Inputs
from ...solvers.progress import Progress, Task
from .. import shots
from ..runner import Job
from ..upkeep.followers import OUT_OF_DATE, Simulation
from . import bake, garment


class Cloth(Simulation):
    label, group = "Cloth", "cloth"

    def exists(self) -> bool:
        own = self.receipt
        return self.owner.type == "MESH" and own.enabled and bool(own.auto_update or own.tree)

    def lag(self) -> Task[str]:
        if remodelled := self._remodelled():
            return remodelled
        inputs, _ = yield from garment.read(self.scene, self.owner, self.shot)
        return "" if self._is_made_from(inputs) else OUT_OF_DATE

    def redo(self) -> Job:
        return bake.bake(self.scene, self.owner, self.shot)

    def follow(self, hurried: bool) -> Task[str]:
        own = self.receipt
        if own.auto_update or not own.inputs:
            yield from self._update(preview=not hurried)
            return ""
        return self._remodelled() or own.problem if hurried else (yield from self.lag())

    def _update(self, preview: bool) -> Task[None]:
        """With a preview at the playhead first, if the shot is long."""
        scene, obj, shot = self.scene, self.owner, self.shot
        inputs, animated = yield from garment.read(scene, obj, shot)
        if self._is_made_from(inputs):
            return
        if preview and (window := shots.round_the_playhead(scene, shot)):
            near, shown = yield from garment.read(scene, obj, window)
            near = replace(near, timing=replace(near.timing, pre_roll=0, loop=False))
            yield from bake.simulate(obj, near, shown, window, preview=True)
            yield Progress("Previewing", 1, 1, has_preview=True)
        yield from bake.simulate(obj, inputs, animated, shot)
        shots.order(scene, shot).write(self.receipt)

    def _remodelled(self) -> str:
        is_same = self.receipt.mesh == meshes.fingerprint(self.owner.data)
        return "" if is_same else f"{OUT_OF_DATE}: the mesh was edited"

    def _is_made_from(self, inputs: Inputs) -> bool:
        own, shot = self.receipt, self.shot
        is_whole = drapes.baked_shot(self.owner, own.tree, shot.fps) == shot
        return is_whole and own.inputs == buffers.fingerprint(inputs.digests(shot))
