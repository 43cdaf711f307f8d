"""Finding the face, its features and the hair, and how they are shaded."""

import addons
import bpy
import inks
import measure
import numpy as np
import pictures
import portraits
import pytest
import scenes
import snapshots
from pictures import render, set_tones
from portraits import part, row_at, shine, shows, sitter

sakuga = bpy.ops.sakuga
NONE, FACE, FEATURE, HAIR, FACE_WITH_NORMALS = range(5)
MOUTH, CHEEK, BROW = map(row_at, (1.352, 1.376, 1.475))


def regions(obj):
    found = obj.data.attributes.get("sakuga_region")
    return np.array([each.value for each in found.data] if found else [0] * len(obj.data.polygons))


def shares(rig):
    """For each material's name, the share of its polygons in each region."""
    found = {}
    for obj in (each for each in rig.children_recursive if each.type == "MESH"):
        for polygon, region in zip(obj.data.polygons, regions(obj), strict=True):
            name = obj.material_slots[polygon.material_index].name.removesuffix(" Cel")
            found.setdefault(name, np.zeros(5))[int(region)] += 1
    return {name: counts / counts.sum() for name, counts in found.items()}


def toned(**arguments):
    """The sitter without shadows, her light, and where her picture shows skin."""
    rig, light = sitter(**arguments), pictures.light((0, -1, 0))
    sakuga.cel_add()
    set_tones(part("Face"), Cast_Shadows=False, Rim=0)
    return rig, light, shows(render(), "Skin")


def borders(picture, skin, row):
    return np.flatnonzero(np.diff(shows(picture, "Skin")[row, skin[row]])).tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (addons.APPEARANCE_MIKU, {"顔": FACE, "瞳": FEATURE, "髪": HAIR, "服": NONE}),
        (addons.MIKU, {"材質7": FEATURE, "材質2": HAIR}),
        ("unitychan/Models/unitychan.fbx", {"eye_L1": FEATURE, "mat_cheek": FEATURE, "body": NONE}),
        ("sd_unitychan/Utc_sum_humanoid.fbx", {"skin_mat": FACE, "hair_mat": HAIR}),
        ("fox.glb", {"fox_material": NONE}),
    ],
)
def test_real_characters_have_their_regions_where_their_materials_say(path, expected):
    if path.endswith((".pmx", ".pmd")):
        rig = addons.mmd_model(path)
    else:
        sakuga.character_import(filepath=scenes.asset(path))
        rig = bpy.context.object
    scenes.select(rig)
    sakuga.face_find()
    found = shares(rig)
    assert {name: found[name].argmax() for name in expected} == expected


@pytest.mark.slow
@pytest.mark.parametrize("transform", ["plain", "mirrored", "stretched"])
def test_the_mannequins_regions_are_found_wherever_she_stands(mannequin, transform):
    scenes.change(mannequin, **scenes.TRANSFORMS[transform])
    sakuga.face_find()
    found = shares(mannequin)
    assert all(found[f"Mannequin {name}"][FEATURE] == 1 for name in portraits.FEATURES)
    assert set(regions(part("Face"))) == {FEATURE, FACE_WITH_NORMALS}
    assert (regions(part("Hair")) == HAIR).mean() > 0.9
    assert not regions(part("Body")).any()


@pytest.mark.slow
def test_a_face_has_at_most_one_border_under_any_light_and_with_its_jaw_pulled_open():
    _, light, _ = toned()
    face = part("Face")
    face.shape_key_add(name="Basis")
    opened = face.shape_key_add(name="Open")
    for point in opened.points:
        point.co.y += 0.02 * np.exp(
            -((point.co.x / 0.02) ** 2) - ((point.co.z - 1.367) / 0.01) ** 2
        )
    opened.value = 1
    skin, seen = shows(render(), "Skin"), []
    for toward in (*np.random.default_rng(1).normal(size=(10, 3)), (0, 0, 1), (0, 0, -1)):
        shine(light, toward)
        picture = render()
        seen += [len(borders(picture, skin, row)) for row in (MOUTH, CHEEK, BROW)]
    assert set(seen) == {0, 1}


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["CYCLES", "EEVEE"])
def test_side_light_halves_the_face_and_a_slant_marks_the_nose_on_the_far_side(engine):
    _, light, skin = toned()
    shine(light, (1, 0, 0.5))
    lit = shows(render(engine), "Skin")[CHEEK]
    assert lit[62:][skin[CHEEK, 62:]].all() and not lit[:54].any()
    shine(light, (0.5, -1, 0.5))
    lit = shows(render(engine), "Skin")[row_at(1.3935)]
    assert not lit[59] and lit[61:70].all() and lit[50:55].all()


