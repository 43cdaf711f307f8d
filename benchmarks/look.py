"""The default look on real characters, beside the plain one: its cost, and its flicker.

`SAKUGA_DANCERS` narrows the characters, and `SAKUGA_SHEETS` names a folder for contact sheets.
"""

import os
from pathlib import Path

import bpy
import dances
import inks
import numpy as np
import pictures
import scenes
from common import fresh, seconds
from mathutils import Vector
from sakuga.bridge.animation import pose
from sakuga.jobs.rig import humanoid
from sakuga.jobs.update import auto_update

sakuga = bpy.ops.sakuga
FIRST, FRAMES, TURN = 300, 150, 27
SIDE, CHANGE = 128, 0.1
KEY_LIGHT = -0.7


def staged(name, is_plain):
    """The dancer with tones and live lines. Returns her head, her height and the light."""
    fresh(1)
    rig = dances.dancer(name, FIRST, FIRST + FRAMES)
    light = pictures.light()
    shine(light, KEY_LIGHT)
    scenes.camera()
    if is_plain:
        inks.use_plain_look()
    scenes.select(rig)
    sakuga.cel_add(plain=is_plain)
    sakuga.lines_live()
    skeleton = pose.skeleton(rig)
    head = rig.pose.bones[skeleton.names[humanoid.roles(rig, skeleton)["head"]]]
    neck = (rig.matrix_world @ head.bone.head_local).z
    bpy.context.scene.frame_set(FIRST)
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


def frame_cost():
    scene = bpy.context.scene
    frames = iter(range(FIRST + 1, FIRST + FRAMES))
    return 1000 * seconds(lambda: scene.frame_set(next(frames)), 12)


def costs(name):
    """Milliseconds for a frame at 1080p: plain, default, and with shadows in the viewport."""
    found = []
    for is_plain in (True, False):
        head, neck, _ = staged(name, is_plain)
        scenes.change(bpy.context.scene.render, resolution_x=1920, resolution_y=1080)
        aim(head, neck, is_close=False)
        bpy.context.scene.camera.location *= 1.7
        found.append(frame_cost())
    bpy.data.objects["Cast Shadows"].modifiers[0].show_viewport = True
    auto_update.catch_up()
    return [*found, frame_cost()]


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


def flickers(name, is_plain):
    subject, found = staged(name, is_plain), {}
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
            save_sheet(frames, f"{name}, {'plain' if is_plain else 'default'}, {shot}, {framing}")
    return found


def run():
    wanted = os.environ.get("SAKUGA_DANCERS", ",".join(dances.CHARACTERS)).split(",")
    for name in wanted:
        plain, default, shadowed = costs(name)
        text = f"{default:.0f} ms; {shadowed:.0f} with shadows"
        yield f"A frame of {name}, with tones and live lines", text, f"plain: {plain:.0f} ms"
        default, plain = flickers(name, False), flickers(name, True)
        for shot, share in default.items():
            yield f"Flicker of {name}: {shot}", f"{share:.2%}", f"plain: {plain[shot]:.2%}"
