"""Finds the camera that renders a frame, following camera markers, and reads its projection."""

from math import ceil
from typing import Any

from bpy.types import Depsgraph, Object, Scene

from ...errors import SakugaError
from ...solvers.lines.view import View
from ...solvers.math.arrays import unit
from ..animation import pose
from ..animation.temp_scene import TempScene
from ..data import buffers, timeline


def cuts(scene: Scene) -> list[tuple[int, Object]]:
    """The (scene frame, camera) of each camera marker, in order. The first also applies
    before it.
    """
    markers: Any = (each for each in scene.timeline_markers if each.camera)
    return [
        (ceil(timeline.frame_of(scene, each.frame)), each.camera)
        for each in sorted(markers, key=lambda each: each.frame)
        if not each.camera.hide_render
    ]


def chosen(scene: Scene, frame: int) -> Object | None:
    """The object that is the active camera on a scene frame, if there is one."""
    begun = [cut for cut in cuts(scene) if cut[0] <= frame] or cuts(scene)[:1]
    return begun[-1][1] if begun else scene.camera


def at(scene: Scene, frame: int) -> Object:
    """The active camera on a scene frame. Raises unless it is perspective or orthographic."""
    camera: Any = chosen(scene, frame)
    if camera is None or camera.type != "CAMERA":
        raise SakugaError(
            "Scene '{}' has no camera: add one, and make it the active camera", scene.name
        )
    if camera.data.type not in ("PERSP", "ORTHO"):
        raise SakugaError(
            "'{}' is panoramic: use a perspective or orthographic camera", camera.name
        )
    return camera


def view_at(scene: Scene, frame: int) -> View:
    """The `View` of the active camera on a scene frame, evaluated in a temporary scene."""
    with TempScene(scene) as temp_scene:
        temp_copy = temp_scene.add_copy(at(scene, frame))
        temp_scene.show(frame)
        return view(scene, temp_scene.evaluated(temp_copy), temp_scene.depsgraph)


def view(scene: Scene, camera: Any, depsgraph: Depsgraph) -> View:
    """The `View` of an evaluated camera, at 100% of the scene's resolution."""
    render = scene.render
    projection = camera.calc_matrix_camera(
        depsgraph,
        x=render.resolution_x,
        y=render.resolution_y,
        scale_x=render.pixel_aspect_x,
        scale_y=render.pixel_aspect_y,
    )
    to_world = pose.checked(camera.data.name, camera.matrix_world)
    to_world[:3, :3] = unit(to_world[:3, :3].T).T
    return View(
        to_world,
        buffers.matrix(projection),
        render.resolution_x,
        camera.data.clip_start,
        camera.data.clip_end,
    )
