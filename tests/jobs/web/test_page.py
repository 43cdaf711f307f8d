"""The page in Chromium. `browsers.opened` also fails on any console message or request."""

import bpy
import browsers
import exports
import measure
import numpy as np
import pictures
import pytest
import scenes
from browsers import state

pytestmark = pytest.mark.slow

sakuga = bpy.ops.sakuga


@pytest.fixture
def worm():
    """Idle has 48 frames, and the one-shots Bend and Slide have 9 and 13."""
    rig, skin = exports.worm()
    exports.add_clip(rig, "Slide")
    exports.add_clip(rig, "Idle", keys={1: (0, 0, 0), 25: (0, 0.1, 0), 49: (0, 0, 0)})
    return rig, skin


def overlaps(page, clip, frames):
    found, shown = [], []
    for frame in frames:
        browsers.show(page, clip, frame)
        shown.append(browsers.picture(page))
        browsers.match_camera(page)
        measure.at(frame)
        found.append(browsers.overlap(shown[-1], pictures.render()))
    assert browsers.overlap(*shown) < 0.9
    return found


def test_the_silhouette_is_blenders_on_two_frames(visit, mannequin):
    scenes.play(mannequin, "Kick")
    with visit((400, 400), clips=exports.named("Kick")) as page:
        assert min(overlaps(page, "Kick", (2, 15))) > 0.98


def test_the_mages_silhouette_is_blenders(visit):
    rig = scenes.load("kaykit_mage.glb")
    rig.animation_data.use_nla = False
    scenes.play(rig, "Cheer")
    with visit((360, 360), clips=exports.named("Cheer"), texture_size=64) as page:
        assert min(overlaps(page, "Cheer", (0, 14))) > 0.98


def test_baked_cloth_has_blenders_silhouette(visit):
    exports.cape(exports.worm()[0])
    with visit((200, 200)) as page:
        assert min(overlaps(page, "Bend", (1, 9))) > 0.98


def test_a_jump_stays_in_the_picture_on_a_phone_and_a_desktop(visit, worm):
    rig, _ = worm
    exports.add_clip(rig, "Leap", keys={1: (0, 0, 0), 3: (0.9, 1.5, 0), 5: (0, 0, 0)})
    with visit() as page:
        browsers.show(page, "Leap", 3)
        for size in ({"width": 100, "height": 200}, {"width": 200, "height": 100}):
            page.set_viewport_size(size)
            alpha = browsers.picture(page)[..., 3] > 0
            assert alpha.sum() == alpha[1:-1, 1:-1].sum() > 100


def test_ink_lines_an_overlap_and_a_cut_out_but_no_slope_or_seam(visit):
    rig = scenes.rig(scenes.chain("bone", [(0, 0, 0), (0, 0, 1)]))
    cut_out, principled = pictures.material()
    image = pictures.stripes(cut_out.node_tree, (1, 1, 1, 1), (1, 1, 1, 0), (1, 1, 1, 1))
    cut_out.node_tree.links.new(image.node.outputs["Alpha"], principled.inputs["Alpha"])
    paint = pictures.material()[0]
    pictures.card(cut_out, parent=rig, location=(0, -1, 0), scale=(0.5, 0.5, 0.5))
    pictures.card(paint, parent=rig, location=(0, 2, 0), scale=(3, 1, 1)).rotation_euler.z = 1
    scenes.select(rig)
    with visit((360, 360), outline=6, outline_colour=(0, 0, 1)) as page:
        page.evaluate("sakuga.camera.yaw = sakuga.camera.pitch = 0")
        row = browsers.picture(page)[180]
    is_ink = (row[:, 2] > 2 * row[:, 0]) & (row[:, 3] > 0.4)
    starts, ends = np.flatnonzero(np.diff(is_ink)).reshape(-1, 2).T
    assert len(starts) == 2 + 4
    assert (ends - starts).max() <= 3