@pytest.mark.slow
@pytest.mark.parametrize("how", ["bone", "renamed bone", "mirrored rig", "instance"])
def test_the_shade_follows_the_head(how):
    rig, light, _ = toned()
    shine(light, (1, -0.4, 0.2))
    expected, camera = render()[:MOUTH], bpy.context.scene.camera
    turntable = scenes.add("Turntable")
    camera.parent = light.parent = turntable
    if "bone" in how:
        head = rig.pose.bones["head"]
        head.name = 'her "head"' if how == "renamed bone" else head.name
        turntable.location = head.head
        camera.location -= head.head
        turntable.rotation_euler = 0.2, 0.3, 1
        bpy.context.view_layer.update()
        head.matrix = turntable.matrix_world @ head.matrix.to_3x3().to_4x4()
    elif how == "mirrored rig":
        rig.scale.x = turntable.scale.x = -1
        shine(light, (1, -0.4, 0.2))
    else:
        cast = bpy.data.collections.new("Cast")
        for obj in (rig, *rig.children):
            cast.objects.link(obj)
        place = {"location": (5, 0, 0), "rotation_euler": (0, 0, 2)}
        scenes.add("Extra", instance_type="COLLECTION", instance_collection=cast, **place)
        scenes.change(turntable, **place)
    assert pictures.differing(render()[:MOUTH], expected) < 0.005


@pytest.mark.slow
def test_half_a_face_with_a_mirror_modifier_is_shaded_like_a_whole_one():
    _, light, skin = toned()
    shine(light, (1, -0.5, 0))
    expected, face = borders(render(), skin, CHEEK), part("Face")
    sakuga.cel_clear()
    scenes.select(face)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.bisect(plane_co=(0, 0, 0), plane_no=(1, 0, 0), clear_inner=True)
    bpy.ops.object.mode_set(mode="OBJECT")
    face.modifiers.new("Mirror", "MIRROR")
    face.modifiers.move(1, 0)
    sakuga.cel_add()
    set_tones(face, Cast_Shadows=False, Rim=0)
    assert borders(render(), skin, CHEEK) == pytest.approx(expected, abs=1)
    assert len(expected) == 1


@pytest.mark.slow
def test_backlit_eyes_are_dimmed_but_less_than_the_skin():
    _, light, skin = toned()
    whites = shows(render(), "Eye White")
    shine(light, (0, 1, 0.2))
    picture = render()
    eyes, cheeks = (
        picture[where][:, :3].mean() / portraits.colour_of(name).mean()
        for where, name in ((whites, "Eye White"), (skin, "Skin"))
    )
    assert cheeks + 0.05 < eyes < 0.85


@pytest.mark.slow
def test_a_face_keeps_the_normals_that_its_author_gave_it():
    _, light, skin = toned(keeps_normals=True)
    shine(light, (1, -0.5, 0.6))
    kept = render()
    set_tones(part("Face"), Clean_Face=False)
    assert (kept[skin] == render()[skin]).all()
    assert len(borders(kept, skin, CHEEK)) == 1


@pytest.mark.slow
@pytest.mark.parametrize("is_painted", [False, True])
def test_hair_gets_a_ring_unless_one_is_painted_in(is_painted):
    sitter(with_hair=True)
    pictures.light((0.3, -1, 0.5))
    hair = part("Hair")
    for slot in hair.material_slots[1:] if not is_painted else ():
        slot.material = hair.material_slots[0].material
    sakuga.cel_add()
    ringed = render()
    set_tones(hair, Ring=0)
    gains = (ringed - render())[..., :3].sum(-1)
    rows, columns = np.nonzero(gains > 0.01)
    assert gains.min() > -1e-4
    if is_painted:
        assert not len(rows)
    else:
        assert len(rows) > 40 and rows.max() < BROW and np.ptp(rows) < 12 and np.ptp(columns) > 40


