"""Users' text as a file name that is safe on every system, and back."""

import re
from urllib.parse import unquote

import xxhash

_MAX_BYTES = 200
_UNSAFE = re.compile(
    r"""
    [\x00-\x1f<>:"/\\|?*]
    | %(?=[0-9a-f]{2})                               # would read back as an escape
    | ^[. ] | [. ]\Z                                 # hidden, `..`, or trimmed by Windows
    | ^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|\Z)). # Windows devices
    """,
    re.IGNORECASE | re.VERBOSE,
)


def safe_name(text: str) -> str:
    name = _UNSAFE.sub(lambda unsafe: f"%{ord(unsafe[0]):02X}", text)
    encoded = name.encode()
    if len(encoded) <= _MAX_BYTES:
        return name
    start, end = (part.decode(errors="ignore") for part in (encoded[:140], encoded[-40:]))
    return f"{start}~{xxhash.xxh3_64_hexdigest(encoded)}~{end}"


def original_text(name: str) -> str:
    """Undo `safe_name`. A name that it could not have made is left alone."""
    text = unquote(name)
    return text if safe_name(text) == name else name
