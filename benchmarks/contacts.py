"""Every source on every character, without contacts and with them, judged on the skinned meshes.

`SAKUGA_DANCERS` narrows the characters, and `SAKUGA_SHEETS` names a folder for contact sheets.
"""

import os

import addons
import bpy
import dances
import look_shots
import numpy as np
import performers
import pictures
import scenes
import touches
from common import fresh
from mathutils import Vector
from touches import Body

CHARACTERS = (*dances.CHARACTERS, "mannequin", "mage", "ual", "sintel", "female", "dress")
CLIPS = {
    "dance": [""],
    "walk": [""],
    "jumps": [""],
    "ual": ["Walk_Loop", "Crouch_Fwd_Loop", "Fixing_Kneeling", "Sitting_Idle_Loop", "Sword_Attack"],
    "mage": ["Sit_Floor_Idle", "2H_Melee_Attack_Chop", "Cheer"],
    "dress": [performers.CASTS["dress"].clip],
    "robot": [performers.CASTS["robot"].clip],
    "Unity-chan": ["WIN00", "UMATOBI00", "DAMAGED01"],
}
FALLS = {"ual": ["Death01", "Roll"], "mage": ["Lie_Down", "Death_A"]}
SAMPLES, LONGEST = 12, 400
SLOWEST = 1.5
"""In degrees a frame. A joint whose largest step is smaller counts as having this one."""
COLUMNS = (
    "under the floor",
    "hover",
    "in the body",
    "gap between hands",
    "hover under weight",
    "hover at the end",
)


def character(name):
    """Her rig, as her users import her."""
    if name not in dances.CHARACTERS:
        return performers.add(name, "", bare=False).rig
    path = dances.CHARACTERS[name]
    if path.endswith((".pmd", ".pmx")):
        return addons.mmd_model(path)
    bpy.ops.sakuga.character_import(filepath=scenes.asset(path))
    return bpy.context.object


def source_rig(name, clip):
    if name == "dance":
        rig = addons.mmd_dance(addons.mmd_model(addons.MIKU))
        scenes.change(rig.animation_data.action, use_frame_range=True, frame_range=(850, 1450))
        return rig
    if name == "Unity-chan":
        bpy.ops.sakuga.character_import(
            filepath=scenes.asset(f"unitychan/Animations/unitychan_{clip}.fbx")
        )
        return bpy.context.object
    return performers.add(name, clip or None, bare=False).rig


def sheet(target, frames, name):
    """The floor is the pictures' lower edge."""
    scene, shots = bpy.context.scene, []
    camera = scene.camera or scenes.camera(size=(160, 160), type="ORTHO")
    camera.data.ortho_scale, away = 1.4 * target.height, Vector((0.6, -1, 0))
    for obj in (each for each in scene.objects if each.type == "MESH"):
        obj.visible_camera = obj.visible_shadow = obj in target.meshes
    if not scene.world:
        scene.world = bpy.data.worlds.new("Sky")
        pictures.light((0.3, -1, 0.8))
    for frame in np.linspace(frames[0], frames[-1], 9, dtype=int).tolist():
        scene.frame_set(frame)
        middle = Vector((*target.points()[target.is_firm, :2].mean(0), 0.7 * target.height))
        camera.location = middle + away * 3 * target.height
        camera.rotation_euler = away.to_track_quat("Z", "Y").to_euler()
        shots.append(pictures.render(samples=4))
    look_shots.save_sheet(shots, name)


def measured(source, target, clip, name):
    """Without contacts and with them, the worst of each of `COLUMNS`; and the growth of steps."""
    if clip in bpy.data.actions:
        scenes.play(source.rig, clip)
    rate, worst, steps = 120 * (source.rig.name in ("walk", "jumps")), [], []
    for contacts in (False, True):
        frames = touches.retargeted(source, target, contacts=contacts, source_fps=rate)
        some = frames[:: len(frames) // SAMPLES + 1]
        found = touches.judged(source, target, [*some, frames[-1]])
        worst.append([*found.max(0), found[-1, 1]])
        steps.append(target.largest_steps(frames[:LONGEST]))
    if os.environ.get("SAKUGA_SHEETS") and (is_fall(clip) or not clip):
        sheet(target, some, name)
    return np.array(worst), max(
        steps[1][bone] / max(each, SLOWEST) for bone, each in steps[0].items()
    )


def is_fall(clip):
    return any(clip in clips for clips in FALLS.values())


def of_character(name):
    """By clip, what `measured` gives."""
    found = {}
    for owner, clips in CLIPS.items():
        groups = (
            [[each] for each in clips] if owner == "Unity-chan" else [clips + FALLS.get(owner, [])]
        )
        for group in groups:

            def make(owner=owner, clip=group[0]):
                fresh(1)
                bpy.context.scene["source"] = source_rig(owner, clip)

            scenes.opened(f"{owner} {group[0]}".replace("|", " "), make)
            source, target = Body(bpy.context.scene["source"]), Body(character(name))
            found |= {
                (owner, clip): measured(source, target, clip, f"{owner} {clip} on {name}")
                for clip in group
            }
    return found


def run():
    for name in os.environ.get("SAKUGA_DANCERS", ",".join(CHARACTERS)).split(","):
        found = of_character(name)
        for label, falls in (("upright", False), ("falling and lying", True)):
            own = {key: each for key, each in found.items() if is_fall(key[1]) == falls}
            pure, kept = 100 * np.max([worst for worst, _ in own.values()], 0)
            at = np.argmax([worst[1] for worst, _ in own.values()], 0)
            cells = (
                f"{column} {each:.1f}% ({' '.join(list(own)[n]).strip()})"
                for column, each, n in zip(COLUMNS, kept, at, strict=True)
            )
            growth = max(each for _, each in own.values())
            without = ", ".join(f"{each:.1f}%" for each in pure)
            yield (
                f"Contacts of {name}, {label}",
                f"{', '.join(cells)}; steps {growth:.2f}×",
                f"without: {without}",
            )
