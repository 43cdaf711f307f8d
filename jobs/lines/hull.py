"""Outlines as inverted hulls, which game engines and crowds can carry."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from bpy.types import Object, Scene

from ...bridge.animation import pose, snapshot
from ...bridge.data import buffers, display, meshes, native_physics, timeline
from ...bridge.nodes import modifiers
from ...bridge.scene import camera, merging
from ...bridge.shading import outline_shells
from ...bridge.user_edits import edits
from ...errors import SakugaError, check_size
from ...messages import Message, counted, quoted
from ...properties.cel import CelRecord
from ...properties.lines import LineSetSettings
from ...solvers.lines import shell_offsets
from ...solvers.math.arrays import Floats, inverted, mean_scale, transformed, turned, unit
from ...solvers.math.topology import weld
from ..cel import doubled_faces
from ..core.runner import Report
from ..results.input_hash import painted_hash
from ..results.input_key import InputKey
from . import inverted_hull, line_objects, output, sets
from .mesh_reader import MAX_TRIANGLES, MeshReader, pooled_widths
from .sets import LineSetPlan

NOT_SHAPING = ("PARTICLE_SYSTEM", "COLLISION", "SOLIDIFY", "WEIGHTED_NORMAL", "NORMAL_EDIT")
THICKNESS = "sakuga_hull_thickness"
"""A custom property of a hull's mesh: the width that it was made with, in its own space."""
FULL_FIGURE = 1000
"""Without a camera, the character is taken to be this many pixels tall."""


def add(line_sets: Sequence[LineSetPlan], view: Any = None) -> Report:
    with sets.with_faces_found(line_sets):
        widths = list(map(_world_width, line_sets))
        shells = list(map(_shells, line_sets, widths))
        kept = []
        for line_set, own, width in zip(line_sets, shells, widths, strict=True):
            with output.redrawing(line_set, "HULL", _key(line_set, thorough=True)) as line_output:
                line_output.holder, *others = (
                    _draw(line_set, line_output, part, shell, width)
                    for part, shell in zip(line_set.parts, own, strict=True)
                )
            for obj in others:
                stored = LineSetSettings.stamp(obj)
                stored.method, stored.leader = "HULL", line_output.holder
            kept += line_output.kept
    display.hide_back_faces(view)
    return output.drawing_report(
        Message("Added {}", counted(sum(map(len, shells)), "hull")), kept, line_sets
    )


def _draw(
    line_set: LineSetPlan,
    line_output: output.LineOutput,
    part: MeshReader,
    shell: shell_offsets.Shell,
    width: float,
) -> Object:
    """Update the part's hull, or add one."""
    own = (each for each in line_output.hulls if LineSetSettings.stored(each).hull_of == part.obj)
    old: Any = min(own, key=lambda each: each.name, default=None)
    inks = old.data.materials[:] if old and line_output.has_old_inks else line_output.inks
    source: Any = part.obj
    shifts = np.array(line_set.ink_shifts(part)).take(meshes.slots(source.data), mode="clip")
    numbers = part.inks(source) + shifts
    slots = np.searchsorted(list(line_set.inks("HULL")), numbers)
    new = inverted_hull.add(line_set.scene, part, shell, inks, slots, shaping(part.obj))
    new.data[THICKNESS] = width / float(mean_scale(pose.reference_matrix(source)))  # type: ignore[index]
    if old is None:
        edits.mark(new, but=line_objects.INKS)
        LineSetSettings.stamp(new).hull_of = part.obj
        return new
    line_output.hulls.remove(old)
    edits.mark_data(new, but=line_objects.INKS)
    line_output.kept += merging.update(old, new)
    return old


def input_key(line_set: LineSetPlan, thorough: bool) -> InputKey:
    """The key compares each hull's modifiers with its mesh's, which reveals a new cloth bake."""
    drawn = output.drawings_of(line_set.scene, line_set.holder) if line_set.holder else []
    pairs = ((obj, LineSetSettings.stored(obj).hull_of) for obj in drawn)
    outdated = [
        path for pair in pairs if pair[1] for path in inverted_hull.outdated_modifiers(*pair)
    ]
    return _key(line_set, thorough, sorted(outdated))


