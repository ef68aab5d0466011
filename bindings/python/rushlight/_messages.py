"""Conversations, checked on their way to the library."""

import os
import re
from collections.abc import Mapping
from typing import Any

from . import _core
from ._values import to_json

_ORIENTATION = 0x112
# Pillow's number for the move that undoes each EXIF orientation.
_TURNS = {2: 0, 3: 3, 4: 1, 5: 5, 6: 4, 7: 6, 8: 2}


def _from_pillow(image: Any) -> _core.Image:
    """As its file would be read: upright, in eight bits, and over white."""
    from PIL import Image

    _core.Image.check_size(*image.size)
    if getattr(image, "tile", None) and image.fp is None:
        raise ValueError("its file was closed before its pixels were loaded")
    image.load()
    if (turn := _TURNS.get(image.getexif().get(_ORIENTATION))) is not None:
        image = image.transpose(turn)
    # Mode "I" does not say how many of its bits are in use.
    if image.mode.startswith("I;16") or (image.mode == "I" and image.getextrema()[1] > 255):
        shades = [value >> 8 for value in range(1 << 16)]
        if (clear := image.info.get("transparency")) is not None:
            shades[clear] = 255
        image = image.convert("I").point(shades, "L")
        image.info.pop("transparency", None)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return _core.Image.from_rgb(image.width, image.height, image.convert("RGB").tobytes())


def _to_image(given: object) -> _core.Image:
    if isinstance(given, bytes | bytearray | memoryview):
        return _core.Image.from_bytes(bytes(given))
    if isinstance(given, str | os.PathLike):
        if "\0" in (path := os.fsdecode(given)):
            raise _core.Error("an image's path has a NUL character in it")
        return _core.Image.from_file(path)
    if hasattr(given, "getexif"):
        try:
            return _from_pillow(given)
        except (OSError, ValueError) as error:
            raise _core.Error(f"the PIL image cannot be read: {error}") from error
    raise _core.Error(f"an image must be a path, bytes or a PIL image, not {type(given).__name__}")


def to_conversation(messages: object) -> _core.Conversation:
    """Images cross beside the JSON, in which their parts give their indexes."""
    images: list[_core.Image] = []

    def part_of(part: object) -> object:
        if not (isinstance(part, Mapping) and part.get("type") == "image"):
            return part
        given = next((part[key] for key in ("image", "path", "url") if key in part), None)
        if given is None or (isinstance(given, str) and re.match(r"data:|\w+://", given)):
            return {"type": "image", "image_url": given}
        images.append(_to_image(given))
        return {"type": "image", "index": len(images) - 1}

    def message_of(index: int, message: object) -> object:
        if not (isinstance(message, Mapping) and isinstance(message.get("content"), list | tuple)):
            return message
        try:
            return {**message, "content": list(map(part_of, message["content"]))}
        except _core.Error as error:
            raise _core.Error(f"message {index}: {error}") from error

    if isinstance(messages, list | tuple):
        messages = [message_of(index, message) for index, message in enumerate(messages)]
    return _core.Conversation(to_json(messages, "messages"), images)
