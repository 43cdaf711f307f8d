"""Importing FBX and MMD files: their textures and their frame rate."""

import shutil
from pathlib import Path

import addons
import bpy
import measure
import numpy as np
import pictures
import pytest
import rigs
import scenes
import snapshots
from io_scene_fbx import encode_bin, parse_fbx

sakuga = bpy.ops.sakuga
UNITY_CHAN = "unitychan/Models/unitychan.fbx"
FBX_TYPES = {
    **{"B": "bool", "C": "char", "I": "int32", "L": "int64", "F": "float32", "D": "float64"},
    **{"R": "bytes", "S": "string", "i": "int32_array", "l": "int64_array"},
    **{"f": "float32_array", "d": "float64_array"},
}


def imported(path):
    sakuga.character_import(filepath=str(path))
    return bpy.context.object


def principled(material):
    nodes = bpy.data.materials[material].node_tree.nodes
    return next(node for node in nodes if node.type == "BSDF_PRINCIPLED")


def texture_of(material, socket="Base Color"):
    links = principled(material).inputs[socket].links
    image = links[0].from_node.image if links else None
    return Path(bpy.path.abspath(image.filepath)) if image and image.size[0] > 1 else None


def test_the_chibi_stands_on_her_feet_and_is_said_to_have_no_textures(capfd):
    rig = imported(scenes.asset("sd_unitychan/Utc_sum_humanoid.fbx"))
    assert len(rig.data.bones) == 87
    assert "no colours or textures" in capfd.readouterr().out
    assert measure.head(rig, "Character1_Head")[2] > 5 * measure.head(rig, "Character1_LeftFoot")[2]


@pytest.mark.slow
def test_a_toned_character_s_web_page_loses_nothing(tmp_path, capfd):
    imported(scenes.asset("sd_unitychan/Utc_sum_humanoid.fbx"))
    sakuga.cel_add()
    sakuga.export_web(filepath=str(tmp_path / "page.html"))
    assert "Info: Wrote" in capfd.readouterr().out


@pytest.mark.slow
def test_unity_chan_gets_her_maya_textures_and_is_told_of_the_missing_one(capfd):
    for suffix in ("", ".001"):
        imported(scenes.asset(UNITY_CHAN))
        wanted = {"body": "body_01", "hair": "hair_01", "eye_L1": "eye_iris_L_00"}
        assert {name: texture_of(name + suffix).stem for name in wanted} == wanted
        assert texture_of(f"mat_cheek{suffix}", "Alpha")
        assert not texture_of(f"eyebase{suffix}", "Alpha"), "Its shader has alpha switched off"
    assert "not in its folder or below it: 'face_00.tga'\n" in capfd.readouterr().out
    red, green, blue, _ = principled("face").inputs["Base Color"].default_value
    assert 1 >= red > green > blue > 0.4


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["fbx", "gltf"])
@pytest.mark.parametrize(
    "shipped", ["maps/SKIN.PNG", "Deep/er/skin.png", "skin.tga", "MAPS/Skin.png", None]
)
def test_a_texture_is_found_wherever_and_however_it_was_shipped(tmp_path, capfd, kind, shipped):
    rig, folder = scenes.rig(rigs.body()), tmp_path / "キャラ 1"
    (folder / "maps").mkdir(parents=True)
    image = bpy.data.images.new("skin", 4, 4)
    image.filepath_raw = str(linked := folder / "maps/skin.png")
    image.save()
    paint, shader = pictures.material()
    node = pictures.node(paint.node_tree, "ShaderNodeTexImage", image=image)
    paint.node_tree.links.new(getattr(node, "node", node).outputs[0], shader.inputs["Base Color"])
    pictures.card(paint).parent = rig
    path = str(folder / f"hero.{kind}")
    if kind == "fbx":
        bpy.ops.export_scene.fbx(filepath=path, path_mode="RELATIVE")
    else:
        bpy.ops.export_scene.gltf(
            filepath=path, export_format="GLTF_SEPARATE", export_keep_originals=True
        )
    content = linked.read_bytes()
    shutil.rmtree(linked.parent)
    # A namesake in another folder, or in another format, is the worse match.
    decoys = ["other/skin.png", "skin.tga"] * (shipped == "MAPS/Skin.png")
    for name in filter(None, [shipped, *decoys]):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)

    bpy.ops.wm.read_homefile(use_empty=True)
    imported(path)
    assert texture_of("Paint") == (shipped and folder / shipped)
    assert ("below it: 'skin.png'" in capfd.readouterr().out) == (shipped is None)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["bvh", "fbx", "glb"])
