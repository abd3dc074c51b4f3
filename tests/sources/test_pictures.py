import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from helpers import encoded
from PIL import Image

from seston.datasets.specimens import draw_specimen
from seston.sources.pictures import (
    UnreadablePicture,
    decode,
    from_array,
    picture_hash,
    read_picture,
)


@pytest.fixture
def colour(random):
    return draw_specimen("copepod", random)


@pytest.mark.parametrize(
    ("kind", "options"),
    [("PNG", {}), ("BMP", {}), ("TIFF", {"compression": "tiff_lzw"}), ("WEBP", {"lossless": True})],
)
@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_lossless_formats_give_the_same_pixels(colour, kind, options, mode):
    pixels = decode(encoded(Image.fromarray(colour).convert(mode), kind, **options))
    assert np.array_equal(pixels, colour) and picture_hash(pixels) == picture_hash(colour)


def test_grey_is_the_same_however_it_is_stored(colour):
    grey = colour[..., 0].copy()
    wide = grey.astype(np.uint16)
    files = [
        *(encoded(Image.fromarray(grey).convert(mode), "PNG") for mode in ("L", "LA", "P", "RGB")),
        *(encoded(wide * scale, kind) for scale in (1, 16, 256, 257) for kind in ("PNG", "TIFF")),
        encoded(grey.astype(np.float32) / 255, "TIFF"),
    ]
    for file in files:
        assert np.array_equal(decode(file), np.dstack([grey] * 3))


def test_sixteen_bit_colour_is_scaled(colour):
    file = cv2.imencode(".png", colour[..., ::-1].astype(np.uint16) * 257)[1].tobytes()
    assert np.array_equal(decode(file), colour)


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_both_jpeg_decoders_agree(colour, mode):
    file = encoded(Image.fromarray(colour).convert(mode), "JPEG")
    assert np.array_equal(decode(file), Image.open(io.BytesIO(file)).convert("RGB"))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_exif_rotation_is_honoured(colour, kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    pixels = decode(encoded(np.rot90(colour).copy(), kind, exif=exif))
    assert np.abs(pixels.astype(int) - colour).mean() < 6


def test_what_lies_under_transparent_pixels_does_not_matter(colour):
    assert (from_array(np.dstack([colour, np.zeros_like(colour[..., 0])])) == 255).all()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "BMP", "WEBP"])
@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.9])
def test_a_cut_off_file_is_refused(colour, kind, share):
    file = encoded(colour, kind)
    with pytest.raises(UnreadablePicture):
        decode(file[: int(len(file) * share)])


@pytest.mark.parametrize("options", [{}, {"exif": b"Exif\0\0II*\0\x08\0\0\0\0\0\0\0\0\0"}])
def test_a_cut_off_jpeg_that_was_given_an_ending_is_refused(colour, options):
    file = encoded(colour, "JPEG", **options)
    with pytest.raises(UnreadablePicture, match="cut off"):
        decode(file[: len(file) * 3 // 4] + b"\xff\xd9")


@pytest.mark.parametrize("side", [10_000, 60_000])
def test_a_huge_image_is_refused_from_its_header(colour, side):
    png, jpeg = bytearray(encoded(colour, "PNG")), bytearray(encoded(colour, "JPEG"))
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    frame = jpeg.index(b"\xff\xc0")
    jpeg[frame + 5 : frame + 9] = struct.pack(">HH", side, side)
    for file in (png, jpeg):
        with pytest.raises(UnreadablePicture, match="80 million pixels"):
            decode(bytes(file))


def test_a_stack_is_not_taken_for_its_first_page(colour):
    with pytest.raises(UnreadablePicture, match="stack"):
        decode(encoded(colour, "TIFF", save_all=True, append_images=[Image.fromarray(colour)]))


def test_a_name_from_a_damaged_list_is_unreadable():
    with pytest.raises(UnreadablePicture, match="that name"):
        read_picture("run\0.tif")
