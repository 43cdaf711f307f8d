"""Whatever a user edits in a result is still in the file after it is baked again.

`SAKUGA_THOROUGH=1` tries every change of structure, and many more settings.
"""

import os
import random
from collections.abc import Callable
from typing import NamedTuple

import bpy
import pytest
import scenes
from sturdiness import edits, studio

IS_THOROUGH = bool(os.environ.get("SAKUGA_THOROUGH"))
KINDS = {"OBJECT": "objects", "MESH": "meshes", "NODETREE": "node_groups"}
KINDS |= {"MATERIAL": "materials", "ACTION": "actions"}
sakuga = bpy.ops.sakuga


def obj(name):
    """Also after an edit has renamed it."""
    return next(filter(None, map(bpy.data.objects.get, (name, f"My {name}"))))


def longer():
    bpy.context.scene.frame_end += 1


def remodel():
    obj("Body").data.vertices[0].co.x += 0.05
    obj("Body").data.update()


def widen():
    obj("Hero Lines").sakuga.lines.width += 1


def more_links():
    obj("Rope").sakuga.physics.links += 1


def move_target():
    obj("Target").location.z += 0.05


def repose_source():
    scenes.key(obj("Source").pose.bones["head"], "rotation_quaternion", {2: (1, 0.3, 0, 0)})


def shown(name):
    """An object, its mesh and first material, and the node group that it plays."""
    own = obj(name)
    groups = [each.node_group for each in own.modifiers if each.type == "NODES"]
    return [own, own.data, *own.data.materials[:1], *groups]


def played(name):
    return [obj(name).animation_data.action]


def flip_book():
    page = obj("000002 Hero Lines")
    return [*shown("Hero Lines"), page.data]


def crowd():
    worn = [each for each in bpy.data.materials if each.name.startswith("Skin Crowd")]
    return [*shown("Hero Crowd"), *worn]


def sway_layer():
    return [hair().constraints[0].target.animation_data.action]


def hair():
    return next(bone for bone in obj("Hero").pose.bones if bone.constraints)


def sway_constraint_edits():
    path = f"{hair().path_from_id()}.constraints"

    def limit_after(rig):
        hair().constraints.new("LIMIT_ROTATION")
        return lambda rig: [each.type for each in rig.path_resolve(path)]

    return [limit_after], list(edits.settings(hair().constraints[0], f"{path}[0]."))


def make_crowd_of_objects():
    scenes.select(obj("Box"), obj("Flag"))
    sakuga.crowd_from_selected()
    bpy.context.object.name = "Herd"


class Result(NamedTuple):
    operator: str
    blocks: Callable
    change: Callable
    """Changes an input."""
    given: dict = {}
    on: str = ""
    after: tuple = ()
    set_up: Callable = lambda: None
    edits: Callable | None = None
    """The structural edits and the settings, if they are not those of the whole data-block."""
    updates: bool = True
    """Whether Update All makes it again."""
    tries: int = 6

    def bake(self):
        name = self.on or studio.use_of(self.operator).on
        scenes.select(obj(name or "Box"))
        return studio.run(self.operator, **self.given)


