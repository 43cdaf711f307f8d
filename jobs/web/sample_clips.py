"""Plays each clip on temporary copies, with its sway, and samples the joints' matrices."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from bpy.types import Action, Object, Scene

from ...bridge.animation import pose, sway_layer
from ...bridge.animation.temp_scene import TempScene, sample_frames, use_render_settings
from ...bridge.data import actions, buffers, objects
from ...bridge.nodes import modifiers
from ...solvers.math.arrays import Floats, inverted
from ...solvers.progress import Task
from ...solvers.skin.samples import SkinnedMesh
from ...solvers.web.model import Appearance, ExportedMesh, SampledClip
from ..rig import sway_layers
from ..sway import bake, clip_sway
from ..sway.clip_sway import ClipSway
from . import extract_mesh, gather, shape_keys
from .appearance import AppearanceReader
from .clips import ClipSelection
from .rest_character import RestCharacter


class ClipSampler:
    """Samples the clips of one rig, with the objects that move it or move relative to it."""

    def __init__(
        self,
        scene: Scene,
        rig: Object,
        character: RestCharacter,
        exported: Sequence[Action],
        sways: bool,
    ) -> None:
        self._scene, self._rig, self._sways = scene, rig, sways
        self._actions = list(dict.fromkeys([*actions.clips_of(rig), *exported]))
        self._keyed = set().union(*(pose.keyed_paths(rig, each) for each in self._actions))
        joints = dict.fromkeys(joint for piece in character.pieces for joint in piece.joints)
        self._bends = list(dict.fromkeys(joint[:2] for joint in joints if joint.bone))
        self._segments = [(bone, segment) for bone, segment in self._bends if segment >= 0]
        names = {joint.carrier for joint in joints}
        self._carriers = [part for part in character.parts if part.name in names]
        self._shaped = character.shape_keys
        self._keyed_shapes = {obj: shape_keys.keyed_in(obj, self._actions) for obj in self._shaped}
        drivers = [each for obj in self._shaped for each in shape_keys.drivers_read(obj)]
        self._appearance = AppearanceReader(character, self._actions)
        drivers += self._appearance.objects
        moving = dict.fromkeys([rig, *self._carriers, *character.cloth, *self._shaped, *drivers])
        self._objects = gather.with_followed(moving)
        self._followed = {each for obj in self._objects for each in gather.followed(obj)}
        self._skeleton = pose.skeleton(rig)
        self._from_rest = inverted(self._skeleton.rest)

    def act(self, clip: ClipSelection, cloth: dict[Object, ExportedMesh]) -> Task[SampledClip]:
        """Sample one clip. `cloth` has the parts whose cloth bakes play in it."""
        pose.check_length(self._rig, clip.times)
        sway = (yield from self._simulate(clip)) if self._needs_sway(clip) else None
        setup = partial(self._setup, clip=clip, sway=sway, cloth=cloth)
        read = yield from sample_frames(self._scene, clip.times, "Reading poses", setup)
        frames, looks = zip(*read, strict=True)
        world, poses, segments, carriers, values, *shapes = map(np.stack, zip(*frames, strict=True))
        cloth_shapes = {obj.name: each for obj, each in zip(cloth, shapes, strict=True)}
        named = [(obj.name, name) for obj, names in self._shaped.items() for name in names]
        shaped = {key: pose.finite(key[0], own) for key, own in zip(named, values.T, strict=True)}
        appearance = self._appearance.appearance(looks)
        return self._sampled_clip(
            world, poses, segments, carriers, cloth_shapes, shaped, appearance
        )

    def _needs_sway(self, clip: ClipSelection) -> bool:
        rig = self._rig
        is_baked = clip.action is None and sway_layer.of(rig) is not None
        is_needed = clip_sway.is_needed(rig, clip.action or actions.action_of(rig))
        return self._sways and is_needed and not is_baked

    @cached_property
    def _skin(self) -> SkinnedMesh:
        return clip_sway.skin_of(self._scene, self._rig)

    def _simulate(self, clip: ClipSelection) -> Task[ClipSway]:
        scene, rig, frame_range = self._scene, self._rig, clip.frame_range
        play = partial(self._prepare, clip=clip)
        inputs = yield from (
            clip_sway.read(scene, rig, frame_range, play, clip.loops, self._skin)
            if clip.action
            else bake.read(scene, rig, frame_range)
        )
        return (yield from clip_sway.simulate(scene, rig, inputs, frame_range))

    def _prepare(self, temp_copy: Object, clip: ClipSelection) -> None:
        """Play the clip. Bones that only other clips key go to rest; unkeyed ones stay posed."""
        if clip.action:
            _play(temp_copy, clip.action, actions.slot_for(clip.action, self._rig))
            for path in self._keyed:
                actions.set_value(temp_copy, path, pose.AT_REST[path.rpartition(".")[2]])

    def _play_along(self, original: Any, copy: Any, clip: ClipSelection) -> None:
        """Have an object, shape keys or nodes play their slot in the clip, and no other clip's."""
        if clip.action and (slot := gather.slot_in(clip.action, original)):
            _play(copy, clip.action, slot)
        elif clip.action and actions.action_of(original) in self._actions:
            _play(copy, None, "")

    def _setup(
        self,
        temp_scene: TempScene,
        clip: ClipSelection,
        sway: ClipSway | None,
        cloth: dict[Object, ExportedMesh],
    ) -> Callable[[float], tuple[tuple[Floats, ...], list[Floats]]]:
        temp_copies = gather.add_copies(temp_scene, self._objects)
        if not sway and (clip.action or not self._sways):
            sway_layers.leave_out(temp_copies[self._rig])
        self._prepare(temp_copies[self._rig], clip)
        shape_keys.copy_for(temp_scene, temp_copies, self._shaped)
        for obj, names in self._keyed_shapes.items():
            self._play_along(shape_keys.of(obj), shape_keys.of(temp_copies[obj]), clip)
            for name in names if clip.action else ():
                shape_keys.of(temp_copies[obj]).key_blocks[name].value = 0
        for obj in self._objects[1:]:
            self._play_along(obj, temp_copies[obj], clip)
            if obj in cloth:
                use_render_settings(temp_copies[obj])
            elif obj not in self._followed:  # Only its place is wanted.
                modifiers.remove(temp_copies[obj], temp_copies[obj].modifiers)
        appearance = self._appearance.add_to(
            temp_scene, temp_copies, partial(self._play_along, clip=clip)
        )
        if sway:
            sway.add_to(temp_scene, temp_copies[self._rig])
        bones = objects.pose_bones(self._rig)
        order = [bones.find(name) for name in self._skeleton.names]
        segments = [(bones.find(name), segment) for name, segment in self._segments]

        def motion() -> tuple[Floats, ...]:
            rig = temp_scene.evaluated(temp_copies[self._rig])
            posed = rig.pose.bones[:]
            values = (
                shape_keys.values(temp_scene, temp_copies[obj], own)
                for obj, own in self._shaped.items()
            )
            return (
                buffers.matrix(rig.matrix_world),
                buffers.read_matrices(rig.pose.bones, "matrix")[order],
                buffers.matrix([_bend(posed[bone], segment) for bone, segment in segments]),
                buffers.matrix(
                    [temp_scene.evaluated(temp_copies[obj]).matrix_world for obj in self._carriers]
                ),
                np.array([value for own in values for value in own]),
                *(
                    extract_mesh.shape(piece, temp_scene.evaluated(temp_copies[obj]))
                    for obj, piece in cloth.items()
                ),
            )

        return lambda _: (motion(), appearance())

    def _sampled_clip(
        self,
        world: Floats,
        poses: Floats,
        segments: Floats,
        carriers: Floats,
        cloth: dict[str, Floats],
        shaped: dict[tuple[str, str], Floats],
        appearance: Appearance,
    ) -> SampledClip:
        """Gather a clip's samples.

        `segments` and `carriers` are (frames, their number, 4, 4).
        """
        skeleton, bends = self._skeleton, {}
        numbers = {name: number for number, name in enumerate(skeleton.names)}
        columns = {each: number for number, each in enumerate(self._segments)}
        for bone, segment in self._bends:
            posed = pose.finite(bone, poses[:, numbers[bone]])
            if segment >= 0:
                posed = posed @ pose.finite(bone, segments[:, columns[bone, segment]])
            bends[bone, segment] = posed @ self._from_rest[numbers[bone]]
        to_rig = inverted(pose.checked(self._rig.name, world))
        return SampledClip(
            world,
            bends,
            {
                obj.name: to_rig @ pose.finite(obj.name, carriers[:, number])
                for number, obj in enumerate(self._carriers)
            },
            cloth,
            shaped,
            appearance,
        )


def _play(temp_copy: Any, action: Action | None, slot: str) -> None:
    """Play only that action, at full influence, whatever the original's NLA does."""
    animation = temp_copy.animation_data or temp_copy.animation_data_create()
    animation.use_tweak_mode = animation.use_nla = False
    animation.action_blend_type, animation.action_influence = "REPLACE", 1
    animation.action_extrapolation = "HOLD"
    for track in animation.nla_tracks:
        track.is_solo = False
    actions.assign(temp_copy, action, slot)


def _bend(bone: Any, segment: int) -> Any:
    """How far a bendy bone's segment is from its rest, in the bone's space."""
    rest = bone.bbone_segment_matrix(segment, rest=True)
    return bone.bbone_segment_matrix(segment) @ rest.inverted_safe()
