"""Measures one checkout's default look on a staged dancer, in a process of its own.

Its arguments are the checkout, the .blend, and `cost`, `line_art` or `flicker`. It writes JSON
beside the file.
"""

import importlib
import json
import os
import sys
import tempfile
from pathlib import Path

sys.path += [str(Path(__file__).resolve().parents[1] / each) for each in ("tools", "tests")]

import bpy
import numpy as np
import pictures
import scenes
from common import seconds
from mathutils import Vector

sakuga = bpy.ops.sakuga
FIRST, FRAMES, TURN = 300, 150, 27
SIDE, CHANGE = 128, 0.1
KEY_LIGHT = -0.7


def staged(path):
    """The dancer with tones and live lines. Returns her head, its height and the light."""
    bpy.ops.wm.open_mainfile(filepath=str(path))
    scene = bpy.context.scene
    rig, light = scene["rig"], pictures.light()
    shine(light, KEY_LIGHT)
    scenes.camera()
    scenes.select(rig)
    sakuga.cel_add()
    sakuga.lines_live()
    head = rig.pose.bones[scene["head"]]
    neck = (rig.matrix_world @ head.bone.head_local).z
    scene.frame_set(FIRST)
    return head, neck, light


def shine(light, angle):
    toward = Vector((np.sin(angle), -np.cos(angle), 0.65))
    light.rotation_euler = toward.to_track_quat("Z", "Y").to_euler()


def aim(head, neck, is_close, angle=0.25):
    """A close-up follows the head. A big head starts low, and gets more room."""
    scene, place = bpy.context.scene, head.id_data.matrix_world @ head.head
    size = 0.25 if neck > 1 else 0.5
    at = place + Vector((0, 0, 0.3 * size)) if is_close else Vector((0, 0, (neck + size) / 2))
    away = Vector((np.sin(angle), -np.cos(angle), 0.08))
    scene.camera.location = at + away * (2.6 * size if is_close else 1.8 * (neck + size))
    scene.camera.rotation_euler = away.to_track_quat("Z", "Y").to_euler()


def cost(head, neck, _):
    """Milliseconds for a frame at 1080p."""
    scene, frames = bpy.context.scene, iter(range(FIRST + 1, FIRST + FRAMES))
    scenes.change(scene.render, resolution_x=1920, resolution_y=1080)
    aim(head, neck, is_close=False)
    scene.camera.location *= 1.7
    return 1000 * seconds(lambda: scene.frame_set(next(frames)), 40)


def line_art_cost(*subject):
    """The same, with Line Art in place of the live lines, and without its intersections."""
    scenes.select(bpy.context.scene["rig"])
    sakuga.lines_clear()
    bpy.ops.object.grease_pencil_add(type="LINEART_SCENE")
    bpy.context.object.modifiers[0].use_intersection = False
    return cost(*subject)


def flicker(frames):
    """Of the figure's pixels, the share that changes and is back within three frames."""
    frames = np.array(frames) ** (1 / 2.2)

    def differ(first, second):
        return (
            np.abs(frames[first:][: len(frames) - 3] - frames[second:][: len(frames) - 3]).max(-1)
            > CHANGE
        )

    returns = differ(0, 1) & (~differ(0, 2) | ~differ(0, 3))
    return returns.sum() / (frames[:-3, ..., 3] > 0.5).sum()


def film(head, neck, light, stages):
    """Render one frame for each of the (frame, is_close, camera's angle, light's angle)."""
    scene, frames = bpy.context.scene, []
    # Nothing is edited, so the check of the results before each render is only a delay.
    checks = bpy.app.handlers.render_init[:]
    bpy.app.handlers.render_init.clear()
    for frame, is_close, turn, sun in stages:
        if frame != scene.frame_current:
            scene.frame_set(frame)
        shine(light, sun)
        aim(head, neck, is_close, turn)
        frames.append(pictures.render(samples=4).clip(0, 1))
    bpy.app.handlers.render_init.extend(checks)
    return frames


def save_sheet(frames, name):
    if folder := os.environ.get("SAKUGA_SHEETS"):
        strip = np.hstack(frames[:: len(frames) // 9][:9])[::-1]
        image = bpy.data.images.new(name, *strip.shape[1::-1], alpha=True, float_buffer=True)
        image.pixels.foreach_set(strip.ravel())
        bpy.context.scene.render.image_settings.file_format = "PNG"
        image.save_render(str(Path(folder, f"{name}.png")))


def flickers(name, subject):
    found = {}
    scenes.change(
        bpy.context.scene.render, resolution_x=SIDE, resolution_y=SIDE, use_persistent_data=True
    )
    turns = np.linspace(0, 2 * np.pi, TURN, endpoint=False)
    for framing, is_close in (("close-up", True), ("full body", False)):
        shots = {
            "turntable": [(FIRST, is_close, each, each + KEY_LIGHT) for each in turns],
            "light orbit": [(FIRST, is_close, 0.25, each) for each in turns],
            "dance": [(FIRST + each, is_close, 0.25, KEY_LIGHT) for each in range(FRAMES)],
        }
        for shot, stages in shots.items():
            frames = film(*subject, stages)
            found[f"{shot}, {framing}"] = flicker(frames)
            save_sheet(frames, f"{name}, {shot}, {framing}")
    return found


if __name__ == "__main__":
    checkout, path, measure = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
    with tempfile.TemporaryDirectory() as folder:
        importlib.import_module("loader").enable(folder, checkout)
        subject = staged(path)
        found = (
            flickers(f"{path.stem}, {checkout.name}", subject)
            if measure == "flicker"
            else {"cost": cost, "line_art": line_art_cost}[measure](*subject)
        )
    path.with_suffix(".json").write_text(json.dumps(found))
    os._exit(0)  # Blender 4.5's module can hang in its shutdown.
