"""Saves format_1_shot.blend: the studio's shot with the results that format_1.blend lacks.

Run it with Blender 4.5's Python module, and give it a checkout of the release (commit a6c8f59),
whose own code then makes and saves the results. The file is not made again.
"""

import os
import sys
import tempfile
from pathlib import Path

PATH = Path(__file__).resolve().with_name("format_1_shot.blend")


def build():
    import bpy
    import scenes
    from sturdiness import studio

    sakuga = bpy.ops.sakuga
    studio.load(studio.file_after(*studio.run_of("retarget", "foot_lock", "sway_setup")))
    scenes.select(studio.obj("Hero"))
    sakuga.ik_bake(bone="hand.L", target="Target")
    studio.perform("sway_bake", "cloth_setup", "cloth_bake", "rigid_setup", "physics_bake")
    studio.perform("cel_add", "cel_bake", "lines_hull")

    source = studio.obj("Source")
    dancer = scenes.select(scenes.add("Dancer", source.data, location=(-3, 0, 0)))
    sakuga.retarget(source="Source", fit_range=True)
    sakuga.ik_body_goals()
    dancer.sakuga.ik.goals[0].target.location.z += 0.05
    sakuga.ik_bake()
    scenes.select(studio.obj("Flag"))
    sakuga.lines_generate(animated=True)
    sakuga.update_all()
    assert not studio.stale()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, PATH.name)
        bpy.data.libraries.write(str(path), {bpy.context.scene, *bpy.data.actions}, compress=True)
        PATH.write_bytes(path.read_bytes())


if __name__ == "__main__":
    release = Path(sys.argv[1])
    sys.path[:1] = [str(release / "tests"), str(release / "tools")]
    os.environ["BLENDER_USER_RESOURCES"] = tempfile.mkdtemp()
    import bpy
    import loader

    assert bpy.app.version[:2] == (4, 5)
    loader.enable(tempfile.mkdtemp())
    build()
    os._exit(0)
