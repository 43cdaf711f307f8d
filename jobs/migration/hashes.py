"""The hashes of format 1, which took in the names of classes and fields through `repr`."""

import hashlib
from collections import namedtuple
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, is_dataclass
from typing import Any
from zlib import crc32

import numpy as np
from bpy.types import Action
from numpy.typing import NDArray

from ...bridge.animation.pose import PoseValue
from ...bridge.data import actions, buffers, rna
from ...solvers.cloth.fabrics import Fabric
from ...solvers.frames import FrameRange
from ...solvers.particles.mesh_collider import MeshCollider
from ...solvers.particles.preroll_loop import Timing
from ...solvers.particles.world import World
from ...solvers.sway.presets import SpringSettings
from ..lines.mesh_reader import SlotStyle
from ..results.input_hash import InputHasher, input_names

_NAMES: dict[type, tuple[str, ...]] = {
    FrameRange: ("Shot", "start", "end", "fps", "step", "lead"),
    Timing: ("Timing", "fps", "pre_roll", "loop"),
    PoseValue: ("Posed", "bone", "name", "component", "value"),
    SlotStyle: ("Coat", "material", "ink", "sides"),
    SpringSettings: (
        *("Feel", "stiffness", "damping", "radius", "gravity", "drag", "inertia", "top_speed"),
        *("angle_limit", "friction", "collides"),
    ),
    Fabric: (
        *("Fabric", "stretch", "shear", "bending", "hold_shape", "damping", "drag", "gravity"),
        *("friction", "thickness", "body", "self_collision", "quality"),
    ),
}
"""For each class, its name and those of its first fields in format 1."""
_LATER_SETTINGS = {
    "ignored_by",
    "keep_shape",
    "track",
    "use_ground",
    "states",
    "rules",
    "side",
    "strength",
    "in_step",
    "has_states",
}
_STRIP = ("frame_start", "frame_end", "action_frame_start", "scale", "blend_type", "mute")


def of_values(parts: Iterable[Any]) -> str:
    digest = hashlib.sha1(usedforsecurity=False)
    for part in parts:
        digest.update(part.tobytes() if isinstance(part, np.ndarray) else _text(part).encode())
    return digest.hexdigest()[:24]


def of_action(action: Action) -> str:
    """What told whether a baked action had been edited."""

    def parts() -> Iterator[Any]:
        for curve in (each for each in actions.all_curves(action) if not actions.is_setting(each)):
            yield curve.array_index, curve.mute, curve.extrapolation, len(curve.modifiers)
            yield buffers.read(curve.keyframe_points, "co", 2)
            yield buffers.read(curve.keyframe_points, "interpolation", dtype=np.uint8)

    return of_values(parts())


def of_frames(
    world: World, settings: Any, constant: Sequence[NDArray[Any]], by_frame: Sequence[NDArray[Any]]
) -> list[int]:
    """One number for each frame of a sway or cloth bake."""
    seed = crc32(_text((settings, world.gusts)).encode())
    for array in (*constant, *astuple(world.colliders)):
        seed = crc32(array.tobytes(), seed)
    placed = (_of_obstacle(each) for each in world.obstacles if not each.is_ground)
    frames = zip(*by_frame, world.carriers, world.wind, *placed, strict=True)
    return [crc32(b"".join(each.tobytes() for each in frame), seed) >> 1 for frame in frames]


def _of_obstacle(obstacle: MeshCollider) -> NDArray[Any]:
    """One number for each frame."""
    seed, matrices = crc32(obstacle.triangles.tobytes()), obstacle.matrices
    shapes = np.resize([crc32(each.tobytes(), seed) for each in obstacle.shapes], len(matrices))
    return np.array(list(map(crc32, map(np.ndarray.tobytes, matrices), shapes.tolist())))


class Format1Hasher(InputHasher):
    """Reads the inputs of motion, physics and crowds as format 1 did."""

    def matches(self, stored: str, is_edited: bool) -> bool:
        """Whether the hash equals the stored one.

        The second word, for unkeyed values, did not count for an edited result.
        """
        words = self.graph_hash(), of_values(sorted(map(_text, self._unkeyed)))
        return list(words[: 2 - is_edited]) == stored.split()[: 2 - is_edited]

    def action(self, action: Action | None, slot: str = "") -> None:
        super().action(action)

    def _hash(self, values: Iterable[Any]) -> str:
        return of_values(values)

    def _action(self, action: Any, slot: str) -> None:
        for curve in actions.all_curves(action):
            self._curve(curve)

    def _curve(self, curve: Any) -> None:
        own = curve.keyframe_points
        kinds = buffers.read(own, "interpolation", dtype=np.uint8)
        self.note(curve.mute, curve.extrapolation, kinds)
        for modifier in curve.modifiers:
            self.note(modifier.type, rna.changed(modifier))
        self.note(buffers.read(own, "co", 2))
        if (kinds > 1).any():
            self.note(curve.auto_smoothing)
            for side in ("handle_left", "handle_right"):
                types = buffers.read(own, f"{side}_type", dtype=np.uint8)
                is_placed = np.isin(types, (0, 3)).any()
                self.note(types, buffers.read(own, side, 2) if is_placed else None)

    def _strips(self, block: Any) -> None:
        for strip in actions.strips(block, muted_too=False):
            if strip.action not in self._covering.get(block, ()):
                self.note(*(getattr(strip, name) for name in _STRIP))
                self.action(strip.action)

    def _instances(self, obj: Any) -> None:
        """Skip instances, which format 1 did not hash."""

    def _image(self, image: Any) -> None:
        self.note(image.name)

    def _values(self, group: Any, keyed: set[str], but: set[str]) -> None:
        for name in input_names(group, but | _LATER_SETTINGS):
            if not (keyed and group.path_from_id(name) in keyed):
                self._setting(getattr(group, name), keyed, but)

    def _item(self, item: Any, keyed: set[str], but: set[str]) -> None:
        self._values(item, keyed, but)


def _text(value: Any) -> str:
    return repr(_with_old_names(value))


def _with_old_names(value: Any) -> Any:
    if names := _NAMES.get(type(value)):
        values = astuple(value) if is_dataclass(value) else value  # type: ignore[arg-type]
        old: Any = namedtuple(names[0], names[1:])  # type: ignore[misc]
        return old(*values[: len(old._fields)])
    if isinstance(value, dict):
        return {key: _with_old_names(each) for key, each in value.items()}
    return type(value)(map(_with_old_names, value)) if type(value) in (list, tuple) else value
