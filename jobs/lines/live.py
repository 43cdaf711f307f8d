"""Live lines: a node group that follows the camera and the meshes by itself."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import bpy
from bpy.types import NodeTree, Object

from ...bridge.data import freestyle_marks
from ...bridge.nodes import modifiers
from ...bridge.scene import camera
from ...bridge.user_edits import edits
from ...messages import Message
from ...properties.lines import LineSetSettings
from ..core.runner import Report
from ..results.input_key import InputKey
from . import line_objects, live_nodes, output, sets
from .live_nodes import stored_table
from .sets import LineSetPlan


def add(line_sets: Sequence[LineSetPlan]) -> Report:
    for each in line_sets:
        camera.at(each.scene, each.scene.frame_current)
        _key(each)
    with sets.with_faces_found(line_sets):
        holders, kept = zip(*map(build, line_sets), strict=True)
    text = Message("'{}' follows the camera, and shows in its view", holders[0].name)
    if any("INTERSECTION" in each.line_style.types for each in line_sets):
        text = Message("{}, without intersections: generate lines for those", text)
    return output.drawing_report(text, [name for names in kept for name in names], line_sets)


def input_key(line_set: LineSetPlan) -> InputKey:
    """Changes when the node group would. It holds no name, so renaming does not change it."""
    holder: Any = line_set.holder
    tree = LineSetSettings.stored(holder).tree
    own = edits.parts(tree) if tree else []
    groups = (each for each in own if isinstance(each, NodeTree))
    read = {each for group in groups for each in modifiers.read_by(group)} - {*own}
    wanted = {*line_set.meshes, line_set.light.obj} - {None}
    has_meshes = {each for each in read if isinstance(each, Object)} == wanted
    return _key(line_set, has_meshes and line_objects.follows_cameras(line_set.scene, holder))


def _key(line_set: LineSetPlan, has_its_objects: bool = True) -> InputKey:
    meshes: list[Any] = [
        mesh.data for mesh in line_set.meshes if "MARKED" in line_set.line_style.types
    ]
    marked = [freestyle_marks.flags(mesh).nonzero()[0] for mesh in meshes if not mesh.is_editmode]
    settings = line_set.fingerprint(
        has_its_objects,
        [frame for frame, _ in camera.cuts(line_set.scene)],
        any(map(len, marked)) and bpy.app.version[0],  # Each Blender stores marks in its own way.
        *marked,
        *([line_set.light.is_lamp, *line_set.light[1:]] if line_set.style["pressure"] else []),
    )
    return InputKey(settings=settings)


def build(line_set: LineSetPlan) -> tuple[Object, list[str]]:
    """Returns the line object, and the names of edited ones that were kept."""
    line_style = line_set.line_style
    meshes: list[Any] = [mesh.data for mesh in line_set.meshes if "MARKED" in line_style.types]
    if not any(freestyle_marks.flags(mesh).any() for mesh in meshes):
        line_style = replace(line_style, types=line_style.types - {"MARKED"})
    with output.redrawing(line_set, "LIVE", _key(line_set)) as line_output:
        holder, inks = (
            line_output.holder,
            dict(zip(line_set.inks("LIVE"), line_output.inks, strict=True)),
        )
        tree = live_nodes.build(holder.name, line_set, line_style, inks)
        line_objects.play(line_set.scene, holder, tree, line_output.inks)
        LineSetSettings.stored(holder).tree = tree
        for mesh in meshes:
            freestyle_marks.expose(mesh, wanted=True)
        stored_table.update(line_set, tree)
    return holder, line_output.kept
