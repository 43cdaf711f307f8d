"""Saves format_1.blend: the mannequin with every kind of result, as Blender 4.5 stores it.

Run it with Blender 4.5's Python module. The file stands for those that users have saved, so it is
made again only while format 1 is unreleased.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
FRAMES = 4


def build():
    import bpy
    import scenes
    from sturdiness import format_1

    sakuga = bpy.ops.sakuga
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = scenes.change(bpy.context.scene, frame_end=FRAMES)
    scenes.camera((0, -5, 1), (0, 0, 0.8), (64, 64))
    sakuga.mannequin_add()
    rig = scenes.change(bpy.context.object, name="Hero")
    for part in rig.children:
        scenes.select(part)
        part.modifiers.new("Coarse", "DECIMATE").ratio = min(1, 80 / len(part.data.polygons))
        part.modifiers.move(len(part.modifiers) - 1, 0)
        bpy.ops.object.modifier_apply(modifier="Coarse")
    scenes.play(rig, "Run")
    for track in list(rig.animation_data.nla_tracks):
        rig.animation_data.nla_tracks.remove(track)
    bpy.data.batch_remove([each for each in bpy.data.actions if each.name != "Run"])
    source = scenes.add("Source", rig.data, location=(3, 0, 0))
    scenes.key(source.pose.bones["head"], "rotation_quaternion", {1: (1, 0, 0, 0), 4: (1, 1, 0, 0)})

    scenes.select(rig)
    sakuga.sway_setup()
    sakuga.ik_goal_add(bone="hand.L")
    sakuga.retarget_pairs(source="Source")
    sakuga.crowd_add(count=3, location=(0, 4, 0))
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=3, y_subdivisions=3, size=1, rotation=(1, 0, 0))
    scenes.change(bpy.context.object, name="Flag", location=(-1, 0, 1))
    sakuga.cloth_setup()
    bpy.ops.mesh.primitive_cube_add(size=0.2, location=(1, 0, 1))
    sakuga.rigid_setup()
    sakuga.rope_add(start=scenes.add("Hook", location=(0.5, 0, 1.5)).name, end="Cube")
    scenes.select(scenes.add("Faller", rig.data, location=(-3, 0, 0.5)))
    sakuga.ragdoll_setup(release=1)
    for path, value in format_1.SETTINGS.items():
        owner, _, name = path.rpartition(".")
        setattr(bpy.data.path_resolve(owner), name, value)
    for step in format_1.BAKES:
        format_1.bake(*step)
    scene["played"] = format_1.played().tolist()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, format_1.PATH.name)
        bpy.data.libraries.write(str(path), {scene, *bpy.data.actions}, compress=True)
        shutil.copy(path, format_1.PATH)


if __name__ == "__main__":
    sys.path += [str(HERE.parent), str(HERE.parents[1] / "tools")]
    os.environ["BLENDER_USER_RESOURCES"] = tempfile.mkdtemp()
    import bpy
    import loader

    assert bpy.app.version[:2] == (4, 5)
    loader.enable(tempfile.mkdtemp())
    build()