def test_300_bones_play_under_names_that_stay_text(visit):
    rig, _ = exports.worm(bones=300, scale=(-1, 1, 1))
    name = rig.animation_data.action.name = '</script>"歩き'
    title = rig.name = "</title><!--<script>$title&amp;"
    with visit((200, 200)) as page:
        assert page.locator("nav button").all_text_contents() == [name]
        assert page.title() == page.locator("h1").text_content() == title
        assert min(overlaps(page, name, (1, 9))) > 0.98


def test_time_runs_at_the_clips_rate_on_any_display(visit, worm, scene):
    scene.render.fps = 30
    with visit(before=browsers.OWN_CLOCK) as page:
        page.evaluate("pass(0.01)")
        for number, display in enumerate((20, 60, 144), 1):
            page.evaluate(f"pass(0.5, {display // 2})")
            assert state(page) == ("Idle", 15 * number, True)
        page.evaluate("pass(60)")
        assert state(page) == ("Idle", 60 % 48, True)

        page.locator("#play").dispatch_event("click")
        page.evaluate("pass(1, 10)")
        assert state(page) == ("Idle", 12, False)

        page.get_by_role("button", name="Slide").dispatch_event("click")
        page.evaluate("pass(0.42, 7)")
        assert state(page) == ("Slide", 12, True)
        page.evaluate("pass(0.1, 3)")
        assert state(page) == ("Idle", 2, True)


def test_without_an_idle_clip_a_one_shot_holds_its_end(visit):
    exports.worm()
    with visit(before=browsers.OWN_CLOCK) as page:
        page.evaluate("pass(2, 10)")
        assert state(page) == ("Bend", 8, False)
        page.keyboard.press(" ")
        assert state(page) == ("Bend", 0, True)


def test_the_mouse_and_keys_work_and_a_one_shot_returns_to_idle(visit, worm):
    with visit(one_shot="Slide") as page:
        page.evaluate(
            "window.played = [], sakuga.playback.play = new Proxy(sakuga.playback.play, {"
            "apply: (play, self, [clip]) => (played.push(clip.name), play.call(self, clip)) }), 0"
        )
        page.get_by_label("Pause").click()
        box = page.locator("canvas").bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        page.mouse.click(x + 150, y)
        page.mouse.click(x, y)
        page.wait_for_function("() => played.length")
        page.wait_for_function("() => sakuga.playback.clip.name === 'Idle'")
        assert state(page)[::2] == ("Idle", True)

        page.keyboard.press(" ")
        start = page.evaluate("sakuga.pose()")
        page.mouse.down()
        page.mouse.move(x + 50, y)
        page.mouse.up()
        page.mouse.wheel(0, -200)
        page.wait_for_function(f"() => sakuga.pose().distance < {0.8 * start['distance']}")
        assert page.evaluate("sakuga.pose().yaw") < start["yaw"] - 0.3
        page.keyboard.press("0")
        assert page.evaluate("sakuga.pose()") == start
        assert page.evaluate("played") == ["Slide"]

        page.locator("#scrubber").fill("20")
        page.keyboard.press("ArrowRight")
        assert state(page) == ("Idle", 21, False)
        page.keyboard.press("ArrowUp")
        assert page.evaluate("played") == ["Slide", "Bend"]


