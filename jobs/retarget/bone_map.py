"""Pairs a character's bones with a source's. Each job does so anew, with the user's corrections."""

from dataclasses import dataclass

from bpy.types import Object

from ...bridge.data import objects
from ...errors import SakugaError
from ...messages import Message, counted
from ...properties.retarget import RetargetSettings
from ...solvers.retarget import pairing, reference_pose
from ...solvers.retarget.pairing import Pairs
from ...solvers.retarget.reference_pose import ReferencePose
from ...solvers.rig import names
from ..core.runner import Report
from ..rig import humanoid
from ..rig.rig_adapter import RigAdapter

LISTED = 8
"""How many bones a report names."""


@dataclass(frozen=True)
class RetargetTarget:
    """The character that gets the motion, and its reference pose."""

    body: RigAdapter
    stance: ReferencePose

    @classmethod
    def of(cls, rig: Object) -> "RetargetTarget":
        objects.check_editable(rig)
        body = RigAdapter.of(rig, either_way=True)
        roles = reference_pose.believed(body.skeleton, humanoid.roles(rig, body.skeleton))
        if reference_pose.has_legs(roles) and not reference_pose.is_body(body.skeleton, roles):
            raise SakugaError(
                "'{}' does not rest as a body: give it a standing rest pose", rig.name
            )
        return cls(body, reference_pose.at_rest(body.skeleton, roles))

    def pairs(self, source: ReferencePose, owner: str, is_partial: bool = False) -> Pairs:
        """The source bone for each of the character's. `owner` names the source, for errors.

        Two rigs that are no humanoids and share only a few names are refused, unless `is_partial`.
        """
        rig, places = self.body.rig, {name: n for n, name in enumerate(source.skeleton.names)}
        given = {
            self.body.bone_for(pair.name): places.get(pair.source, -1)
            for pair in RetargetSettings.of(rig).pairs
            if pair.corrected
            and pair.name in objects.pose_bones(rig)
            and (pair.source in places or not pair.source)
        }
        found = pairing.find(self.stance, source, given)
        found = {bone: pair for bone, pair in found.items() if self.body.posable[bone]}
        fewest = min(len(places), len(self.stance.skeleton.names)) / 2
        is_meant = is_partial or given or pairing.are_humanoids(self.stance, source)
        if not found or (len(found) < fewest and not is_meant):
            raise SakugaError(
                "'{}' and '{}' have too few bones in common: "
                "pair them under Bone Pairs, or correct their Humanoid panels"
                if found
                else "'{}' and '{}' have no bones in common: "
                "pair them under Bone Pairs, or correct their Humanoid panels",
                owner,
                rig.name,
            )
        return found

    def store(self, source: ReferencePose, pairs: Pairs) -> None:
        """List the pairs for the panel."""
        settings = RetargetSettings.stamp(self.body.rig)
        settings.source_bones.clear()
        for name in source.skeleton.names:
            settings.source_bones.add().name = name
        for bone in self._shown(pairs):
            pair = settings.pair_of(self.stance.skeleton.names[bone])
            if not pair.corrected:
                pair.source = source.skeleton.names[pairs[bone].source] if bone in pairs else ""
                pair.corrected = False

    def unpaired_note(self, pairs: Pairs) -> Message | None:
        """A note for the report that lists the bones without a pair, if there are any."""
        skeleton = self.stance.skeleton
        alone = [skeleton.names[bone] for bone in self._shown(pairs) if bone not in pairs]
        names = ", ".join(alone[:LISTED])
        if len(alone) > LISTED:
            return Message("no partner for {} and {} more", names, len(alone) - LISTED)
        return Message("no partner for {}", names) if alone else None

    def _shown(self, pairs: Pairs) -> list[int]:
        """The bones to list in the panel: all but unpaired end markers and controls."""
        helpers = self.stance.skeleton.saying(names.END + names.CONTROL)
        bones = range(len(helpers))
        return [bone for bone in bones if bone in pairs or (self.body.posable & ~helpers)[bone]]


def find_and_store(rig: Object, source: Object, reset: bool) -> Report:
    """Pair the bones, and store the pairs for the panel.

    `reset` discards the user's corrections.
    """
    target, skeleton = RetargetTarget.of(rig), RigAdapter.of(source).skeleton
    other = reference_pose.at_rest(
        skeleton, reference_pose.believed(skeleton, humanoid.roles(source, skeleton))
    )
    settings = RetargetSettings.stamp(rig)
    for pair in settings.pairs if reset else ():
        pair.corrected = False
    try:
        pairs = target.pairs(other, source.name, is_partial=True)
    except SakugaError:  # The list is how the user pairs them.
        pairs = {}
    settings.choose(source)
    target.store(other, pairs)
    report = Report("Paired {}", counted(len(pairs), "bone"), warning=not pairs)
    return report.with_notes(target.unpaired_note(pairs))
