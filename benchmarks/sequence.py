"""A minute of clips along a curve and over stairs: its time, its joins, its feet and its course."""

import addons
import bpy
import control_rigs
import dances
import numpy as np
import performers
import scenes
import sequences
import soles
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
CHARACTERS = ("Miku v2", "Appearance Miku", "Godette", "Unity-chan", "Rigify")


def listed(name):
    """The character with the minute's clips, and their names and lengths."""
    fresh(24)
    file = dances.CHARACTERS.get(name)
    if file is None:
        rig = control_rigs.rigify()
    elif file.endswith((".pmd", ".pmx")):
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


def bones_of(rig):
    skeleton = pose.skeleton(rig)
    return {role: skeleton.names[bone] for role, bone in humanoid.roles(rig, skeleton).items()}


def quality(rig, clips, path):
    """The worst join by the fastest joint and by each, and the farthest from the path."""
    # An MMD model's toe is a tip that carries no skin.
    bones = {role: bone for role, bone in bones_of(rig).items() if not role.startswith("toe")}
    arguments = {"legs": [[bones[f"thigh.{side}"]] for side in "LR"], "bones": [*bones.values()]}
    pelvis = sequences.shown(rig, **arguments).pelvis
    beside = sequences.beside(sequences.line_of(path, 0.02), pelvis[::3])[0].max()
    turns = sequences.join_turns(rig, clips, **arguments)
    return np.divide(*turns.max(2)).max(), sequences.joint_ratios(turns, bones).max(), beside


def run():
    if not scenes.ASSETS.is_dir():
        yield "sequence", "skipped", f"no real characters in {scenes.ASSETS}"
        return
    for name in CHARACTERS:
        (rig, clips), path, stairs = listed(name), sequences.curve(PATH), sequences.stairs()
        scenes.select(rig)
        taken = seconds(lambda: sakuga.sequence_bake(path="Path"))
        yield f"sequence, a minute over stairs, {name}", f"{taken:.2f} s", "at most 2"
        if name == "Rigify":  # It has no mesh.
            continue
        own = soles.vertices_of(rig, [bones_of(rig)[f"foot.{side}"] for side in "LR"], most=60)
        on_stairs = soles.judged(rig, own, stairs, range(1, 500))
        bpy.data.objects.remove(stairs)
        sakuga.sequence_bake(path="Path")
        for place, (_, slide, depth) in (("stairs", on_stairs), ("level", soles.judged(rig, own))):
            yield (
                f"sequence, the shoes' slide and depth, {place}, {name}",
                f"{1000 * slide:.1f} mm, {1000 * depth:.1f} mm",
                "at most 5 mm, 5 mm",
            )
        join, joint, beside = quality(walkers.bare(rig), clips, path)
        yield (
            f"sequence, joins by the fastest and by each joint, and off the path, {name}",
            f"{join:.2f}×, {joint:.2f}×, {100 * beside:.1f} cm",
            "at most 1.2×, 1.2×, 10 cm",
        )
