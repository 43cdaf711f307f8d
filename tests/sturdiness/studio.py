"""A tiny shot in which every operator has work to do, and how each is used there."""

import json
import struct
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import bpy
import measure
import numpy as np
import pytest
import scenes
from sakuga import properties
from sakuga.jobs.update import auto_update

sakuga = bpy.ops.sakuga
OPERATORS = dir(sakuga)
FOLDER = Path(tempfile.mkdtemp())
FRAMES = 4
FORMAT = properties.FORMAT_VERSION


class Use(NamedTuple):
    """An operator that is not in `USES` is run on the hero, with no arguments."""

    on: str = "Hero"
    """The active object. None, for an operator that heeds none."""
    given: dict = {}
    after: tuple = ()
    """The operators that it needs to have run."""
    is_slow: bool = False
    """It takes a second even here, and so is tried less often."""
    needs_lids: bool = False
    """The body gets a shape key for it. Other tests move vertices, which shape keys would hide."""


_REACH = {"bone": "hand.L", "target": "Target"}
_CROWD = Use("Hero Crowd", after=("crowd_add",))
_SWAY = Use(after=("sway_setup",))
USES = {
    "blink_bake": Use(needs_lids=True),
    "blink_clear": Use(after=("blink_bake",)),
    "body_from_bones": Use(is_slow=True),
    "character_import": Use(None, {"filepath": str(FOLDER / "guest.glb")}),
    "cloth_setup": Use("Flag"),
    "cloth_bake": Use("Flag", after=("cloth_setup",)),
    "cloth_clear": Use("Flag", after=("cloth_bake",)),
    "cloth_preset": Use("Flag", {"preset": "SILK"}, ("cloth_setup",)),
    "collider_add": Use("Floor"),
    "cel_clear": Use(after=("cel_add", "cel_bake")),
    "collider_remove": _SWAY,
    "contact_remove": Use(after=("contact_add",)),
    "crowd_add": Use(given={"count": 3, "goal": "Target", "location": (0, 3, 0)}),
    "crowd_agent_promote": _CROWD._replace(after=("crowd_bake",)),
    "crowd_agent_remove": _CROWD,
    "crowd_bake": _CROWD,
    "crowd_character_add": _CROWD._replace(given={"character": "Flag"}),
    "crowd_character_remove": _CROWD._replace(after=("crowd_character_add",)),
    "crowd_clear": _CROWD._replace(after=("crowd_bake",)),
    "crowd_clip_add": _CROWD,
    "crowd_clip_remove": _CROWD._replace(after=("crowd_clip_add",)),
    "crowd_preset": _CROWD._replace(given={"preset": "PANIC", "target": "Target"}),
    "crowd_rule_add": _CROWD,
    "crowd_rule_move": _CROWD._replace(given={"direction": "DOWN"}),
    "crowd_rule_remove": _CROWD,
    "crowd_state_add": _CROWD,
    "crowd_state_move": _CROWD._replace(given={"direction": "DOWN"}),
    "crowd_state_remove": _CROWD,
    "crowd_scatter": _CROWD._replace(given={"new_seed": True}),
    "expression_assign": Use(given={"expression": "aa", "shape_key": "blink"}, needs_lids=True),
    "export_fbx": Use(given={"filepath": str(FOLDER / "clips.fbx")}),
    "export_svg": Use(given={"filepath": str(FOLDER / "drawing.svg"), "fills": True}),
    "export_web": Use(given={"filepath": str(FOLDER / "hero.html")}),
    "face_mark": Use("Flag"),
    "face_select": Use("Flag", {"region": "HAIR"}),
    "foot_lock": Use(given={"ground": "Floor"}),
    "humanoid_assign": Use(given={"role": "head", "bone": "head"}),
    "ik_bake": Use(after=("ik_goal_add",)),
    "ik_goal_add": Use(given={"bone": "hand.R"}),
    "ik_goal_remove": Use(after=("ik_goal_add",)),
    "ik_solve": Use(given=_REACH),
    "lines_clear": Use(after=("lines_hull",)),
    "lines_generate": Use(given={"animated": True}),
    "lines_leave_out": Use(given={"material": "Skin"}, after=("lines_hull",)),
    "look_at_clear": Use(after=("look_at_bake",)),
    "mannequin_add": Use(None, is_slow=True),
    "physics_bake": Use(None, after=("rigid_setup",)),
    "physics_clear": Use(None, after=("rope_add", "ragdoll_setup", "physics_bake")),
    "physics_remove": Use("Box", after=("physics_bake",)),
    "puppet": Use(given={"bone": "hand.L", "location": (0.3, -0.2, 1.1)}),
    "puppet_pin": Use(given={"bone": "hand.R"}),
    "results_accept": Use(None, after=("ik_bake", "ik_goal_remove", "humanoid_assign")),
    "retarget": Use(after=("retarget_pairs",)),
    "retarget_files": Use(given={"filepath": str(FOLDER / "clip.bvh")}),
    "retarget_pairs": Use(given={"source": "Source"}),
    "retarget_preset_add": Use(given={"name": "Mine"}, after=("retarget_pairs",)),
    "rigid_setup": Use("Box"),
    "rope_add": Use("Box"),
    "sequence_add": Use(given={"seconds": 0.5}),
    "sequence_add_files": Use(given={"filepath": str(FOLDER / "clip.bvh")}),
    "sequence_bake": Use(after=("sequence_add", "sequence_add_files")),
    "sequence_move": Use(after=("sequence_add", "sequence_add_files")),
    "sequence_remove": Use(after=("sequence_add",)),
    "sway_assign": _SWAY._replace(given={"bone": "hand.L"}),
    "sway_bake": _SWAY,
    "sway_clear": Use(after=("sway_bake",)),
    "sway_from_vrm": Use(given={"filepath": str(FOLDER / "hero.vrm")}),
    "sway_group_add": Use(given={"bone": "hand.R"}),
    "sway_group_remove": Use(after=("sway_bake",)),
    "sway_preset": _SWAY._replace(given={"preset": "CAPE"}),
    "sway_preset_add": _SWAY._replace(given={"name": "Mine"}),
    "sway_rig": Use("Cape", {"chains": 2, "bones": 1}),
    "sway_to_action": Use(after=("sway_bake",)),
    "update_all": Use(None, after=("foot_lock", "sway_bake", "ik_solve")),
    "web_clips_tick": Use(given={"export": False}),
}


