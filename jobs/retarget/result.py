"""A retargeted clip, as a step in a rig's stack of baked actions."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Action, Object, Scene

from ...bridge.animation import pose, snapshot
from ...bridge.data import actions, objects, timeline
from ...errors import SakugaError
from ...messages import Message
from ...properties import ActionSettings, bones
from ...properties.retarget import RetargetSettings
from ...solvers.expressions.conventions import EXPRESSIONS
from ...solvers.math.arrays import Z, unit
from ...solvers.progress import Task, finish, ready
from ...solvers.rig.skeleton import nearest_axis
from ..core import frame_ranges
from ..core.runner import Job
from ..expressions import face_rig, source_face
from ..results.action_result import Seen
from ..results.action_step import ActionStep
from ..results.bake_args import BakeArgs
from ..results.input_hash import InputHasher
from ..results.input_key import InputKey
from ..results.traced import Parts
from ..rig import skins
from . import bake, clips
from .convert import RetargetOptions


class RetargetResult(ActionStep):
    """A retargeted clip. It came from a file, or has the references "source" and "clip".

    Without "clip", it came from the source's NLA strips.
    """

    job = bake.JOB

    @classmethod
    def rename_bones(cls, record: Any, names: Mapping[str, str]) -> None:
        args = BakeArgs.read(record)
        options = args.arguments["request"]
        if options["mask"] == "SELECTED":
            old, new = options["selected"], [names.get(each, each) for each in options["selected"]]
            options["selected"], record.job = new, bake.with_bones(record.job, old, new)
            record.order = args.text

    def run(self, args: BakeArgs) -> Job:
        return self.bake(args)  # Which stores the arguments of each clip that it writes.

    def bake(self, args: BakeArgs) -> Job:
        scene, options, source = self.scene, self._options(args), args.references.get("source")
        is_fitted = timeline.range_for(scene, *self.record.frames) == (
            scene.frame_start,
            scene.frame_end,
        )
        options = replace(options, fit_range=options.fit_range and is_fitted)
        if not source:
            return run(scene, self.owner, self._read_file(args), options)
        clip = args.references.get("clip")
        chosen = None if clip == actions.action_of(source) else clip
        return run(
            scene, self.owner, clips.read(scene, source, [chosen], options.source_fps), options
        )

    def read_inputs(self, parts: Parts) -> None:
        rig, args, step = self.rig_part(parts), self.args, self._options(self.args).step
        pairs = [each for each in RetargetSettings.stored(self.owner).pairs if each.corrected]
        rig.note(step, timeline.start(self.scene) % step)
        rig.note(*_bone_indices(self.owner, [pair.name for pair in pairs]))
        source, clip = args.references.get("source"), args.references.get("clip")
        if self._options(args).contacts:
            for name, obj in (("skin", self.owner), ("source_skin", source)):
                for mesh in skins.meshes_of(self.scene, obj) if obj else ():
                    parts[name].skin(mesh)
        if self._options(args).expressions or self._options(args).mask == "FACE":
            self._read_faces(parts, args)
        if clip:
            parts["clip"].action(clip)
        if self._file():
            rig.note(*(pair.source for pair in pairs))
        if source:
            parts["source"].note(*_bone_indices(source, [pair.source for pair in pairs]))
            parts["source"].bones(source)
            parts["source"].roles(source)
            _read_placement(parts["placement"], source)
            if "clip" not in args.references:
                parts["strips"].motion(source)
            elif clip and clip == actions.action_of(source):
                parts["pose"].pose(source)

    def _read_faces(self, parts: Parts, args: BakeArgs) -> None:
        """The expression maps count only for a clip that has a face to carry."""
        source, clip = args.references.get("source"), args.references.get("clip")
        if args.arguments.get("has_face"):
            for name, rig in (("map", self.owner), ("source_map", source)):
                if rig:
                    face_rig.hash_map(parts[name], rig, EXPRESSIONS)
        if source and (clip or "clip" not in args.references):
            source_face.hash_inputs(parts["source_face"], source, clip)

    def hash_inputs(self, thorough: bool, seen: Seen | None = None) -> InputKey:
        key, path = super().hash_inputs(thorough, seen), self._file()
        if thorough and path and path.is_file():
            with path.open("rb") as file:
                key["file"] = hashlib.file_digest(file, "sha256").hexdigest()[:24]
        return key

    def missing_input(self) -> Message | None:
        if (path := self._file()) and not path.is_file():
            return Message(
                "Out of date, and cannot be made again: the file '{}' is gone", path.name
            )
        if None in self.args.references.values():
            return Message("Out of date, and cannot be made again: its source was deleted")
        return super().missing_input()

    def _options(self, args: BakeArgs) -> RetargetOptions:
        return RetargetOptions(
            **args.arguments["request"] | {"step": args.step or frame_ranges.step(self.scene)}
        )

    def _file(self) -> Path | None:
        return Path(name) if (name := self.args.arguments.get("file")) else None

    def _clips_in(self, path: Path) -> Task[list[clips.SourceClip]]:
        return clips.from_files(bpy.context, [path])

    def _read_file(self, args: BakeArgs) -> Task[list[clips.SourceClip]]:
        path, name = Path(args.arguments["file"]), args.arguments["clip"]
        found = yield from self._clips_in(path)
        if len(found) == 1:
            return [replace(found[0], name=name)]
        if named := [each for each in found if each.name == name]:
            return named[:1]
        raise SakugaError("'{}' no longer has the clip '{}': retarget another", path.name, name)


def _bone_indices(rig: Object, names: Sequence[str]) -> list[int]:
    """The bones' indices, which renaming does not change; -1 for a bone that the rig lacks."""
    known, posed = bones.by_known_name(rig) if names else {}, objects.pose_bones(rig)
    return [posed.find(known[name].name if name in known else name) for name in names]


