"""Tells which results of format 1, other than motion, are up to date, and gives them input keys."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene

from ... import properties
from ...bridge.animation import sway_layer
from ...bridge.data import buffers, freestyle_marks, meshes
from ...bridge.scene import camera
from ...errors import SakugaError
from ...properties import ActionSettings
from ...properties.lines import PLAIN
from ...properties.sway import SwaySettings
from ...solvers.progress import finish
from ..cel.result import ToneMeshResult
from ..cloth.result import ClothResult
from ..crowd.result import CrowdResult
from ..lines import generate, hull, sets
from ..lines.result import LinesResult
from ..physics.result import PhysicsResult
from ..results.base import BakedResult
from ..results.input_key import InputKey
from ..results.sampled import SampledResult
from ..results.traced import TracedResult
from ..sway import bake
from ..sway.result import SwayResult
from .hashes import Format1Hasher, of_action, of_frames, of_values

Store = Callable[[], None]
"""Stores a result's new key, once everything else has been upgraded."""

_GISTS = "sakuga_gists"
_OBJECT_GROUPS = ("sway", "cloth", "crowd", "lines", "cel")


def current_results(owners: set[Any]) -> list[Store]:
    """A result that several scenes share counts as current in the first scene where it is."""
    found: dict[Any, Store] = {}
    for scene in sorted(bpy.data.scenes, key=lambda each: each != bpy.context.scene):
        own = [each for each in (scene, *scene.objects) if each in owners]
        for owner, (kind, check) in ((one, row) for one in own for row in _CHECKS.items()):
            result = kind(scene, owner)
            fits = isinstance(owner, Scene) == (kind is PhysicsResult)
            if fits and result.identity not in found:
                with suppress(SakugaError), _in_scene(scene):
                    if store := check(result):
                        found[result.identity] = partial(_store_in, scene, store)
    return list(found.values())


def forget(owner: Any) -> None:
    """Remove format 1's hashes of inputs, which leaves every result out of date."""
    settings = properties.root(owner)
    is_object = isinstance(owner, Object)
    for group in _OBJECT_GROUPS if is_object else ("physics",):
        if _is_old(record := getattr(settings, group)):
            record.inputs = ""
    owner.pop(_GISTS, None)


def has_old(obj: Object) -> bool:
    baked, settings = SwaySettings.stored(obj).layer, properties.root(obj)
    has_old_layer = bool(baked and baked.is_editable and "sakuga_inputs" in baked)
    return has_old_layer or any(_is_old(getattr(settings, group)) for group in _OBJECT_GROUPS)


def _is_old(record: Any) -> bool:
    return bool(record.inputs and not record.inputs.startswith("{"))


def _in_scene(scene: Scene) -> Any:
    return bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0])


def _store_in(scene: Scene, store: Store) -> None:
    with _in_scene(scene):
        store()


def _storing(result: BakedResult, key: InputKey) -> Store:
    return lambda: setattr(result.record, "inputs", key.text)


def _storing_the_present_key(result: BakedResult) -> Store:
    def store() -> None:
        result.record.inputs = finish(result.input_key(thorough=True)).text

    return store


def _traced(result: TracedResult) -> Store | None:
    if not (result.exists() and _is_old(result.record)):
        return None
    stacks, hasher = result.covering(), Format1Hasher(result.covering())
    result.read_inputs(defaultdict(lambda: Format1Hasher(stacks), scene=hasher))
    actions = (action for stack in stacks.values() for action in stack)
    is_edited = any(ActionSettings.stored(each).fingerprint != of_action(each) for each in actions)
    return result.store_key if hasher.matches(result.record.inputs, is_edited) else None


def _sway(result: SwayResult) -> Store | None:
    baked: Any = result.exists() and sway_layer.of(result.owner)
    if not baked or sway_layer.is_preview(baked):
        return None
    frame_range = result.frame_range
    inputs = finish(
        bake.read_unflattened(result.scene, result.owner, frame_range, rounds_size=False)
    )
    chains, motion = inputs.chains, inputs.motion
    now = of_frames(
        inputs.world,
        (chains.group_settings, inputs.timing, frame_range.step),
        (chains.bones, chains.tips, chains.groups, chains.links),
        (
            frame_range.all,
            motion.world,
            motion.pose[:, chains.bones],
            inputs.resets,
            inputs.influence,
        ),
    )
    is_current = set(now) == set(baked.get("sakuga_inputs", ()))
    return _sampled(result, finish(result.read(frame_range))) if is_current else None


