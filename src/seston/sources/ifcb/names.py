"""A bin's name, which gives its instrument, its time and its schema."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

_NEW = r"D(?P<new_time>\d{8}T\d{6})_(?P<new>IFCB\d+)"
_OLD = r"(?P<old>IFCB\d+)_(?P<old_time>\d{4}_\d{3}_\d{6})"
_NAME = re.compile(f"{_NEW}|{_OLD}", re.IGNORECASE)


class BinName(NamedTuple):
    text: str
    instrument: str
    time: datetime
    is_old: bool


def parse_name(stem: str) -> BinName | None:
    if not (name := _NAME.fullmatch(stem.upper())):
        return None
    is_old = name["old"] is not None
    spelling = "%Y_%j_%H%M%S" if is_old else "%Y%m%dT%H%M%S"
    try:
        time = datetime.strptime(name["old_time"] or name["new_time"], spelling)
    except ValueError:
        return None
    return BinName(name[0], name["old"] or name["new"], time.replace(tzinfo=UTC), is_old)


def bin_of_picture(file: str) -> str:
    """The bin that an exported picture came from, or nothing."""
    name = _NAME.search(file)
    return name[0].upper() if name else ""
