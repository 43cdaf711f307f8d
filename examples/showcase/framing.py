"""Places a character in the yard for whatever motion she has, and has a camera follow her."""

from math import atan2, pi, radians

import bpy
import numpy as np

from . import stage

BACK_OF_YARD = 1.5
"""The Y that she stays in front of, where the ground is level."""
LENS, SENSOR_HEIGHT = 35, 36 * 9 / 16


def joints(rig):
    """For each part of the humanoid map, its place in the world on each frame, (frames, 3)."""
    scene, rows = bpy.context.scene, []
    bones = {part.name: part.bone for part in rig.sakuga.humanoid.parts if part.bone}
    for frame in range(scene.frame_start, scene.frame_end + 1):
        scene.frame_set(frame)
        rows.append([rig.matrix_world @ rig.pose.bones[bone].head for bone in bones.values()])
    scene.frame_set(scene.frame_start)
    return dict(zip(bones, np.array(rows).swapaxes(0, 1), strict=True))


def place(rig):
    """Turn her to the camera, aslant if she travels and side-on if she lies down, in the yard."""
    parts, holder = joints(rig), stage.add("Place")
    left = (parts["thigh.L"] - parts["thigh.R"]).mean(0)
    travels = np.ptp(parts["hips"][:, :2], axis=0).max() > 2
    lies = parts["head"][:, 2].min() < 0.4 * parts["head"][:, 2].max()
    angle = radians(95 if lies else 50 if travels else 12)
    holder.rotation_euler.z = angle - atan2(left[1], left[0])
    path = parts["hips"] @ np.array(holder.rotation_euler.to_matrix()).T
    holder.location = (
        -(path[:, 0].min() + path[:, 0].max()) / 2,
        BACK_OF_YARD - path[:, 1].max(),
        0,
    )
    stage.top_of(rig).parent = holder


def camera(rig, height):
    """It follows her smoothly, and draws back as far as it takes to keep all of her in view."""
    scene = bpy.context.scene
    frames = range(scene.frame_start, scene.frame_end + 1)
    low, high = np.array([_bounds(rig, frame) for frame in frames]).swapaxes(0, 1)
    scene.frame_set(scene.frame_start)
    second = round(scene.render.fps)
    aim = _smoothed((low + high) / 2, second)
    top = _smoothed(_highest_nearby(np.maximum(high[:, 2], height), second // 2), second // 2)
    aim[:, 2] = top / 2
    distance = 1.3 * top * LENS / SENSOR_HEIGHT

    obj, target = stage.add("Camera", bpy.data.cameras.new("Camera")), stage.add("Aim")
    obj.data.lens, obj.data.clip_end = LENS, 1000
    obj.constraints.new("TRACK_TO").target = target
    orbit = np.linspace(radians(-14), radians(2), len(frames)) - pi / 2
    away = np.column_stack([np.cos(orbit), np.sin(orbit), np.full(len(frames), 0.14)])
    for part, path in ((obj, aim + distance[:, None] * away), (target, aim)):
        stage.key(part, "location", dict(zip(frames, path, strict=True)))
    return obj


def _bounds(rig, frame):
    bpy.context.scene.frame_set(frame)
    points = stage.vertices(rig)
    return points.min(0), points.max(0)


def _windows(values, reach):
    padded = np.pad(values, [(reach, reach)] + [(0, 0)] * (values.ndim - 1), "edge")
    return np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1, axis=0)


def _smoothed(values, reach):
    weights = np.hanning(2 * reach + 1)
    return _windows(values, reach) @ (weights / weights.sum())


def _highest_nearby(values, reach):
    return _windows(values, reach).max(-1)
