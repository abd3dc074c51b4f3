"""The sample sheet, which supplies or corrects what is known of each sample's water."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, Self

from seston.common.cells import BadCell, Numbers, Times, as_answer, joined
from seston.common.errors import SestonError, some
from seston.common.numbers import as_degrees
from seston.common.progress import say
from seston.runs import store
from seston.runs.typed_table import Typed, TypedTable, positive
from seston.sources.facts import SampleFacts
from seston.sources.sample import Located

_HEADINGS = {
    "sample": ["sample", "sample_id", "sample_name", "bin", "pid", "run"],
    "time": ["time", "datetime", "date_time", "time_utc", "timestamp", "sample_time", "collected"],
    "date": ["date", "sample_date", "sampling_date", "collection_date", "date_utc"],
    "site": ["site", "station", "location"],
    "instrument": ["instrument"],
    "latitude": ["latitude", "lat", "decimallatitude"],
    "longitude": ["longitude", "lon", "long", "lng", "decimallongitude"],
    "depth_m": ["depth_m", "depth", "depth_min_m"],
    "depth_max_m": ["depth_max_m", "depth_max"],
    "microns_per_pixel": ["microns_per_pixel", "um_per_pixel", "μm_per_pixel", "pixel_size_um"],
    "pixels_per_micron": ["pixels_per_micron"],
    "imaged_ml": ["imaged_ml", "imaged_volume_ml", "volume_imaged_ml", "ml_analyzed"],
    "filtered_l": ["filtered_l", "filtered_volume_l", "volume_filtered_l"],
    "filtered_m3": ["filtered_m3", "filtered_m³"],
    "concentrate_ml": ["concentrate_ml", "concentrate_volume_ml"],
    "dilution_factor": ["dilution_factor", "dilution"],
    "whole": ["whole"],
}
_UNITS = {
    "microns_per_pixel": "[uµμ]m",
    "pixels_per_micron": "",
    "imaged_ml": "ml",
    "filtered_l": "l",
    "filtered_m3": "m[3³]",
    "concentrate_ml": "ml",
}
_FILE_ENDING = re.compile(r"\.(adc|hdr|roi|lst|zip)$")


@dataclass(frozen=True)
class Sheet:
    rows: store.Rows = field(default_factory=dict)
    """By sample, or by a pattern with `*` in it."""
    name: str = ""

    @classmethod
    def read(cls, table: "Typed | None") -> Self:
        if table is None:
            return cls()
        typed = TypedTable.read(table, _HEADINGS)
        return cls({name: _in_our_units(row) for name, row in _parse(typed).items()}, typed.name)

    @classmethod
    def stored(cls, run: Path) -> Self:
        """A later sheet's cells, even empty ones, take the place of an earlier sheet's."""
        rows: store.Rows = {}
        for table in store.given_tables(run, "samples"):
            for name, row in table.items():
                rows[name] = rows.pop(name, {}) | row
        return cls(rows)

    def keep(self, run: Path) -> None:
        if self.rows:
            store.keep_table(run, "samples", self.name, self.rows)

    def matched_to(self, samples: Collection[str]) -> Self:
        """Spell out each row's sample in full, and report the rows that have none."""
        index, unmatched = _Index(samples), []
        rows: store.Rows = {}
        for typed, row in self.rows.items():
            found = index.find(typed)
            if not found:
                unmatched.append(typed)
            elif found[1:] and "*" not in typed:
                raise SestonError(
                    f"In {self.name}, '{typed}' could be {some(found)}. Give the whole name."
                )
            name = typed if "*" in typed or not found else found[0]
            if rows.setdefault(name, row) != row:
                raise SestonError(f"{self.name} has two rows for {name}. Keep one.")
        if unmatched:
            say(f"These rows of {self.name} match no sample: {some(unmatched, 20)}.")
        return replace(self, rows=rows)

    def facts(self, samples: Iterable[Located]) -> dict[str, SampleFacts]:
        """Each sample's own facts, under any pattern's, under its own row's."""
        facts = {sample.name: sample.facts for sample in samples}
        index = _Index(facts if self.rows else [])
        for typed in sorted(self.rows, key=lambda typed: "*" not in typed):
            given = {column: v for column, v in self.rows[typed].items() if v is not None}
            if "time" in given:
                given["time"] = datetime.fromisoformat(given["time"])
            if given.keys() & {"imaged_ml", "filtered_l"}:
                given["volume_source"] = "sample sheet"
            if "depth_m" in given:
                given.setdefault("depth_max_m", None)
            found = index.find(typed)
            for name in found if "*" in typed or len(found) == 1 else []:
                facts[name] = replace(facts[name], **given)
        return facts