def _key(line_set: LineSetPlan, thorough: bool, outdated: Sequence[str] = ()) -> InputKey:
    group = line_set.style["vertex_group"]

    def made_from(obj: Any) -> Iterator[Any]:
        yield [obj.modifiers[name].type for name in shaping(obj)]
        yield meshes.fingerprint(obj.data), solidified(obj)
        yield meshes.weights(obj, [group])
        for block in obj.data.shape_keys.key_blocks if obj.data.shape_keys else ():
            yield buffers.read(block.points, "co", 3)

    shapes = [each for obj in line_set.meshes for each in made_from(obj)]
    shares = [part.rest_width_shares.round(3) for part in line_set.parts if part.widths]
    shares += [part.weights(part.obj, "").round(3) for part in line_set.parts if part.spares]
    key = InputKey(meshes=line_set.fingerprint(*shapes, *shares, *outdated))
    if thorough:  # A hull has a copy of all the weights.
        key["weights"] = buffers.fingerprint(map(painted_hash, line_set.meshes))
    return key


def shaping(obj: Object) -> list[str]:
    """The names of the mesh's modifiers that its hull needs too."""
    tones = modifiers.running(obj, CelRecord.stored(obj).lighting)
    of_tones = tones, doubled_faces.modifier_of(obj)
    others = (each for each in _own_modifiers(obj) if each not in of_tones)
    return [each.name for each in others if each.type not in NOT_SHAPING]


def _own_modifiers(obj: Object) -> list[Any]:
    return [each for each in obj.modifiers if not outline_shells.is_shell_modifier(each)]


def _shells(line_set: LineSetPlan, width: float) -> list[shell_offsets.Shell]:
    """The hull offsets of each mesh, in its own space."""
    group, shells = line_set.style["vertex_group"], []
    for part in line_set.parts:
        obj = part.obj
        if native_physics.moves(obj):
            raise SakugaError(
                "'{}' has physics, which a hull cannot share: use live lines", obj.name
            )
        own = meshes.triangles(obj.data)  # type: ignore[arg-type]
        check_size(quoted(obj.name), len(own.corners), MAX_TRIANGLES, "triangles", "decimate it")
        matrix = pose.reference_matrix(obj)
        corners = own.corners[:, :: 1 if np.linalg.det(matrix) > 0 else -1]
        buffers.check_usable(obj.name, "vertex", own.points)
        shell = shell_offsets.shell(transformed(matrix, own.points), corners, own.polygons)
        weights = part.weights(obj, group)[:, None]
        moves = turned(inverted(matrix), shell.offsets) * _author_widths(part, own.points)
        offsets = moves * weights * width + unit(moves) * solidified(obj)
        shells.append(shell._replace(offsets=offsets))
    return shells


def _author_widths(part: MeshReader, points: Floats) -> Floats:
    """(vertices, 1). Those at one place have one width, so that the shell stays closed at seams."""
    if not part.widths:
        return np.ones((len(points), 1))
    _, place = weld(points)
    return pooled_widths(part.rest_width_shares, place)[place, None]


def solidified(obj: Any) -> float:
    """How far Solidify modifiers reach out. On a hull, their inner shells would show as ink."""
    shells = (each for each in _own_modifiers(obj) if each.type == "SOLIDIFY" and each.show_render)
    return sum((abs(each.thickness) + each.thickness * each.offset) / 2 for each in shells)


def _world_width(line_set: LineSetPlan) -> float:
    """The width in world units. Pixels are converted where the character stands at the start."""
    scene, style = line_set.scene, line_set.style
    if style["unit"] == "WORLD":
        return style["world_width"]
    time = snapshot.reference_frame(scene, line_set.meshes[0])
    boxes = np.concatenate([_box(scene, obj, time) for obj in line_set.meshes])
    if scene.camera is None:
        return style["width"] * float(np.ptp(boxes, axis=0).max()) / FULL_FIGURE
    view = camera.view_at(scene, max(round(timeline.frame_of(scene, time)), scene.frame_start))
    depth = max(abs(float(view.from_world(boxes.mean(0))[2])), view.near)
    return style["width"] * float(view.pixel_size(np.array(-depth)))


def _box(scene: Scene, obj: Object, time: int) -> Floats:
    matrix = pose.finite(obj.name, snapshot.matrix(scene, obj, time))
    corners = transformed(matrix, snapshot.box(scene, obj, time))
    buffers.check_usable(obj.name, "vertex", corners)
    return corners
