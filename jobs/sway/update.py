"""A rig's sway, as a result that follows the scene."""

from dataclasses import replace

from ...bridge import layer
from ...solvers.progress import Progress, Task
from ...solvers.sway import swing
from .. import shots, takeover
from ..runner import Job
from ..upkeep.followers import OUT_OF_DATE, Simulation
from . import bake


class Sway(Simulation):
    label, group = "Sway", "sway"

    def exists(self) -> bool:
        return self.owner.type == "ARMATURE" and bool(
            self.receipt.auto_update or self.receipt.layer
        )

    def lag(self) -> Task[str]:
        inputs = yield from bake.read(self.scene, self.owner, self.shot)
        return "" if self._is_made_from(inputs) else OUT_OF_DATE

    def is_edited(self) -> bool:
        baked = layer.of(self.owner)
        return bool(baked and layer.is_edited(baked))

    def redo(self) -> Job:
        return bake.bake(self.scene, self.owner, self.shot)

    def follow(self, hurried: bool) -> Task[str]:
        own = self.receipt
        # A rig that turned Auto Update off during a preview is seen to the end.
        if own.auto_update or layer.is_preview(own.layer):
            return (yield from self._update(preview=not hurried))
        return own.problem if hurried else (yield from self.problem())

    def _update(self, preview: bool) -> Task[str]:
        """With a preview at the playhead first, if the shot is long."""
        scene, rig, shot = self.scene, self.owner, self.shot
        if self.is_edited():
            return "The bake was edited by hand, and is kept"
        if preview and (window := shots.round_the_playhead(scene, shot)):
            inputs = yield from bake.read(scene, rig, window)
            if not layer.digests(rig).issuperset(swing.digests(inputs, window)):
                quick = replace(inputs, timing=replace(inputs.timing, pre_roll=0, loop=False))
                bake.write(rig, inputs, (yield from swing.swing(quick)), window, preview=True)
                yield Progress("Previewing", 1, 1, has_preview=True)

        inputs = yield from bake.read(scene, rig, shot)
        if not self._is_made_from(inputs):
            bake.write(rig, inputs, (yield from swing.swing(inputs)), shot)
            shots.order(scene, shot).write(self.receipt)
        return ""

    def _is_made_from(self, inputs: swing.Inputs) -> bool:
        baked = layer.of(self.owner)
        is_final = baked is not None and not layer.is_preview(baked)
        is_final &= not takeover.is_needed(self.owner, bake.swaying_names(inputs.strands))
        return is_final and layer.digests(self.owner) == set(swing.digests(inputs, self.shot))
