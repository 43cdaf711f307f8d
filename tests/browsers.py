"""Exported pages in real Chromium, which draws WebGPU in software."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import bpy
import numpy as np
import pytest
import scenes
from mathutils import Matrix

FLAGS = (
    *("--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader", "--enable-features=Vulkan"),
    *("--use-vulkan=swiftshader", "--use-angle=swiftshader"),
    *("--disable-background-networking", "--disable-component-update", "--disable-quic"),
)
BARE = """
body { display: block; background: none }
main { height: 100%; background: none }
header, nav, footer, #hint { display: none }
"""


@contextmanager
def chromium():
    """The one in `SAKUGA_CHROMIUM`, without which tests fail; or on the PATH, or they skip."""
    path = os.environ.get("SAKUGA_CHROMIUM")
    if not path:
        path = shutil.which("chromium") or shutil.which("google-chrome")
        if not path:
            pytest.skip("No Chromium on the PATH: install it, or set SAKUGA_CHROMIUM")
        pytest.importorskip("playwright", reason="Playwright is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield browser
        browser.close()


@contextmanager
def opened(browser, path, size=(700, 360), before="", **device):
    """The page once it has started. It must log no error or warning, and ask for nothing else."""
    viewport = dict(zip(("width", "height"), size, strict=True))
    with browser.new_context(viewport=viewport, offline=True, **device) as context:
        page, problems, requests = context.new_page(), [], []
        page.on("console", lambda line: problems.append(line.text))
        page.on("pageerror", lambda error: problems.append(error.message))
        page.on("request", lambda request: requests.append(request.url))
        page.add_init_script(before)
        page.goto(path.as_uri())
        page.get_by_text("Loading…").wait_for(state="hidden")
        yield page
        assert not problems
        assert requests == [path.as_uri()]


# Animation frames come only when a test sends them, at the times that it gives.
OWN_CLOCK = """
let waiting, now = 0;
performance.now = () => now;
window.requestAnimationFrame = (callback) => {
  if (callback.name === "tick") waiting = callback;
  else setTimeout(callback);
};
window.pass = (seconds, frames = 1) => {
  for (let i = 0; i < frames; i++) waiting((now += (1000 * seconds) / frames));
};
"""


def state(page):
    """The clip's name, the frame within it, and whether it plays."""
    return tuple(
        page.evaluate("(({clip, frame, playing}) => [clip.name, frame, playing])(sakuga.playback)")
    )


def show(page, clip, frame):
    """Go to one of Blender's frames through the list and the scrubber, and wait for it."""
    page.locator("nav button", has_text=clip).first.dispatch_event("click")
    start = page.evaluate("sakuga.playback.playing = false, sakuga.playback.clip.start")
    page.locator("nav [aria-current=true]", has_text=clip).wait_for(state="attached")
    page.locator("#scrubber").evaluate(
        "(input, value) => { input.value = value; input.dispatchEvent(new Event('input')); }",
        frame - start,
    )
    page.wait_for_function(f"() => frame.textContent.startsWith('{frame} /')")
    page.wait_for_function("() => sakuga.camera.size === sakuga.playback.clip.size")


def picture(page):
    """The canvas alone, over the whole window: linear RGBA, top row first."""
    page.add_style_tag(content=BARE)
    page.wait_for_function(
        "() => view.width === innerWidth * devicePixelRatio"
        " && view.height === innerHeight * devicePixelRatio"
    )
    with tempfile.TemporaryDirectory() as folder:
        page.screenshot(path=Path(folder, "page.png"), omit_background=True)
        image = bpy.data.images.load(str(Path(folder, "page.png")))
        pixels = np.empty((image.size[1], image.size[0], 4), np.float32)
        image.pixels.foreach_get(pixels.ravel())
        bpy.data.images.remove(image)
    coded = pixels[..., :3]
    coded[:] = np.where(coded < 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)
    return pixels[::-1]


def look_at(page, place, zoom):
    """Look level along +Y at a place, on the paused frame."""
    page.evaluate(
        """([place, zoom]) => {
            const { clip, frame } = sakuga.playback;
            const offset = place.map((value, i) => value - clip.focus[3 * frame + i]);
            Object.assign(sakuga.camera, { yaw: 0, pitch: 0, zoom, offset });
        }""",
        [list(place), zoom],
    )


def match_camera(page):
    """Give the scene a camera that sees what the page's does."""
    pose, size = page.evaluate("[sakuga.pose(), [view.width, view.height]]")
    camera = scenes.camera(size=size, sensor_fit="VERTICAL", angle_y=pose["fov"])
    axes = Matrix([pose[name] for name in ("right", "up", "back")]).transposed()
    return scenes.change(camera, location=pose["eye"], rotation_euler=axes.to_euler())


def overlap(first, second):
    """Of two pictures' silhouettes: what both cover, over what either does."""
    first, second = first[..., 3] > 0.5, second[..., 3] > 0.5
    return (first & second).sum() / (first | second).sum()
