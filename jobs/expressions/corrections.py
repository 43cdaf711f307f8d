"""Lists a rig's expression map for its panel, and stores the user's corrections."""

from collections.abc import Iterable
from itertools import chain, repeat
from typing import Any

from bpy.types import Object

from ...bridge.data import objects, shape_keys
from ...errors import SakugaError
from ...messages import Message, counted
from ...properties import bones
from ...properties.common import add_item
from ...properties.expressions import EYES, LABELS, ExpressionSettings
from ...solvers.expressions.mapping import Bind
from ..core.runner import Report
from ..rig import humanoid
from ..rig.rig_adapter import RigAdapter
from .face_rig import FaceRig


def find_and_store(rig: Object, reset: bool = False) -> Report:
    """Find the map, and store it for the panel to show. `reset` discards the user's corrections."""
    objects.check_editable(rig)
    skeleton = RigAdapter.of(rig).skeleton
    settings = _settings(rig)
    for each in (*settings.map, *settings.eyes) if reset else ():
        each.corrected = False
    face = FaceRig.whole(rig)
    eyes = face.eyes(skeleton, humanoid.roles(rig, skeleton).get("head"))
    for entry in (each for each in settings.map if not each.corrected):
        _store(entry, _merged(face, face.map.binds.get(entry.name, ())))
        entry.corrected, entry.guessed = False, entry.name in face.map.guessed
    for eye in (each for each in settings.eyes if not each.corrected):
        eye.point_at(skeleton.names[eyes[eye.name]] if eye.name in eyes else "")
    settings.shape_names.clear()
    for name in (each for each in _shape_names(face) if each not in settings.shape_names):
        settings.shape_names.add().name = name
    expressions, eye_bones = (
        counted(len(face.map.binds), "expression"),
        counted(len(eyes), "eye bone"),
    )
    report = Report(
        "Found {} and {} in '{}'", expressions, eye_bones, rig.name, warning=not face.map.binds
    )
    return report.with_warnings(FaceRig.of(rig).why_not_keyable())


def assign(rig: Object, expression: str, shape: str | None, weight: float, add: bool) -> Report:
    """Make an expression of the shape key, or `add` that to it.

    An empty `shape` means that the face lacks the expression. None adds a row to be filled in.
    """
    objects.check_editable(rig)
    if shape and shape not in _shape_names(FaceRig.whole(rig)):
        raise SakugaError("'{}' has no shape key named '{}': choose another", rig.name, shape)
    find_and_store(rig)
    entry = ExpressionSettings.stored(rig).map[expression]
    kept = [Bind(each.shape, each.weight, each.mesh) for each in entry.binds if add and each.shape]
    _store(entry, [*kept, Bind(shape or "", weight)] if shape != "" else kept)
    entry.corrected = True
    find_and_store(rig)
    return Report("Corrected {}", Message(LABELS[expression]))


def _settings(rig: Object) -> Any:
    """The rig's stored map, with an entry for every expression and eye."""
    settings = ExpressionSettings.stamp(rig)
    bones.number_all(rig)
    for entries, names in ((settings.map, LABELS), (settings.eyes, EYES)):
        for name in (each for each in names if each not in entries):
            entries.add().name = name
    return settings


def _shape_names(face: FaceRig) -> list[str]:
    return list(
        dict.fromkeys(name for mesh in face.meshes for name in shape_keys.names(face.key(mesh)))
    )


def _merged(face: FaceRig, binds: Iterable[Bind]) -> list[Bind]:
    """The binds, with one in place of those that are alike on all meshes that have their name."""
    binds = list(binds)

    def is_everywhere(bind: Bind) -> bool:
        having = (mesh for mesh in face.meshes if bind.shape in face.key(mesh).key_blocks)
        return all(bind._replace(mesh=mesh) in binds for mesh in having)

    return list(
        dict.fromkeys(each._replace(mesh="") if is_everywhere(each) else each for each in binds)
    )


def _store(entry: Any, binds: list[Bind]) -> None:
    binds = binds or [Bind("")]  # An empty row is how the panel takes a first shape key.
    entry.binds.clear()
    while len(entry.binds) < len(binds):  # A library override keeps the rows of its original.
        add_item(entry.binds, "Bind")
    for item, bind in zip(entry.binds, chain(binds, repeat(Bind(""))), strict=False):
        item.shape, item.weight, item.mesh = bind