def _cloth(result: ClothResult) -> Store | None:
    if not (result.exists() and _is_old(result.record)):
        return None
    inputs, frame_range = finish(result.read(result.frame_range)), result.frame_range
    cloth = inputs.garment
    now = of_frames(
        inputs.world,
        (inputs.fabric, inputs.proxy_points, inputs.timing, frame_range.step),
        (cloth.surface.place, cloth.surface.triangles, cloth.rest, cloth.pins, cloth.max_distance),
        (frame_range.all, inputs.goal, inputs.matrices),
    )
    return _sampled(result, inputs) if of_values(now) == result.record.inputs else None


def _sampled(result: SampledResult, inputs: Any) -> Store | None:
    """No upgrade changes what a simulation reads, so the frames are not sampled again."""
    frame_range = result.frame_range
    if result.is_complete(inputs, frame_range):
        return _storing(result, result.whole_key(inputs, frame_range))
    return None


def _tone_mesh(result: ToneMeshResult) -> Store | None:
    """What stores the new key of cut tones, if they are current.

    Its hash was of arrays and numbers alone, and is the same in format 2.
    """
    is_current = result.exists() and result.record.inputs in finish(result.input_key(True)).values()
    return _storing_the_present_key(result) if is_current else None


def _lines(result: LinesResult) -> Store | None:
    if not (result.exists() and _is_old(record := result.record)):
        return None
    line_set = sets.of(result.scene, result.owner)
    reader = {"LIVE": _live_values, "HULL": _hull_values}.get(record.method)
    more = list(reader(line_set)) if reader else []
    style: dict[str, Any] = {
        **line_set.style,
        "types": sorted(line_set.style["types"]),
        "animated": None,
    }
    for name in ("author_widths", *PLAIN):
        del style[name]
    painted = [style["vertex_group"] in mesh.vertex_groups for mesh in line_set.meshes]
    slot_styles = [part.slot_styles for part in line_set.parts]
    if of_values([style, painted, slot_styles, line_set.palette, *more]) != record.inputs:
        return None
    if record.method != "GENERATED":
        return _storing_the_present_key(result)
    # The signatures of the drawings are as they were, and the next check compares them.
    first, last, step = record.frames
    frames = range(first, last + 1, step)
    gists = dict(zip(frames, np.reshape(result.owner[_GISTS], (len(frames), -1)), strict=True))
    return _storing(result, generate.key_of(line_set, list(frames), gists))


def _live_values(line_set: sets.LineSetPlan) -> Iterator[Any]:
    scene = line_set.scene
    yield [mesh.name for mesh in line_set.meshes]
    cuts = [(frame, lens.name) for frame, lens in camera.cuts(scene)]
    yield cuts or (scene.camera and scene.camera.name)
    yield bpy.app.version[0]
    for mesh in line_set.meshes if "MARKED" in line_set.line_style.types else ():
        yield freestyle_marks.flags(mesh.data).nonzero()[0]  # type: ignore[arg-type]


def _hull_values(line_set: Any) -> Iterator[Any]:
    for obj in line_set.meshes:
        for each in (obj.modifiers[name] for name in hull.shaping(obj)):
            tree = getattr(each, "node_group", None)
            yield each.type, getattr(each, "render_levels", 0), tree and tree.name
        yield meshes.fingerprint(obj.data), hull.solidified(obj)
        yield meshes.weights(obj, [line_set.style["vertex_group"]])
        for block in obj.data.shape_keys.key_blocks if obj.data.shape_keys else ():
            yield buffers.read(block.points, "co", 3)


_CHECKS: dict[type[BakedResult], Callable[[Any], Store | None]] = {
    PhysicsResult: _traced,
    CrowdResult: _traced,
    SwayResult: _sway,
    ClothResult: _cloth,
    LinesResult: _lines,
    ToneMeshResult: _tone_mesh,
}