def _read_placement(hasher: InputHasher, source: Any) -> None:
    """Hash which way up the source is, and any moving parent. Its position does not count."""
    hasher.note(nearest_axis(unit(pose.reference_matrix(source)[:3, :3].T) @ Z).astype(int))
    targets = (getattr(each, "target", None) for each in source.constraints)
    for leader in filter(snapshot.may_move, filter(None, (source.parent, *targets))):
        hasher.motion(leader)


def run(
    scene: Scene,
    rig: Object,
    reading: Task[list[clips.SourceClip]],
    options: RetargetOptions,
    seen: Seen | None = None,
) -> Job:
    """Retarget the clips that `reading` returns, and record each one's arguments and input key.

    Clips of expressions alone, such as a dance's lip sync, are laid over the first that plays.
    """
    faces: list[clips.SourceClip] = []

    def first_clips() -> Task[list[clips.SourceClip]]:
        found = yield from reading
        faces.extend(each for each in found if not each.moves_body)
        return [each for each in found if each.moves_body] or [faces.pop(0)]

    report, written = yield from bake.bake(scene, rig, first_clips(), options, faces)
    _record(scene, rig, written, options, {} if seen is None else seen)
    options = replace(options, fit_range=False)
    for face in faces:  # An action has been written, so Esc could no longer undo the job.
        try:
            laid, written = finish(bake.bake(scene, rig, ready([face]), options))
            _record(scene, rig, written, options, {})
            report = report.with_notes(laid.message)
        except SakugaError as error:
            report = report.with_warnings(error.message)
    return report


def _record(
    scene: Scene,
    rig: Object,
    written: Sequence[tuple[clips.SourceClip, Action]],
    options: RetargetOptions,
    seen: Seen,
) -> None:
    step = None if options.step == frame_ranges.step(scene) else options.step
    for clip, action in written:
        file = {} if clip.source else {"file": clip.owner, "clip": clip.name}
        face = {"has_face": True} if clip.morphs or clip.gaze is not None else {}
        request = asdict(options.for_clip(clip))
        BakeArgs(None, step, {"request": request, **file, **face}).write(ActionSettings.of(action))
        RetargetResult(scene, rig).on_top_of(action).store_key(seen)
