"""Live lines of a collection that is instanced."""

import bpy
import inks
import numpy as np
import pictures
import pytest
import scenes
from sakuga.jobs.update import auto_update

sakuga = bpy.ops.sakuga


def inked_collection():
    """A ball and its lines, out of the picture."""
    scenes.camera(size=(120, 120))
    ball, cast = inks.ball(location=(0, 0, 30)), bpy.data.collections.new("Cast")
    ball.data.materials.append(pictures.material()[0])
    inks.glow(ball.active_material.node_tree, "ShaderNodeOutputMaterial")
    sakuga.lines_live(width=3)
    for obj in (ball, inks.lines()):
        cast.objects.link(obj)
    cast.instance_offset = ball.location
    return cast


def instance(cast, **values):
    return scenes.add("Extra", instance_type="COLLECTION", instance_collection=cast, **values)


def widths(engine="CYCLES"):
    picture = pictures.render(engine, samples=16)
    return inks.ring_widths(picture[..., 3] - picture[..., 1])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("is_linked", "engine"), [(False, "CYCLES"), (True, "CYCLES"), (False, "EEVEE")]
)
def test_an_instance_has_its_lines_where_it_stands(tmp_path, is_linked, engine):
    cast = inked_collection()
    if is_linked:
        bpy.data.libraries.write(str(tmp_path / "cast.blend"), {cast})
        bpy.ops.wm.read_homefile(use_empty=True)
        with bpy.data.libraries.load(str(tmp_path / "cast.blend"), link=True) as (_, wanted):
            wanted.collections = ["Cast"]
        cast = wanted.collections[0]
        scenes.camera(size=(120, 120))
    extra = instance(cast, rotation_euler=(0.5, 0, 2), scale=(0.7,) * 3)
    assert np.allclose(widths(engine), 3, atol=0.3)
    scenes.change(extra, location=(0, 2, 0), scale=(1.5,) * 3)
    assert np.allclose(widths(engine), 3, atol=0.3)


@pytest.mark.slow
def test_an_instances_lines_follow_the_set_and_go_with_it_or_with_the_instance():
    cast = inked_collection()
    before = set(bpy.context.scene.objects)
    extra = instance(cast)
    auto_update.catch_up()
    inks.lines().sakuga.lines.width = 5
    assert np.allclose(widths(), 5, atol=0.3)
    scenes.select(extra)
    bpy.ops.object.delete()
    auto_update.catch_up()
    bpy.data.orphans_purge(do_local_ids=False)
    assert set(bpy.context.scene.objects) == before
    extra = instance(cast)
    auto_update.catch_up()
    scenes.select(bpy.data.objects["Ball"])
    sakuga.lines_clear()
    assert not (
        bpy.data.node_groups or "Ink" in bpy.data.materials or "sakuga_has_own_lines" in extra
    )


@pytest.mark.slow
def test_an_instance_within_an_instance_has_its_lines_where_it_stands():
    inner, street = (
        instance(inked_collection(), scale=(0.5,) * 3),
        bpy.data.collections.new("Street"),
    )
    inner.users_collection[0].objects.unlink(inner)
    street.objects.link(inner)
    inner.location = street.instance_offset = (7, 0, 1)
    instance(street, rotation_euler=(0.5, 0, 2), scale=(1.6,) * 3)
    assert np.allclose(widths(), 3, atol=0.3)
    scenes.change(inner, scale=(0.7,) * 3, rotation_euler=(1, 0, 0))
    assert np.allclose(widths(), 3, atol=0.3)
