"""Numbers as instruments write them."""

import math
import re

_DEGREES = re.compile(
    r"([-+]?[\d.]+)\s*[°º ]\s*(?:([\d.]+)[\s'\N{PRIME}]*)?(?:([\d.]+)[\s\"'\N{DOUBLE PRIME}]*)?"
)


def as_float(text: str | bytes) -> float:
    """NaN unless the text is a finite number, with a decimal point or comma."""
    try:
        value = float(text.replace(",", ".") if isinstance(text, str) else text)
    except ValueError:
        return math.nan
    return value if math.isfinite(value) else math.nan


def as_degrees(text: str) -> float:
    """Decimal degrees, from those or from degrees, minutes and seconds, with any hemisphere."""
    text = text.strip().upper().replace(",", ".")
    sign = -1 if text.strip("SW") != text else 1
    text = text.strip("NESW ")
    if not (parts := _DEGREES.fullmatch(text)):
        return sign * as_float(text)
    degrees, minutes, seconds = map(as_float, parts.groups("0"))
    if max(minutes, seconds) >= 60:
        return math.nan
    return sign * math.copysign(abs(degrees) + minutes / 60 + seconds / 3600, degrees)


def known(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