RESULTS = {
    "still": Result("lines_generate", lambda: shown("Hero Lines"), widen, {"animated": False}),
    "flip book": Result("lines_generate", flip_book, widen),
    "live lines": Result("lines_live", lambda: shown("Hero Lines"), widen),
    "hull": Result("lines_hull", lambda: shown("Body Hull") + shown("Cape Hull"), remodel),
    "cut tones": Result("cel_bake", lambda: shown("Body Tones"), remodel),
    "cloth": Result("cloth_bake", lambda: shown("Flag"), longer),
    "rope": Result("physics_bake", lambda: shown("Rope"), more_links, after=("rope_add",)),
    "crowd": Result("crowd_bake", crowd, longer),
    "body": Result(
        "body_from_bones",
        lambda: shown("Stick Body"),
        longer,
        on="Stick",
        set_up=lambda: scenes.rig([("bone", (0, 0, 0), (0, 0, 1), None)], "Stick"),
        updates=False,
        tries=2,
    ),
    "retarget": Result("retarget", lambda: played("Hero"), repose_source),
    "ik": Result(
        "ik_bake", lambda: played("Hero"), move_target, {"bone": "hand.L", "target": "Target"}
    ),
    "foot lock": Result("foot_lock", lambda: played("Hero"), longer),
    "prop": Result("physics_bake", lambda: played("Box"), longer),
    "crowd of objects": Result(
        "crowd_bake", lambda: played("Box"), longer, on="Herd", set_up=make_crowd_of_objects
    ),
    "sway": Result("sway_bake", sway_layer, longer),
    "sway to action": Result("sway_to_action", lambda: played("Hero"), longer, updates=False),
    "sway constraints": Result(
        "sway_bake", lambda: [obj("Hero")], longer, edits=sway_constraint_edits
    ),
}


def baked(result):
    """The saved shot with that result in it."""
    studio.load(studio.file_after(*studio.run_of(*studio.needs(result.operator), *result.after)))
    result.set_up()
    assert result.bake() == {"FINISHED"}
    return studio.save("baked")


def trials(result, chance):
    """Each is the number of a data-block, an edit, and whether Update All bakes again."""
    found = []
    for number, block in enumerate(result.blocks()):
        structural, settings = (
            result.edits() if result.edits else (edits.structural(block), [*edits.settings(block)])
        )
        for some, most in ((structural, 99), (settings, 12)):
            chosen = chance.sample(some, min(most if IS_THOROUGH else 3, len(some)))
            found += [(number, edit) for edit in chosen]
    found = found if IS_THOROUGH else chance.sample(found, min(len(found), result.tries))
    return [(*each, result.updates and turn % 2 == 1) for turn, each in enumerate(found)]


def bake_again(result, by_update):
    result.change()
    try:
        if result.operator == "sway_to_action":
            studio.perform("sway_bake")
        studio.stale()
        sakuga.update_all() if by_update else result.bake()
    except RuntimeError as error:  # An edit may rule a bake out, which must then lose nothing.
        assert "Traceback" not in str(error)


def lost(result, number, edit, by_update):
    """How the edit was lost, or nothing."""
    block = result.blocks()[number]
    kind, label = KINDS[block.id_type], f"{block!r} {getattr(edit, 'args', edit)}"
    if (path := edit(block)) is None:
        return ""
    value, uid = edits.read(block, path), block.session_uid
    bpy.context.view_layer.update()
    if edits.read(block, path) != value and hasattr(edit, "args"):
        return ""  # A driver or a key has the last word on this setting.
    owner = next((each for each in bpy.data.objects if each.data == block), None)
    is_shown = owner and owner.name in bpy.context.scene.objects
    bake_again(result, by_update)
    name = next((each.name for each in getattr(bpy.data, kind) if each.session_uid == uid), None)
    if name is None and is_shown:  # The edit may have been carried over to a new mesh.
        name = owner.data.name
    studio.load(studio.save("edited"))
    if name is None or name not in getattr(bpy.data, kind):
        return f"{label}: deleted"
    try:
        now = edits.read(getattr(bpy.data, kind)[name], path)
    except (ValueError, LookupError, AttributeError):
        return f"{label}: gone"
    return "" if now == value else f"{label}: {value} became {now}"


@pytest.mark.slow
@pytest.mark.parametrize("name", RESULTS)
def test_any_edit_is_still_in_the_file_after_baking_again(name):
    result, losses = RESULTS[name], []
    path = baked(result)
    for trial in trials(result, random.Random(name + os.environ.get("SAKUGA_SEED", ""))):
        studio.load(path)
        losses.append(lost(result, *trial))
    assert losses
    assert not any(losses), "\n".join(filter(None, losses))
