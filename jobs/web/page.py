"""Turns the exported data into files: a page with the player, or JSON and a binary file."""

import base64
import html
import json
import zlib
from pathlib import Path
from string import Template
from typing import Any

from . import shader_constants

PLAYER = Path(__file__).with_name("player")
SCRIPTS = (
    "data.js",
    "playback.js",
    "camera.js",
    "gpu.js",
    "textures.js",
    "look.js",
    "outline.js",
    "sheer.js",
    "renderer.js",
    "controls.js",
    "main.js",
)


def _source(*names: str) -> str:
    return "\n".join((PLAYER / name).read_text("utf-8") for name in names)


def _as_page(path: Path, document: dict[str, Any], binary: bytes) -> dict[Path, bytes]:
    shared = shader_constants.source() + _source("view.wgsl")
    page = Template(_source("page.html")).substitute(
        title=html.escape(document["name"]),
        style=_source("page.css"),
        # With no `<` in it, no name can end the element that holds it.
        document=json.dumps(document, allow_nan=False).replace("<", "\\u003c"),
        binary=base64.b64encode(zlib.compress(binary, 4)).decode(),
        skin_shader=_source("skin.wgsl"),
        draw_shader=shared + _source("head.wgsl", "tones.wgsl", "rim.wgsl", "draw.wgsl"),
        ink_shader=shared + _source("ink.wgsl", "face.wgsl"),
        script=_source(*SCRIPTS),
    )
    return {path: page.encode()}


def _as_data(path: Path, document: dict[str, Any], binary: bytes) -> dict[Path, bytes]:
    beside = path.with_suffix(".bin")
    text = json.dumps({**document, "binary": beside.name}, allow_nan=False, indent=1)
    return {beside: binary, path: text.encode()}


FORMATS = {"HTML": _as_page, "JSON": _as_data}