class _Index:
    """Finds samples by name, in any letter case, or by the end of their path."""

    def __init__(self, samples: Collection[str]) -> None:
        self._samples = set(samples)
        self._by_ending = defaultdict(list)
        for name in samples:
            parts = name.casefold().split("/")
            for start in range(len(parts)):
                self._by_ending["/".join(parts[start:])].append(name)

    def find(self, typed: str) -> list[str]:
        if typed in self._samples:
            return [typed]
        key = typed.casefold().replace("\\", "/").strip("/")
        if "*" not in key:
            return self._by_ending.get(key) or self._by_ending.get(_FILE_ENDING.sub("", key), [])
        pattern = re.compile(".*".join(map(re.escape, re.split(r"\*+", key))))
        endings = filter(pattern.fullmatch, self._by_ending)
        return sorted({name for ending in endings for name in self._by_ending[ending]})


def _parse(typed: TypedTable) -> store.Rows:
    cells = typed.cells
    if "date" in cells:
        times = list(map(joined, cells["date"], cells.get("time", [""] * len(cells))))
        typed = replace(typed, cells=cells.drop(columns="date").assign(time=times))
    dates = Times(typed.cells.get("time", []))
    numbers = typed.numbers([*_UNITS, "latitude", "longitude", "depth_m", "dilution_factor"])
    return typed.rows(
        {column: positive(numbers, unit) for column, unit in _UNITS.items()}
        | dict.fromkeys(["site", "instrument"], str)
        | dict.fromkeys(["depth_m", "depth_max_m"], partial(_depth, numbers))
        | {
            "time": lambda text: dates.read(text).isoformat(),
            "latitude": partial(_coordinate, 90),
            "longitude": partial(_coordinate, 180),
            "dilution_factor": partial(_dilution, numbers),
            "whole": as_answer,
        }
    )


def _in_our_units(row: dict[str, Any]) -> dict[str, Any]:
    if "pixels_per_micron" in row:
        pixels = row.pop("pixels_per_micron")
        row["microns_per_pixel"] = row.get("microns_per_pixel") or (pixels and 1 / pixels)
    if "filtered_m3" in row:
        cubic_metres = row.pop("filtered_m3")
        row["filtered_l"] = row.get("filtered_l") or (cubic_metres and 1000 * cubic_metres)
    return row


def _coordinate(limit: int, text: str) -> float:
    degrees = as_degrees(text.replace("\N{MINUS SIGN}", "-"))
    if not abs(degrees) <= limit:
        raise BadCell(f"is not in degrees from -{limit} to {limit}")
    return degrees


def _depth(numbers: Numbers, text: str) -> float:
    if (metres := numbers.read(text, "m")) < 0:
        raise BadCell("is negative; give metres below the surface")
    return metres


def _dilution(numbers: Numbers, text: str) -> float:
    # Instruments disagree on whether a tenfold dilution is 10 or 0.1, so only one is accepted.
    if (factor := numbers.read(text, "[x×]")) < 1:
        raise BadCell(
            "is below 1; it is 10 for a sample that was diluted tenfold, and a sample that was "
            "concentrated needs filtered_l and concentrate_ml"
        )
    return factor
