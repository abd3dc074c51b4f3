"""Numbers, text and cells from a MATLAB 5 or 7 file.

SciPy's reader can crash the process on a damaged file, which would end a whole archive's job.
"""

import struct
import zlib
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_BYTES = 2**28

_HEADER = 128
_VERSION_5, _VERSION_7_3 = b"\0\1IM", b"\0\2IM"
_COMPRESSED = 15
_NUMBERS = {1: "i1", 2: "u1", 3: "<i2", 4: "<u2", 5: "<i4", 6: "<u4", 7: "<f4", 9: "<f8", 12: "<i8"}
_ENCODINGS = {2: "latin-1", 4: "utf-16-le", 16: "utf-8", 17: "utf-16-le", 18: "utf-32-le"}
_CELLS, _CHARACTERS = 1, 4

DAMAGE = ValueError, LookupError, RecursionError, struct.error, zlib.error
"""What `read_variables` raises."""

type Element = tuple[int, bytes]


def read_variables(content: bytes, names: Collection[str]) -> dict[str, NDArray[Any]]:
    """Text comes as an array with a string for each row."""
    if (version := content[_HEADER - 4 : _HEADER]) == _VERSION_7_3:
        raise ValueError("it has version 7.3, so save it again with -v7")
    if version != _VERSION_5:
        raise ValueError("it is no MATLAB file")
    variables = {}
    for kind, body in _elements(content[_HEADER:]):
        if kind == _COMPRESSED:
            ((_, body),) = _elements(_inflated(body))
        parts = list(_elements(body))
        if (name := parts[2][1].decode("latin-1")) in names:
            variables[name] = _array(parts)
    return variables


def _inflated(packed: bytes) -> bytes:
    stream = zlib.decompressobj()
    content = stream.decompress(packed, MAX_BYTES)
    if not stream.eof:
        raise ValueError(f"a variable is cut off, or over {MAX_BYTES // 2**20} MB")
    return content


def _elements(content: bytes) -> Iterator[Element]:
    at = 0
    while at < len(content):
        kind, size = struct.unpack_from("<II", content, at)
        if short_size := kind >> 16:  # Up to four bytes share the tag's eight.
            yield kind & 0xFFFF, content[at + 4 : at + 4 + short_size]
            size = 0
        elif at + 8 + size > len(content):
            raise ValueError("it is cut off")
        else:
            yield kind, content[at + 8 : at + 8 + size]
        at += 8 + size + (0 if kind == _COMPRESSED else -size % 8)


def _array(parts: list[Element]) -> NDArray[Any]:
    if not parts:
        return np.empty(0, str)
    (_, flags), (_, sides), _, *values = parts
    shape = np.frombuffer(sides, "<i4").tolist()
    if flags[0] == _CELLS:
        return np.fromiter((_array(list(_elements(cell))) for _, cell in values), object)
    kind, body = values[0]
    if flags[0] == _CHARACTERS:
        text = body.decode(_ENCODINGS[kind]) if body else ""
        return np.array([text[row :: shape[0]] for row in range(min(shape[0], len(text)))], str)
    return np.frombuffer(body, _NUMBERS[kind]).reshape(shape, order="F")