@pytest.mark.slow
def test_the_cut_and_the_svg_show_the_face_the_ring_and_the_shadows(tmp_path):
    sitter(with_hair=True)
    pictures.light((1, -0.8, 0.8))
    hair = part("Hair")
    for slot in hair.material_slots[1:]:
        slot.material = hair.material_slots[0].material
    sakuga.cel_add(tones=3)
    live, path = render(), tmp_path / "face.svg"
    sakuga.export_svg(filepath=str(path), fills=True, width=0.01)
    assert pictures.differing(pictures.drawn(inks.svg_shapes(path), live.shape[:2]), live) < 0.02
    sakuga.cel_bake()
    assert pictures.differing(render(), live) < 0.001
    sakuga.cel_add(plain=True)
    assert pictures.differing(render(), live) > 0.1


@pytest.mark.slow
def test_corrections_show_and_outlast_clearing_until_the_face_is_found_again():
    rig, light, _ = toned()
    face = scenes.select(part("Face"))
    features = sum(each.material_index > 0 for each in face.data.polygons)  # All but the skin.
    whites = shows(render(), "Eye White")
    shine(light, (0, 1, 0))
    before = render()[whites].mean()
    bpy.ops.object.mode_set(mode="EDIT")
    sakuga.face_select(region="FEATURE")
    assert face.data.total_face_sel == features > 1000
    sakuga.face_mark(region="FACE")
    assert face.mode == "EDIT"
    bpy.ops.object.mode_set(mode="OBJECT")
    assert render()[whites].mean() < before - 0.02
    scenes.select(rig)
    sakuga.cel_clear()
    sakuga.cel_add()
    assert set(regions(face)) == {FACE}
    sakuga.face_find()
    assert (regions(face) == FEATURE).sum() == features


@pytest.mark.slow
def test_a_face_keeps_its_regions_when_its_rig_is_deleted():
    rig, light, skin = toned()
    shine(light, (1, -0.5, 0))
    expected = borders(render(), skin, CHEEK)
    bpy.data.objects.remove(rig)
    scenes.select(part("Face"))
    sakuga.cel_add()
    assert borders(render(), skin, CHEEK) == pytest.approx(expected, abs=1)


def test_a_head_without_a_rig_can_be_marked():
    ball, _ = pictures.ball(), scenes.camera(size=(40, 40), type="ORTHO", ortho_scale=2)
    pictures.light((0, -0.1, 1))
    sakuga.face_mark(region="FACE")
    sakuga.cel_add()
    set_tones(ball, Rim=0)
    assert (render()[24:34, 10:17, 0] > 0.79).all()


def test_marking_needs_a_selection():
    ball = pictures.ball()
    ball.data.polygons.foreach_set("select", [False] * len(ball.data.polygons))
    with pytest.raises(RuntimeError, match="No polygons are selected"):
        sakuga.face_mark(region="HAIR")


@pytest.mark.slow
def test_the_regions_go_with_the_last_of_tones_and_lines(mannequin, tmp_path):
    scenes.camera((0, -4, 1), (0, 0, 1), size=(32, 32))
    before, face = measure.inventory(), part("Face")
    plain = face.data.attributes.keys(), face.keys(), face.animation_data
    state = snapshots.take()
    sakuga.export_svg(filepath=str(tmp_path / "lines.svg"))
    assert not snapshots.since(state)
    sakuga.cel_add()
    sakuga.lines_live()
    sakuga.cel_clear()
    assert regions(face).any()
    sakuga.lines_clear()
    assert not regions(face).any()
    assert (face.data.attributes.keys(), face.animation_data) == plain[::2]
    assert not any("head" in name for name in face.keys())
    assert measure.inventory() == before
