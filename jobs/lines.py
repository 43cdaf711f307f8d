"""Ink lines as meshes, for one frame or a range."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import Context, Object, Scene

from .. import properties
from ..bridge import camera, drawings, materials, meshes, objects
from ..bridge.meshes import Triangles
from ..bridge.stage import Stage, record
from ..errors import SakugaError, check_size
from ..solvers.timing import Shot
from ..solvers.toon import edges, ribbons
from ..solvers.toon.ribbons import Ribbons
from ..solvers.toon.view import View
from ..solvers.topology import WELD_DISTANCE, Surface
from .runner import Job, Report

MOST_TRIANGLES = 3_000_000
MOST_DRAWINGS = 5_000


@dataclass(frozen=True)
class Pen:
    types: Collection[str]
    crease_angle: float
    width: float
    colour: Sequence[float]


def generate(context: Context, pen: Pen, shot: Shot | None) -> Job:
    """Lines for the selection, on the shot's frames or else the current one."""
    scene = context.scene
    if not pen.types:
        raise SakugaError("No type of line is chosen: turn one on in the Lines panel")
    frames = shot.keyed.tolist() if shot else [scene.frame_current]
    check_size("The range", len(frames), MOST_DRAWINGS, "drawings", "shorten it")
    cameras = {frame: camera.at(scene, frame) for frame in frames}
    artists = [_Artist(source, parts, pen) for source, parts in _sources(context).items()]

    def cast(stage: Stage) -> Callable[[int], list[Ribbons]]:
        lenses = {each: stage.stand_in(each) for each in set(cameras.values())}
        models = [[stage.as_rendered(part) for part in artist.parts] for artist in artists]

        def read(frame: int) -> list[Ribbons]:
            view = camera.view(scene, stage.evaluated(lenses[cameras[frame]]), stage.depsgraph)
            return [
                artist.draw(meshes.joined([stage.evaluated(part) for part in parts]), view)
                for artist, parts in zip(artists, models, strict=True)
            ]

        return read

    pages = yield from record(scene, frames, "Drawing lines", cast)
    kept = [name for artist in artists for name in _remove_lines(scene, artist.source)]
    ink = materials.ink("Ink", pen.colour)
    names = []
    for artist, book in zip(artists, zip(*pages, strict=True), strict=True):
        obj = drawings.add(context, artist.source, book, shot, ink)
        made = properties.stamp(obj).lines
        made.source, made.fingerprint = artist.source, drawings.fingerprint(obj)
        names.append(obj.name)
    text = f"Drew '{names[0]}'" if len(names) == 1 else f"Drew {len(names)} line objects"
    if kept:
        return Report(f"{text}; '{kept[0]}' was edited, and is kept beside it", warning=True)
    return Report(text)


def clear(context: Context) -> Report:
    kept = [name for source in _sources(context) for name in _remove_lines(context.scene, source)]
    if kept:
        return Report(f"'{kept[0]}' was edited, and is kept: delete it by hand", warning=True)
    return Report("Removed the lines")


class _Artist:
    """Draws one source, and keeps its welded surface for as long as that holds."""

    def __init__(self, source: Object, parts: list[Object], pen: Pen) -> None:
        self.source, self.parts, self._pen = source, parts, pen
        self._known: tuple[Triangles, Surface] | None = None

    def draw(self, mesh: Triangles, view: View) -> Ribbons:
        name, pen = f"'{self.source.name}'", self._pen
        check_size(name, len(mesh.corners), MOST_TRIANGLES, "triangles", "lower its subdivision")
        surface = self._surface(mesh)
        points = view.from_world(mesh.points[surface.kept])
        found = edges.find(edges.Subject(surface, points, view, pen.crease_angle), pen.types)
        return ribbons.along(points, *found, view, pen.width)

    def _surface(self, mesh: Triangles) -> Surface:
        if self._known is None or not _still_holds(*self._known, mesh):
            self._known = mesh, Surface.welded(mesh.points, mesh.corners, mesh.polygons)
        return self._known[1]


def _still_holds(before: Triangles, surface: Surface, mesh: Triangles) -> bool:
    """Whether the mesh has the same polygons, and no welded seam has opened."""
    same_size = before.points.shape == mesh.points.shape and len(mesh.corners) > 0
    if not same_size or not np.array_equal(before.polygons, mesh.polygons):
        return False
    # Blender splits a quad the other way when it bends inward, which changes no polygon.
    split = np.unique(np.flatnonzero(before.corners != mesh.corners) // 3)
    old, new = (
        mesh.polygons[split, None].astype(int) << 32 | each.corners[split]
        for each in (before, mesh)
    )
    twins = surface.kept[surface.place]
    opened = np.abs(mesh.points - mesh.points.take(twins, 0)).max()
    return (
        np.array_equal(np.unique(old), np.unique(new))
        and opened <= 4 * WELD_DISTANCE * np.ptp(mesh.points.T.copy(), axis=1).max()
    )


def _sources(context: Context) -> dict[Object, list[Object]]:
    """What is selected, and the meshes that each stands for. Lines stand for their source."""
    chosen: Any = context.selected_objects or [context.active_object]
    found = {}
    for obj in filter(None, chosen):
        source = properties.of(obj).lines.source or obj
        parts = objects.meshes_of(source, context.scene)
        if parts := [part for part in parts if not properties.is_generated(part)]:
            found[source] = parts
    covered = {part for source, parts in found.items() for part in parts if part != source}
    found = {source: parts for source, parts in found.items() if source not in covered}
    if not found:
        raise SakugaError("Nothing that is selected can have lines: select a mesh, or its armature")
    return found


def _remove_lines(scene: Scene, source: Object) -> list[str]:
    """Remove the source's line objects, but for edited ones, whose names are returned."""
    kept = []
    for obj in [each for each in scene.objects if properties.stored(each).lines.source == source]:
        if properties.of(obj).lines.fingerprint == drawings.fingerprint(obj) and obj.is_editable:
            inks = list(obj.data.materials)  # type: ignore[union-attr]
            drawings.remove(obj)
            objects.remove_unused(inks)
        else:
            kept.append(obj.name)
    return kept
