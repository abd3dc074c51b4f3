"""A bin's `.hdr` file."""

import math
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

from seston.common.numbers import as_float

_MAX_BYTES = 2**20
_FRESH_FIX = timedelta(hours=1)


class Header:
    def __init__(self, text: str) -> None:
        pairs = (line.lower().partition(":") for line in text.splitlines())
        self._values = {key.strip(): value.strip() for key, _, value in pairs}

    @classmethod
    def read(cls, path: Path) -> Self:
        """A header may be absent, empty or free text. The table then gives the volume."""
        if not path.exists():
            return cls("")
        with path.open(encoding="latin-1") as file:
            return cls(file.read(_MAX_BYTES))

    def number(self, key: str) -> float:
        return as_float(self._values.get(key.lower(), ""))

    def is_on(self, key: str) -> bool:
        return self._values.get(key.lower()) == "true" or self.number(key) == 1

    @property
    def is_beads(self) -> bool:
        kinds = self._values.get("runtype"), self._values.get("sampletype")
        return "beads" in kinds or self.is_on("runBeads")

    def position(self, time: datetime) -> tuple[float | None, float | None]:
        """An instrument that has lost its GPS feed goes on writing the last fix, for years."""
        latitude, longitude = self.number("gpsLatitude"), self.number("gpsLongitude")
        with suppress(ValueError):
            fixed = datetime.strptime(
                self._values.get("gpstimefromfix", "")[:20], "%b/%d/%Y %H:%M:%S"
            ).replace(tzinfo=UTC)
            is_known = math.isfinite(latitude + longitude) and (latitude or longitude)
            if is_known and abs(fixed - time) <= _FRESH_FIX:
                return latitude, longitude
        return None, None