def test_a_phone_gets_all_its_pixels_a_smooth_outline_and_pinch(visit, worm):
    phone = {"device_scale_factor": 2, "has_touch": True}
    with visit((200, 320), device=phone, outline=12, outline_colour=(1, 0, 0)) as page:
        page.keyboard.press(" ")
        touches = page.context.new_cdp_session(page)
        for kind, reach in (("touchStart", 20), ("touchMove", 40), ("touchEnd", 0)):
            points = [{"x": 100 + side * reach, "y": 120, "id": side + 1} for side in (-1, 1)]
            touches.send(
                "Input.dispatchTouchEvent", {"type": kind, "touchPoints": points * bool(reach)}
            )
        page.wait_for_function("() => Math.abs(sakuga.camera.zoom - 2) < 0.01")
        page.keyboard.press("0")
        page.set_viewport_size({"width": 160, "height": 180})
        picture = browsers.picture(page)
    assert picture.shape == (360, 320, 4)
    ink = picture[..., 3] * (picture[..., 0] - picture[..., 1] > 0.9)
    assert ink[180].sum() == pytest.approx(2 * 12 * 360 / 1080, abs=1.5)
    assert ((picture[..., 3] > 0.1) & (picture[..., 3] < 0.9)).sum() > 100


def _gallery():
    """A still character with one of each kind of paint."""
    rig = scenes.rig(scenes.chain("bone", [(0, 0, 0), (0, 0, 1)]))

    def painted(colour, alpha=lambda *_: None):
        made, principled = pictures.material()
        output = colour(made.node_tree)
        made.node_tree.links.new(output, principled.inputs["Base Color"])
        if shown := alpha(made.node_tree, output):
            made.node_tree.links.new(shown, principled.inputs["Alpha"])
        return made

    def stripes(tree):
        return pictures.stripes(tree, (1, 0.2, 0.1, 1), (0.1, 0.6, 1, 0), (0.3, 0.9, 0.2, 1))

    def tiled_and_tinted(tree):
        uv = pictures.node(tree, "ShaderNodeUVMap")
        image = stripes(tree)
        image.node.image.alpha_mode = "CHANNEL_PACKED"
        mapped = pictures.node(tree, "ShaderNodeMapping", uv, None, (0, 0, 0.6), (2, 2, 1))
        tree.links.new(mapped, image.node.inputs[0])
        tint = pictures.node(tree, "ShaderNodeVertexColor", layer_name="Tint")
        return pictures.node(tree, "ShaderNodeMixRGB", 1, image, tint, blend_type="MULTIPLY")

    def upright(tree):
        image = bpy.data.images.new("Upright", 1, 2)
        image.pixels = (1, 1, 0, 1, 0, 0.5, 1, 1)
        image.pack()
        return pictures.node(tree, "ShaderNodeTexImage", image=image, interpolation="Closest")

    cut_out = painted(stripes, lambda _, image: image.node.outputs["Alpha"])
    one_sided = scenes.change(pictures.material()[0], use_backface_culling=True)
    tinted = pictures.card(painted(tiled_and_tinted), location=(2, 0, 0))
    tint = tinted.data.color_attributes.new("Tint", "FLOAT_COLOR", "POINT")
    tint.data.foreach_set("color", (1, 1, 1, 1) * 2 + (0.2, 0.4, 1, 1) * 2)
    face = pictures.ball(pictures.material()[0], location=(0, 0, 2.2), scale=(-1, 1, 1))
    face.vertex_groups.new(name="Face").add(range(200), 1, "REPLACE")
    for each in (
        tinted,
        face,
        pictures.ball(painted(upright), location=(2, 0, 2.2)),
        pictures.card(cut_out),
        pictures.card(one_sided, location=(0, 0, 4.3), scale=(-1, 1, 1)),
        pictures.card(one_sided, location=(2, 0, 4.3), rotation_euler=(-np.pi / 2, 0, 0)),
    ):
        each.parent = rig
    scenes.select(rig)
    return face


def test_paint_and_tones_are_those_of_the_cel_render(visit):
    face = _gallery()
    scenes.camera((10 * np.sin(np.radians(25)), -10 * np.cos(np.radians(25)), 0))
    pictures.light((1, -0.6, 0.7))
    sakuga.cel_add(tones=3, bias_group="Face")
    pictures.set_tones(face, Cast_Shadows=False, Rim=0.4, Shade_1=(0.3, 0.8, 0.5, 1))
    with visit((240, 320), outline=0) as page:
        shown = browsers.picture(page)
        browsers.match_camera(page)
    rendered = pictures.render()
    assert browsers.overlap(shown, rendered) > 0.97
    inside = (shown[..., 3] == 1) & (rendered[..., 3] == 1)
    assert pictures.differing(shown[inside], rendered[inside], by=0.03) < 0.06


