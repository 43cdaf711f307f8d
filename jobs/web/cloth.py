"""Which clips play the character's cloth bakes, vertex by vertex."""

from collections.abc import Sequence

from bpy.types import Object

from ...bridge.data import actions
from ...messages import Message
from ...solvers.web.model import ExportedMesh
from .clips import ClipSelection
from .rest_character import RestCharacter
from .unsupported import Loss

MAX_POINTS = 2_000_000
"""The most vertices times frames, over all meshes and clips: 48 MB."""


def by_clip(
    rig: Object, character: RestCharacter, clips: Sequence[ClipSelection]
) -> tuple[list[dict[Object, ExportedMesh]], list[Loss]]:
    """For each clip, the meshes that play their cloth bake in it; and what is left out.

    A bake matches only what the scene plays: the timeline, and the rig's present action.
    """
    fits = [clip.action in (None, actions.action_of(rig)) for clip in clips]
    frames = sum(len(clip.frame_range) for clip, fit in zip(clips, fits, strict=True) if fit)
    room, included, lost = MAX_POINTS, {}, []
    for obj, piece in character.cloth.items():
        points = frames * piece.exported.shape[1]
        if points > room:
            lost.append(
                (Message("cloth past {} vertices times frames", f"{MAX_POINTS:,}"), obj.name)
            )
            continue
        room, included[obj] = room - points, piece
        if not all(fits):
            lost.append((Message("cloth in the clips that it was not baked for"), obj.name))
    return [included if fit else {} for fit in fits], lost
