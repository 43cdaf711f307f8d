"""A minute of clips along a curve and over stairs: its time, its joins, its feet and its course."""

import addons
import bpy
import dances
import numpy as np
import performers
import scenes
import sequences
import walkers
from common import fresh, seconds
from sakuga.bridge.animation import pose
from sakuga.jobs.rig import humanoid

sakuga = bpy.ops.sakuga
MINUTE = (
    *(("Idle_Loop", 3), ("Walk_Loop", 16), ("Jog_Fwd_Loop", 10), ("cmu_12_01_walk", 15)),
    *(("Sprint_Loop", 4), ("Walk_Loop", 8), ("Idle_Loop", 2), ("Interact", 0)),
)
PATH = [(0, 0), (0, -6), (0, -12), (0, -20), (20, -40), (-20, -60), (0, -190)]
CHARACTERS = ("Miku v2", "Appearance Miku", "Godette", "Unity-chan")


def listed(name):
    """The character with the minute's clips, and their names and lengths."""
    fresh(24)
    file = dances.CHARACTERS[name]
    if file.endswith((".pmd", ".pmx")):
        rig = addons.mmd_model(file)
    else:
        sakuga.character_import(filepath=scenes.asset(file))
        rig = bpy.context.object
    library = performers.add("ual").rig
    scenes.select(rig)
    for clip, length in MINUTE:
        if clip.startswith("cmu"):
            sakuga.sequence_add_files(filepath=scenes.asset(f"{clip}.bvh"), seconds=length)
        else:
            sakuga.sequence_add(action=clip, seconds=length)
    bpy.data.objects.remove(library)
    return rig, [(each.action.name, each.seconds) for each in rig.sakuga.sequence.clips]


def quality(rig, clips, path):
    """On level ground: the worst join, the worst slide and the farthest from the path."""
    skeleton = pose.skeleton(rig)
    bones = {role: skeleton.names[bone] for role, bone in humanoid.roles(rig, skeleton).items()}
    parts = ("thigh", "shin", "foot", "toe")
    legs = [[bones.get(f"{part}.{side}", bones[f"foot.{side}"]) for part in parts] for side in "LR"]
    # An MMD model's toe is a tip that carries no skin.
    joints = [bone for role, bone in bones.items() if not role.startswith("toe")]
    played = sequences.shown(rig, legs, joints)
    balls = played.legs[:, :, walkers.BALL]
    slide = sequences.slide(sequences.footprints(balls, balls[..., 2] - balls[0, :, 2]))
    beside = sequences.beside(sequences.line_of(path, 0.02), played.pelvis[::3])[0].max()
    return np.max(sequences.join_ratios(rig, clips, legs=legs, bones=joints)), slide, beside


def run():
    if not scenes.ASSETS.is_dir():
        yield "sequence", "skipped", f"no real characters in {scenes.ASSETS}"
        return
    for name in CHARACTERS:
        (rig, clips), path, stairs = listed(name), sequences.curve(PATH), sequences.stairs()
        scenes.select(rig)
        taken = seconds(lambda: sakuga.sequence_bake(path="Path"))
        yield f"sequence, a minute over stairs, {name}", f"{taken:.2f} s", "at most 2"
        bpy.data.objects.remove(stairs)
        sakuga.sequence_bake(path="Path")
        join, slide, beside = quality(walkers.bare(rig), clips, path)
        yield (
            f"sequence, joins, slide and distance from the path, {name}",
            f"{join:.2f}×, {1000 * slide:.1f} mm, {100 * beside:.1f} cm",
            "at most 1.2×, 5 mm, 10 cm",
        )
