"""Seeded pictures, messages that hold them, and the pixels that the library makes of them."""

import base64
import io
import json
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
SHOW_PIXELS = Path(__file__).resolve().parents[2] / "build" / "tests" / "show_pixels"


def picture(width: int, height: int, seed: int = 0) -> Image.Image:
    """Smooth patches of colour under noise, so that both a shift and a wrong filter show."""
    random = np.random.default_rng(seed)
    coarse = Image.fromarray(random.integers(0, 256, (5, 5, 3), np.uint8))
    smooth = np.asarray(coarse.resize((width, height), Image.Resampling.BILINEAR))
    return Image.fromarray((smooth + random.normal(0, 12, smooth.shape)).clip(0, 255).astype(np.uint8))


def disc(color, size=(512, 512)):
    image = Image.new("RGB", size, "white")
    x, y, radius = size[0] / 2, size[1] / 2, min(size) / 3
    ImageDraw.Draw(image).ellipse((x - radius, y - radius, x + radius, y + radius), fill=color)
    return image


def encoded(image: Image.Image, kind: str = "PNG", **options: object) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def data_url(image):
    return "data:image/png;base64," + base64.b64encode(encoded(image)).decode()


def say(*parts: object, role: str = "user") -> dict[str, object]:
    """A message of strings, which are text, and images."""
    content = [
        {"type": "text", "text": part} if isinstance(part, str) else {"type": "image", "image": part}
        for part in parts
    ]
    return {"role": role, "content": content}


def our_pixels(data, model=None):
    """A file's pixels, or those of each tile that `model` makes of it. Raises ValueError if it is refused."""
    result = subprocess.run(
        [SHOW_PIXELS, "/dev/stdin", *([model] if model else [])], input=data, capture_output=True, timeout=60
    )
    if result.returncode == 1:
        raise ValueError(result.stderr.decode())
    result.check_returncode()
    output, bitmaps = io.BytesIO(result.stdout), []
    while line := output.readline():
        width, height = map(int, line.split())
        bitmaps.append(np.frombuffer(output.read(width * height * 3), np.uint8).reshape(height, width, 3))
    return bitmaps


def with_longest_edge(model: Path, edge: int, scratch: Path) -> Path:
    """SmolVLM's folder again, with a processor that scales every image to that size. 512 is one tile."""
    folder = scratch / f"smolvlm-{edge}"
    if not folder.exists():
        folder.mkdir()
        settings = json.loads((model / "preprocessor_config.json").read_text())
        (folder / "preprocessor_config.json").write_text(
            json.dumps(settings | {"size": {"longest_edge": edge}})
        )
        for file in model.iterdir():
            if not (folder / file.name).exists():
                (folder / file.name).symlink_to(file)
    return folder
