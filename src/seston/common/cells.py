"""Numbers, dates and answers as people type them. What could mean two things is refused."""

import math
import re
from collections.abc import Iterable
from datetime import UTC, datetime

from dateutil import parser

from seston.common.numbers import as_float

_NOTHING = {"", "-", "–", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "nd"}
_YES, _NO = {"yes", "y", "true", "1", "1.0", "x"}, {"no", "n", "false", "0", "0.0"}

_LARGEST = 1e18
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_DAY_FIRST_OR_NOT = re.compile(r"(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?!\d)")
_CLOCK_ALONE = re.compile(r"(\d{1,2})[:.h]?(\d{2})(?::?(\d{2}))?")


class BadCell(ValueError):
    """The message completes "The value …"."""


def is_blank(text: str) -> bool:
    return text.casefold() in _NOTHING


def as_answer(text: str) -> bool:
    if text.casefold() not in _YES | _NO:
        raise BadCell("is not yes or no")
    return text.casefold() in _YES


class Numbers:
    """Reads `1,250` by the decimal mark that the table's other numbers show."""

    def __init__(self, cells: Iterable[str]) -> None:
        plain = (re.fullmatch(r"[-+]?\d*([.,])\d+", _bare(cell)) for cell in cells)
        self._marks = {found[1] for found in plain if found and not _GROUPED.fullmatch(found[0])}

    def read(self, text: str, unit: str = "") -> float:
        """`unit` is a pattern for what may follow the number."""
        text = _bare(re.sub(rf"\s*(?:{unit})$", "", text, flags=re.IGNORECASE))
        if grouped := _GROUPED.fullmatch(text):
            mark = grouped[1]
            is_decimal = self._marks == {mark} or (mark == "." and "," not in self._marks)
            if mark == "," and self._marks == {"."}:
                text = text.replace(",", "")
            elif not is_decimal:
                raise BadCell(
                    f"could be {text.replace(mark, '')} or {as_float(text):g}; type one of those"
                )
        elif thousands := re.fullmatch(r"[-+]?\d{1,3}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?", text):
            text = text.replace(thousands[1], "") if thousands[2] or thousands[3] else text
        if math.isnan(value := as_float(text)) or "_" in text:
            raise BadCell("is not a number")
        if value and not 1 / _LARGEST <= abs(value) <= _LARGEST:
            raise BadCell("is too large or too small to be meant")
        return value


class Times:
    """Reads `03/04/2024` by the order that the table's other dates show. No zone means UTC."""

    def __init__(self, cells: Iterable[str]) -> None:
        dates = [found for cell in cells if (found := _DAY_FIRST_OR_NOT.match(cell))]
        self._day_first = {True for d in dates if int(d[1]) > 12 or d[2] == "."}
        self._day_first |= {False for d in dates if int(d[3]) > 12}

    def read(self, text: str) -> datetime:
        day_first = False
        if (date := _DAY_FIRST_OR_NOT.match(text)) and int(date[1]) != int(date[3]):
            if len(self._day_first) != 1:
                raise BadCell("does not show which part is the day; type it as 2024-12-31")
            (day_first,) = self._day_first
        # The parser reads UTC+2 as POSIX does, with the sign reversed.
        text = re.sub(r"(?:UTC|GMT)\s*(?=[-+])", "", text)
        try:
            readings = {
                parser.parse(text, default=default, dayfirst=day_first, tzinfos=_zone)
                for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
            }
        except (ValueError, OverflowError) as error:
            raise BadCell("is not a date; type it as 2024-12-31 14:30, in UTC") from error
        if len(readings) > 1 or not 1800 < (time := readings.pop()).year < 2200:
            raise BadCell("is not a whole date; type it as 2024-12-31 14:30, in UTC")
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def joined(date: str, clock: str) -> str:
    """A date and a time of day from separate columns, as one text."""
    if is_blank(date) or is_blank(clock):
        return clock if is_blank(date) else date
    if parts := _CLOCK_ALONE.fullmatch(clock):
        clock = ":".join(parts.groups("00"))
    return f"{date.removesuffix(' 00:00:00')} {clock}"


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError(f"{name} names several zones")
    return offset


def _bare(text: str) -> str:
    return re.sub(r"[\s'\N{RIGHT SINGLE QUOTATION MARK}]", "", text).replace("\N{MINUS SIGN}", "-")
