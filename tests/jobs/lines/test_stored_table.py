"""Live lines are those of the meshes as they are now, whatever their stored edge table has."""

import bmesh
import bpy
import inks
import measure
import numpy as np
import pictures
import pytest
import scenes
from sakuga.jobs.update import auto_update

sakuga = bpy.ops.sakuga


def table():
    return next(obj for obj in bpy.data.objects if obj.name.endswith("Edge Table")).data


def uses_its_table():
    """Whether the lines go when the table is given widths of 0."""
    table().attributes["sakuga_thinner"].data.foreach_set("value", np.ones(len(table().vertices)))
    table().update()
    holder = next(obj for obj in bpy.context.scene.objects if obj.sakuga.lines.sources)
    return not holder.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.polygons


def halves():
    """A ball in two objects, which meet at its equator."""
    scenes.camera(size=(160, 160))
    top = inks.ball(paint=pictures.material()[0])
    bottom = scenes.add("Bottom", top.data.copy())
    for obj, sign in ((top, 1), (bottom, -1)):
        mesh = bmesh.new()
        mesh.from_mesh(obj.data)
        bmesh.ops.delete(mesh, geom=[each for each in mesh.verts if each.co.z * sign < -1e-3])
        mesh.to_mesh(obj.data)
    return scenes.select(top, bottom), bottom


def has_line_on_the_equator():
    return inks.at(inks.rendered(), (0, -1, 0)) > 0.5


@pytest.mark.slow
@pytest.mark.parametrize("gaps", [(0, 0.3), (0.3, 0)])
def test_a_seam_has_a_line_only_while_it_is_open(gaps):
    _, bottom = halves()
    scenes.key(bottom, "location", {frame + 1: (0, 0, -gap) for frame, gap in enumerate(gaps)})
    sakuga.lines_live(width=3)
    for frame, gap in enumerate(gaps):
        measure.at(frame + 1)
        assert has_line_on_the_equator() == (gap > 0)
    assert uses_its_table() == (gaps[0] == 0)


@pytest.mark.slow
def test_a_copy_that_starts_in_its_originals_place_has_lines_when_it_leaves():
    scenes.camera(size=(160, 160), type="ORTHO", ortho_scale=6)
    ball = inks.ball()
    twin = scenes.add("Twin", ball.data)
    scenes.key(twin, "location", {1: (0, 0, 0), 2: (1.5, 0, 0)})
    scenes.key(ball, "location", {1: (0, 0, 0), 2: (-1.5, 0, 0)})
    scenes.select(ball, twin)
    sakuga.lines_live(width=3)
    measure.at(2)
    ink = inks.rendered()
    assert min(inks.at(ink, (x, 0, 1)) for x in (-1.5, 1.5)) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("edit", ["material", "subdivision", "hole", "weight"])
def test_an_edit_shows_at_once_and_the_table_is_stored_again(edit):
    scenes.camera(size=(160, 160))
    monkey = inks.monkey(0)
    for _ in range(2):
        monkey.data.materials.append(pictures.material()[0])
    group = monkey.vertex_groups.new()
    group.add(range(len(monkey.data.vertices)), 1, "REPLACE")
    bpy.context.scene.sakuga.lines.vertex_group = group.name
    sakuga.lines_live(width=2, types={"SILHOUETTE", "BOUNDARY", "MATERIAL"})
    before, stored = inks.rendered(), table().session_uid
    if edit == "material":
        monkey.data.polygons.foreach_set("material_index", [int(n % 7 == 0) for n in range(500)])
    elif edit == "subdivision":
        monkey.modifiers.new("Smooth", "SUBSURF").render_levels = 1
    elif edit == "hole":
        monkey.modifiers.new("Holes", "BUILD").frame_start = -50
    else:
        group.add(range(0, 500, 2), 0, "REPLACE")
    monkey.data.update()
    at_once = measure.vertices(inks.lines("Suzanne"))
    auto_update.catch_up()
    assert table().session_uid != stored
    assert inks.agreement(before, inks.rendered()) < 0.9
    afterwards = measure.vertices(inks.lines("Suzanne"))
    assert np.allclose(np.sort(at_once, 0), np.sort(afterwards, 0), atol=1e-5)
    assert uses_its_table()
