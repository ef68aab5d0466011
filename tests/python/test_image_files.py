"""Image files as people save them, against Pillow."""

import io
import random
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

import rushlight as rl
from pictures import encoded, our_pixels, picture, say
from tiny_vision import build

PHOTO = picture(61, 43)
CLEAR = Image.merge("RGBA", [*PHOTO.split(), picture(61, 43, seed=1).getchannel(0)])


def turned(orientation, kind):
    exif = Image.Exif()
    exif[0x112] = orientation
    return encoded(PHOTO, kind, exif=exif)


def png(width, height, depth, color, rows, interlaced=False):
    header = struct.pack(">IIBBBBB", width, height, depth, color, 0, 0, interlaced)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(b"".join(b"\0" + row for row in rows)), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )


def interlaced():
    passes = [
        (0, 0, 8, 8),
        (4, 0, 8, 8),
        (0, 4, 4, 8),
        (2, 0, 4, 4),
        (0, 2, 2, 4),
        (1, 0, 2, 2),
        (0, 1, 1, 2),
    ]
    rows = [row.tobytes() for x, y, dx, dy in passes for row in np.asarray(PHOTO)[y::dy, x::dx]]
    return png(*PHOTO.size, 8, 2, rows, interlaced=True)


FILES = {
    "jpeg": encoded(PHOTO, "JPEG"),
    "jpeg-444": encoded(PHOTO, "JPEG", subsampling=0, quality=95),
    "jpeg-progressive": encoded(PHOTO, "JPEG", progressive=True),
    "jpeg-restarts": encoded(PHOTO, "JPEG", restart_marker_blocks=2),
    "jpeg-grey": encoded(PHOTO.convert("L"), "JPEG"),
    "jpeg-cmyk": encoded(Image.merge("CMYK", CLEAR.split()), "JPEG"),
    "jpeg-with-a-video-after-it": encoded(PHOTO, "JPEG") + b"\0\0\0\x18ftypmp42",
    **{f"jpeg-orientation-{number}": turned(number, "JPEG") for number in range(10)},
    "png": encoded(PHOTO),
    "png-interlaced": interlaced(),
    "png-1-bit": encoded(PHOTO.convert("1")),
    "png-palette": encoded(PHOTO.quantize(13)),
    "png-palette-alpha": encoded(CLEAR.quantize(50)),
    "png-alpha": encoded(CLEAR),
    "png-grey-alpha": encoded(CLEAR.convert("LA")),
    "png-clear-colour": encoded(PHOTO, transparency=PHOTO.getpixel((3, 3))),
    "png-16-bit": png(
        *PHOTO.size, 16, 2, [(row * np.uint16(257)).astype(">u2").tobytes() for row in np.asarray(PHOTO)]
    ),
    "png-orientation": turned(6, "PNG"),
    "webp": encoded(PHOTO, "WEBP"),
    "webp-lossless-alpha": encoded(CLEAR, "WEBP", lossless=True),
    "webp-orientation": turned(8, "WEBP"),
}
GREY_16_BIT = encoded(Image.fromarray(np.asarray(PHOTO.convert("L")) * np.uint16(257)))


@pytest.fixture(scope="module")
def model():
    return rl.LanguageModel(build("llava"))


@pytest.mark.parametrize("name", FILES)
def test_pixels_are_pillows_upright_and_over_white(name):
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(FILES[name]))).convert("RGBA")
    expected = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    np.testing.assert_allclose(our_pixels(FILES[name])[0], np.asarray(expected, int), atol=1)


def test_16_bit_grey_keeps_its_shades():
    assert np.array_equal(our_pixels(GREY_16_BIT)[0], np.asarray(PHOTO.convert("L").convert("RGB")))


@pytest.mark.parametrize(
    "data", [FILES[name] for name in FILES if name.startswith("png")] + [GREY_16_BIT], ids=lambda _: ""
)
def test_a_pil_image_is_seen_as_its_file_is(model, data):
    opened = Image.open(io.BytesIO(data))
    np.testing.assert_allclose(model.chat_logits([say(opened)]), model.chat_logits([say(data)]), atol=0.02)


@pytest.mark.parametrize("clear", [7, 1000])
def test_a_pil_image_with_a_clear_shade_of_16_bits(model, clear):
    shades = np.tile(np.repeat(np.uint16([7 * 256, 1000]), 20), (40, 1))
    data = encoded(Image.fromarray(shades), transparency=clear)
    opened = Image.open(io.BytesIO(data))
    np.testing.assert_allclose(model.chat_logits([say(opened)]), model.chat_logits([say(data)]), atol=0.02)


def test_a_pil_image_of_small_integers_is_not_black(model):
    grey = PHOTO.convert("L")
    found = model.chat_logits([say(grey.convert("I"))])
    np.testing.assert_allclose(found, model.chat_logits([say(grey)]), atol=0.02)


def test_a_pil_image_whose_file_is_closed(model):
    with Image.open(io.BytesIO(FILES["png"])) as opened:
        pass
    with pytest.raises(rl.Error, match="its file was closed"):
        model.render([say(opened)])


@pytest.mark.parametrize("name", ["jpeg", "jpeg-progressive", "jpeg-orientation-6", "png", "webp"])
def test_a_file_cut_off_anywhere(model, name):
    data = FILES[name]
    for length in [*range(12, len(data), 37), len(data) - 1]:
        with pytest.raises(rl.Error, match="message 0: the file is cut off"):
            model.render([say(data[:length])])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"<html>", "not a JPEG, PNG or WebP"),
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "HEIC is not supported"),
        (b"\0\0\0\x18ftypmp42", "video is not supported"),
        (encoded(PHOTO, "GIF"), "GIF is not supported"),
        (encoded(PHOTO, "WEBP", save_all=True, append_images=[picture(61, 43, 2)]), "an animation"),
        (png(20000, 20000, 8, 0, []), "20000 x 20000 pixels, and the limit is 120 million"),
        (png(2**32 - 1, 2**32 - 1, 8, 0, []), "the limit is 120 million"),
        (png(0, 4, 8, 0, []), "no pixels"),
        (png(402, 2, 8, 0, []), "at most 200 times"),
        (png(4, 4, 8, 0, [b"1234"]), "PNG file cannot be decoded"),
        (FILES["jpeg"][:-300] + b"\xff\xd9", "JPEG file cannot be decoded"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_their_cause(model, data, cause):
    with pytest.raises(rl.Error, match=cause):
        model.chat([say(data)], max_tokens=1)


def test_damaged_files_are_read_or_refused(model):
    generator, refused = random.Random(0), 0
    for data in list(FILES.values()) * 8:
        damaged = bytearray(data)
        for _ in range(generator.randint(1, 4)):
            damaged[int(len(data) * generator.random() ** 3)] = generator.randrange(256)
        try:
            assert model.chat([say(damaged)], max_tokens=1, ignore_eos=True).token_ids
        except rl.Error:
            refused += 1
    assert 0 < refused < 8 * len(FILES)
