"""Joins the frames that `make demo` rendered into the README's picture, docs/pictures/demo.webp.

Blender writes only still WebP files, so their chunks are put into an animated one here:
https://developers.google.com/speed/webp/docs/riff_container
"""

import tempfile
from pathlib import Path

import bpy

ROOT = Path(__file__).resolve().parents[1]
SIZE, FPS, MAX_BYTES = (640, 360), 24, 1_500_000


def chunk(name, data):
    return name + len(data).to_bytes(4, "little") + data + bytes(len(data) % 2)


def triples(*numbers):
    return b"".join(number.to_bytes(3, "little") for number in numbers)


def still(path, quality):
    """The chunk of a WebP file that holds the picture."""
    image = bpy.data.images.load(str(path))
    image.scale(*SIZE)
    image.file_format = "WEBP"
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "still.webp")
        image.save(filepath=str(file), quality=quality)
        data = file.read_bytes()
    bpy.data.images.remove(image)
    return data[data.index(b"VP8 ") :]


def animation(stills):
    corner = triples(*(side - 1 for side in SIZE))
    chunks = [chunk(b"VP8X", b"\x02\0\0\0" + corner), chunk(b"ANIM", bytes(6))]
    for picture in stills:
        header = triples(0, 0) + corner + triples(round(1000 / FPS)) + b"\x02"
        chunks.append(chunk(b"ANMF", header + picture))
    return chunk(b"RIFF", b"WEBP" + b"".join(chunks))


def main():
    paths = sorted((ROOT / "out" / "frames").glob("*.png"))
    if not paths:
        raise SystemExit("There are no frames in out/frames: run `make demo` first")
    for quality in range(70, 0, -5):
        data = animation(still(path, quality) for path in paths)
        if len(data) <= MAX_BYTES:
            break
    (ROOT / "docs" / "pictures" / "demo.webp").write_bytes(data)
    print(f"Wrote {len(data):,} bytes at quality {quality}")


if __name__ == "__main__":
    main()