def use_of(operator):
    return USES.get(operator, Use())


def aim(operator):
    """Select what the operator is for, and return it."""
    name, body = use_of(operator).on, bpy.data.objects.get("Body")
    if use_of(operator).needs_lids and body and body.data.is_editable and not body.data.shape_keys:
        body.shape_key_add(name="Basis")
        scenes.change(body.shape_key_add(name="blink"), value=0).data[12].co.z -= 0.01
    return name and scenes.select(bpy.data.objects[name])


def run(operator, *how, **more):
    """Presets go to a new folder, and never to the user's own."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(bpy.utils, "user_resource", lambda *_, **__: folder)
        return getattr(sakuga, operator)(*how, **use_of(operator).given | more)


def perform(*operators):
    for operator in operators:
        aim(operator)
        assert run(operator) == {"FINISHED"}


def needs(operator):
    """All that must run before it, in order."""
    return tuple(each for one in use_of(operator).after for each in (*needs(one), one))


def obj(name):
    return bpy.data.objects[name]


def stale():
    """The labels of the notices, once the timer has nothing left to do."""
    while auto_update._tick() is not None:
        pass
    return {each.label for each in auto_update.notices()}


def stale_afresh():
    """The same after every result has been looked at again, as any edit may have it be."""
    for each in bpy.data.objects:
        each.update_tag()
    return stale()


def load(path):
    bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False)


def save(name):
    path = FOLDER / f"{name}.blend"
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, compress=False)
    return path


@cache
def file_after(*operators):
    """A saved file of the shot, in which those operators have run."""
    if operators:
        load(file_after(*operators[:-1]))
        perform(operators[-1])
    else:
        bpy.ops.wm.read_homefile(use_empty=True)
        _build()
    return save(f"shot {hash(operators)}")


def run_of(*operators):
    """Those, each after what it needs."""
    return tuple(dict.fromkeys(each for one in operators for each in (*needs(one), one)))


def shown(objects, frames=range(1, FRAMES + 1)):
    """Where Blender puts the vertices of the meshes among the objects, on each frame."""
    meshes = [obj for obj in objects if obj.type == "MESH"]
    return measure.over(frames, lambda: np.concatenate([*map(measure.vertices, meshes)]))


def played(name):
    """The numbers that place a mesh's vertices, or a crowd's agents, on all frames."""
    obj, taken = bpy.data.objects[name], []
    for frame in range(1, FRAMES + 1):
        measure.at(frame)
        taken += [measure.vertices(obj).ravel(), measure.agents(obj).ravel()]
    return np.concatenate(taken)


def _build():
    scene = scenes.change(bpy.context.scene, frame_end=FRAMES)
    hero, source = _figure("Hero", 1), _figure("Source", -1)
    source.location.x = 2
    _skin(hero)
    _sheet("Cape", 0.15, 1.3).parent = hero
    _sheet("Flag", 0, 1.5).location.x = -1
    scenes.mesh("Floor", [(-9, -9, 0), (9, -9, 0), (9, 9, 0), (-9, 9, 0)], [(0, 1, 2, 3)])
    corners = [(x, y, z) for x in (-0.1, 0.1) for y in (-0.1, 0.1) for z in (-0.1, 0.1)]
    sides = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    scenes.mesh("Box", corners, sides).location = (1, 1, 0.6)
    scenes.add("Target", location=(0.3, -0.2, 1.1))
    scenes.add("Sun", bpy.data.lights.new("Sun", "SUN"), rotation_euler=(1, 0.6, 0))
    scenes.camera((0, -4, 1), (0, 0, 0.9), (64, 64))
    scene.sakuga.physics.pre_roll = 0
    for obj in (hero, bpy.data.objects["Flag"]):
        obj.sakuga.world.pre_roll = 0
    scene.frame_set(2)
    _write_inputs(source)


def _figure(name, way):
    rows = [
        ("hips", (0, 0, 0.9), (0, 0, 1), None),
        ("spine", (0, 0, 1), (0, 0, 1.35), "hips"),
        ("head", (0, 0, 1.35), (0, 0, 1.6), "spine"),
        *scenes.chain("hair", [(0, 0.1, 1.55), (0, 0.2, 1.4), (0, 0.22, 1.2)], "head"),
    ]
    for side, x in (("L", 1), ("R", -1)):
        arm = [(0.15 * x, 0, 1.3), (0.32 * x, 0.02, 1.1), (0.48 * x, 0, 0.92), (0.55 * x, 0, 0.85)]
        leg = [(0.09 * x, y, z) for y, z in ((0, 0.86), (-0.03, 0.48), (0, 0.07), (-0.13, 0.02))]
        for parts, joints, parent in (
            (("upper_arm", "forearm", "hand"), arm, "spine"),
            (("thigh", "shin", "foot"), leg, "hips"),
        ):
            for number, part in enumerate(parts):
                rows.append((f"{part}.{side}", *joints[number : number + 2], parent))
                parent = rows[-1][0]
    rig = scenes.rig(rows, name)
    turns = {1: (1, 0, 0, 0), FRAMES: (1, 0.2 * way, 0, 0.1)}
    scenes.key(rig.pose.bones["spine"], "rotation_quaternion", turns)
    scenes.key(rig.pose.bones["hips"], "location", {1: (0, 0, 0), FRAMES: (0.01, -0.01, 0)})
    return rig


def _skin(rig):
    """A spindle round each bone."""
    ring = [(0.05, 0, 0), (0, 0, 0.05), (-0.05, 0, 0), (0, 0, -0.05)]
    sides = [(n, (n + 1) % 4, 4) for n in range(4)] + [((n + 1) % 4, n, 5) for n in range(4)]
    points, faces = [], []
    for bone in rig.data.bones:
        own = np.array([*ring, (0, -bone.length / 2, 0), (0, bone.length / 2, 0)])
        matrix = np.array(bone.matrix_local)
        faces += (np.array(sides) + len(points)).tolist()
        points += list((own + (0, bone.length / 2, 0)) @ matrix[:3, :3].T + matrix[:3, 3])
    body = scenes.mesh("Body", points, faces, parent=rig)
    body.data.materials.append(bpy.data.materials.new("Skin"))
    body.modifiers.new("Armature", "ARMATURE").object = rig
    for number, bone in enumerate(rig.data.bones):
        body.vertex_groups.new(name=bone.name).add(range(6 * number, 6 * number + 6), 1, "REPLACE")


def _sheet(name, y, top):
    points = [(x, y + 0.2 * down, top - down) for down in (0, 0.25, 0.5) for x in (-0.15, 0, 0.15)]
    return scenes.mesh(name, points, [(n, n + 3, n + 4, n + 1) for n in (0, 1, 3, 4)])


def _write_inputs(source):
    scenes.select(source)
    bpy.ops.export_anim.bvh(filepath=str(FOLDER / "clip.bvh"), frame_start=1, frame_end=FRAMES)
    bpy.ops.export_scene.gltf(
        filepath=str(FOLDER / "guest.glb"), use_selection=True, export_animations=False
    )
    springs = {"secondaryAnimation": {"boneGroups": [{"bones": [0]}]}}
    nodes = [{"name": "hair0", "children": [1]}, {"name": "hair1", "translation": [0, -0.2, 0]}]
    text = json.dumps({"nodes": nodes, "extensions": {"VRM": springs}}).encode()
    header = struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON")
    (FOLDER / "hero.vrm").write_bytes(header + text)