@pytest.mark.parametrize("rate", [(24, 1), (24, 2), (30, 1.001), (60, 1), (25, 0.4)])
def test_a_clip_of_one_second_lasts_one_second_at_any_scene_rate(tmp_path, kind, rate):
    scene, path = bpy.context.scene, str(tmp_path / f"wave.{kind}")
    rig = scenes.rig(rigs.body())
    scene.render.fps, scene.frame_start, scene.frame_end = 30, 0, 30
    scenes.key(rig.pose.bones["Hips"], "location", {0: (0, 0, 0), 30: (0.6, 0, 0)})
    exporters = {"bvh": bpy.ops.export_anim.bvh, "fbx": bpy.ops.export_scene.fbx}
    options = {"frame_start": 0, "frame_end": 30} if kind == "bvh" else {}
    exporters.get(kind, bpy.ops.export_scene.gltf)(filepath=path, **options)

    bpy.ops.wm.read_homefile(use_empty=True)
    render = scenes.change(bpy.context.scene.render, fps=rate[0], fps_base=rate[1])
    fps = rate[0] / rate[1]

    def speed(rig):
        start = rig.animation_data.action.frame_range[0]
        frames = [start + 0.25 * fps, start + 0.75 * fps]
        return 2 * np.ptp(measure.over(frames, lambda: measure.head(rig, "Hips"))[:, 0])

    rig = imported(path)
    assert np.ptp(rig.animation_data.action.frame_range) == pytest.approx(fps, abs=0.01)
    for track in rig.animation_data.nla_tracks:
        strip = track.strips[0]
        assert strip.frame_end - strip.frame_start == pytest.approx(fps, abs=0.01)
    assert speed(rig) == pytest.approx(0.6, abs=0.01)
    target = scenes.rig(rigs.body(), "Target")
    sakuga.retarget_files(filepath=path)
    assert speed(target) == pytest.approx(0.6, abs=0.01)
    assert (render.fps, render.fps_base) == pytest.approx(rate)


def test_a_custom_shader_s_embedded_texture_is_linked_among_other_connections(tmp_path):
    rig, path = scenes.rig(rigs.body()), str(tmp_path / "hero.fbx")
    image = bpy.data.images.new("skin", 4, 4)
    image.generated_color, image.filepath_raw = (0, 1, 0, 1), str(tmp_path / "skin.png")
    image.save()
    paint, shader = pictures.material()
    node = paint.node_tree.nodes.new("ShaderNodeTexImage")
    node.image = image
    paint.node_tree.links.new(node.outputs[0], shader.inputs["Base Color"])
    pictures.card(paint).parent = rig
    bpy.ops.export_scene.fbx(filepath=path, path_mode="COPY", embed_textures=True)
    Path(image.filepath_raw).unlink()

    def rewritten(element):
        copy = encode_bin.FBXElem(element.id)
        for value, kind in zip(element.props, element.props_type, strict=True):
            is_link = element.id == b"C" and value == b"DiffuseColor"
            getattr(copy, f"add_{FBX_TYPES[chr(kind)]}")(b"Maya|MainTex" if is_link else value)
        copy.elems += map(rewritten, element.elems)
        if element.id == b"Connections":  # From one property to another, as Maya writes them.
            model = element.elems[0].props[1]
            link = parse_fbx.FBXElem(b"C", [b"PP", model, b"A", model, b"B"], b"SLSLS", [])
            copy.elems.append(rewritten(link))
        return copy

    root, version = parse_fbx.parse(path)
    encode_bin.write(path, rewritten(root), version)
    bpy.ops.wm.read_homefile(use_empty=True)
    imported(path)
    (link,) = principled("Paint").inputs["Base Color"].links
    assert link.from_node.image.pixels[:4] == (0, 1, 0, 1)


def test_an_mmd_model_without_mmd_tools_says_which_extension_to_get(tmp_path):
    (path := tmp_path / "ミク.PMX").touch()
    with pytest.raises(RuntimeError, match="install and enable the MMD Tools extension"):
        imported(path)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "count"), [(addons.MIKU, 23), (addons.APPEARANCE_MIKU, 49)])
def test_an_mmd_model_comes_with_its_textures_and_its_sway(name, count):
    path = Path(scenes.asset(name))
    addons.enable("mmd_tools")
    rig = imported(path)
    assert (rig.name, bpy.context.selected_objects) == (path.stem, [rig])
    assert bpy.context.scene.render.fps == 24
    assert len(rigs.swaying(rig)) == count
    assert all(Path(image.filepath).is_file() for image in bpy.data.images if image.users)


@pytest.mark.parametrize("name", [addons.MIKU, addons.APPEARANCE_MIKU])
def test_a_cut_mmd_model_is_named_and_leaves_nothing(tmp_path, name):
    addons.enable("mmd_tools")
    (path := tmp_path / f"cut{name[-4:]}").write_bytes(Path(scenes.asset(name)).read_bytes()[:9999])
    before = snapshots.take()
    with pytest.raises(RuntimeError, match=r"'cut\.pm[dx]'") as error:
        imported(path)
    assert "Traceback" not in str(error.value)
    assert not snapshots.since(before)


@pytest.mark.slow
def test_an_fbx_has_its_objects_in_one_order_whichever_the_importer_took():
    bpy.ops.sakuga.character_import(filepath=scenes.asset("sd_unitychan/Utc_sum_humanoid.fbx"))
    names = [each.name.lower() for each in bpy.context.scene.objects if each.type == "MESH"]
    assert len(names) > 3
    assert names == sorted(names)
