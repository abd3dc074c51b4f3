"""One picture, however it was saved, as 8-bit RGB pixels."""

import io
import struct
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import simplejpeg
import xxhash
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from seston.common.errors import SestonError

type Pixels = NDArray[np.uint8]
"""Height × width × RGB, contiguous."""

type Reader = Callable[[], Pixels]

SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp")
MAX_PIXELS = 80_000_000
MAX_FILE_BYTES = 8 * MAX_PIXELS + 2**24  # Uncompressed 16-bit RGBA, with room for metadata.

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP")
_TOO_LARGE = f"it is over the limit of {MAX_PIXELS // 10**6} million pixels"

# Our own, lower limit refuses these images with a better message.
warnings.simplefilter("ignore", Image.DecompressionBombWarning)


class UnreadablePicture(SestonError):
    """The message is the reason alone: the caller knows which picture it asked for."""


def read_picture(path: str | Path) -> Pixels:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path per picture is slow)
            if file.seek(0, io.SEEK_END) > MAX_FILE_BYTES:
                raise UnreadablePicture(_TOO_LARGE)
            file.seek(0)
            data = file.read()
    except OSError as error:
        raise UnreadablePicture(f"it cannot be opened ({error.strerror})") from error
    except ValueError as error:
        raise UnreadablePicture("no file can have that name") from error
    return decode(data)


def decode(data: bytes) -> Pixels:
    # libjpeg-turbo alone is much faster than Pillow, and notices more damage.
    if data.startswith(b"\xff\xd8"):
        with suppress(ValueError, OSError):
            pixels = _decode_jpeg(data)
            if not _is_turned(data):
                return pixels
    try:
        return from_pillow(Image.open(io.BytesIO(data), formats=_FORMATS))
    except UnidentifiedImageError as error:
        raise UnreadablePicture("it is not a whole JPEG, PNG, TIFF, BMP or WebP image") from error
    except Image.DecompressionBombError as error:
        raise UnreadablePicture(_TOO_LARGE) from error
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, struct.error) as error:
        raise UnreadablePicture(f"it is cut off or damaged ({error})") from error


def from_pillow(image: Image.Image) -> Pixels:
    _check_size(*image.size)
    if image.format == "TIFF" and _is_stack(image):
        raise UnreadablePicture("it is a stack of images; save each as a file of its own")
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        return from_array(np.asarray(image))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert("RGB"))


def from_array(array: NDArray[np.generic]) -> Pixels:
    """Take grey, grey-alpha, RGB or RGBA values, with channels last."""
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)):
        raise UnreadablePicture(f"its shape is {array.shape}, not height × width (× channels)")
    pixels = _eight_bit(array)
    if pixels.shape[2:] == (3,):
        return np.ascontiguousarray(pixels)
    return from_pillow(Image.fromarray(pixels))


def crop_window(left: float, top: float, right: float, bottom: float) -> tuple[slice, slice]:
    """A box's rows and columns, with the margin of background that a classifier expects."""
    margin = max(3, 0.15 * min(right - left, bottom - top))
    rows = slice(max(0, int(top - margin)), int(bottom + margin + 1))
    return rows, slice(max(0, int(left - margin)), int(right + margin + 1))


def picture_hash(pixels: Pixels) -> int:
    """Identify a picture by its pixels, whatever file holds them."""
    height, width = pixels.shape[:2]
    return xxhash.xxh3_64_intdigest(pixels.data, seed=height << 32 | width)


def hash_text(value: int) -> str:
    """The leading letter stops spreadsheets from reading a hash as a number."""
    return f"x{value:016x}"


def _decode_jpeg(data: bytes) -> Pixels:
    height, width, colours, _ = simplejpeg.decode_jpeg_header(data)
    _check_size(width, height)
    if colours in ("CMYK", "YCCK"):
        raise ValueError("only Pillow knows how these are inverted")
    try:
        return simplejpeg.decode_jpeg(data, strict=True)
    except ValueError as error:
        # Pillow would fill the missing part with grey and carry on.
        if "premature end" in str(error).lower():
            raise UnreadablePicture("it is cut off or damaged") from error
        raise


def _is_turned(jpeg: bytes) -> bool:
    if b"Exif\0" not in jpeg:
        return False
    return Image.open(io.BytesIO(jpeg)).getexif().get(ExifTags.Base.Orientation, 1) != 1


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadablePicture(_TOO_LARGE)


def _is_stack(image: Image.Image) -> bool:
    """Whether a second page follows that is more than a thumbnail."""
    if not getattr(image, "is_animated", False) or image.tell():
        return False
    first_width = image.width
    image.seek(1)
    second_width = image.width
    image.seek(0)
    return second_width >= first_width


def _eight_bit(array: NDArray[np.generic]) -> Pixels:
    if array.dtype == np.uint8:
        return array.astype(np.uint8, copy=False)
    values = array.astype(np.float32)
    peak = float(values.max())
    if not 0 <= values.min() <= peak < 2**16:
        raise UnreadablePicture("its values are not all between 0 and 65,535")
    if array.dtype.kind in "fb" and peak <= 1:
        return np.rint(values * 255).astype(np.uint8)
    # Cameras put 8-, 12- and 16-bit values in 16-bit files, and the file does not say which.
    step = next(2 ** (bits - 8) for bits in (8, 12, 16) if peak < 2**bits)
    return (values / step).astype(np.uint8)