def test_sheer_paint_shows_what_is_behind_it(visit):
    rig = scenes.rig(scenes.chain("bone", [(0, 0, 0), (0, 0, 1)]))
    veil, principled = pictures.material()
    principled.inputs["Alpha"].default_value = 0.4
    pictures.card(veil, parent=rig)
    pictures.ball(pictures.material()[0], 8, parent=rig, location=(0, 0.5, 0), scale=(0.4,) * 3)
    with visit((120, 120)) as page:
        alpha = browsers.picture(page)[..., 3]
    assert (alpha[35, 60], alpha[60, 62], alpha[2, 2]) == pytest.approx((0.4, 1, 0), abs=0.01)


def test_sheer_paint_is_blended_from_back_to_front(visit):
    rig = scenes.rig(scenes.chain("bone", [(0, 0, 0), (0, 0, 1)]))
    for channel, y in ((1, 0), (0, -0.1), (2, 0.1)):
        veil, principled = pictures.material(colour=np.eye(3)[channel])
        principled.inputs["Alpha"].default_value = 0.5
        pictures.card(veil, parent=rig, location=(0, y, 0))
    with visit((120, 120), outline=0) as page:
        pixel = browsers.picture(page)[60, 60]
    # The page blends in sRGB, where each layer hides half of what is behind it.
    red, green, blue = 1.055 * pixel[:3] ** (1 / 2.4) - 0.055
    assert pixel[3] == pytest.approx(7 / 8, abs=0.01)
    assert (red / green, green / blue) == pytest.approx((2, 2), abs=0.3)


def test_the_page_hides_parts_and_changes_colours(visit, scene):
    rig = scenes.rig(scenes.chain("bone", [(0, 0, 0), (0, 0, 1)]))
    paint, principled = pictures.material()
    scenes.key(principled.inputs["Base Color"], "default_value", {1: (1, 0, 0, 1), 3: (0, 0, 1, 1)})
    pictures.card(paint, parent=rig)
    cover = pictures.card(pictures.material(colour=(0, 1, 0))[0], parent=rig, location=(0, -0.1, 0))
    scenes.key(cover, "hide_render", {1: True, 2: False, 3: True})
    scene.frame_end = 3
    with visit((120, 120)) as page:
        for frame in (1, 2, 3):
            browsers.show(page, "Timeline", frame)
            assert np.flatnonzero(browsers.picture(page)[60, 60, :3] > 0.1).tolist() == [frame - 1]


@pytest.mark.parametrize(
    "before", ["delete Navigator.prototype.gpu", "navigator.gpu.requestAdapter = async () => null"]
)
def test_without_webgpu_the_page_says_so(visit, worm, before):
    with visit(before=before) as page:
        assert page.get_by_text("This page needs WebGPU").is_visible()


def test_the_page_plays_shape_keys_and_takes_them_off_again(visit, worm):
    rig, _ = worm
    for bone in rig.pose.bones:
        bone.rotation_quaternion = (1, 0, 0, 0)
    second = exports.tube(rig, "Second", x=-0.6)
    second.shape_key_add()
    wide = second.shape_key_add()
    for point in wide.data[12:24]:
        point.co.x -= 0.4
        point.co.y *= 2
    scenes.key(wide, "value", {1: 0, 9: 1})
    with visit(size=(240, 240), outline=0) as page:
        for frame in (9, 5, 1):
            browsers.show(page, "Idle", frame)
            shown = browsers.picture(page)
            browsers.match_camera(page)
            measure.at(frame)
            assert browsers.overlap(shown, pictures.render()) > 0.96
