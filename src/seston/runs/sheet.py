"""The sample sheet, which supplies or corrects what is known of each sample's water."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, Self

from seston.common.cells import BadCell, Numbers, Times, as_answer, joined
from seston.common.errors import SestonError, some, unknown_choice
from seston.common.numbers import as_degrees
from seston.common.progress import say
from seston.runs import store
from seston.runs.gps import track_length
from seston.runs.typed_table import Typed, TypedTable, positive
from seston.sources.facts import SETUPS, SampleFacts, Survey
from seston.sources.sample import Located

_SHARES = ("imaged_fraction", "frame_left", "frame_top", "frame_right", "frame_bottom")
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
    "setup": ["setup", "set_up"],
    **{name: [name] for name in (*_SHARES, "flow_ml_per_min", "swath_m", "length_m", "gps_track")},
    "start_s": ["start_s", "start"],
    "end_s": ["end_s", "end"],
}
_UNITS = {
    "microns_per_pixel": "[uµμ]m",
    "pixels_per_micron": "",
    "imaged_ml": "ml",
    "filtered_l": "l",
    "filtered_m3": "m[3³]",
    "concentrate_ml": "ml",
    "flow_ml_per_min": "ml/min",
    "swath_m": "m",
    "length_m": "m",
}
_SPANS = [("start_s", "end_s"), ("frame_left", "frame_right"), ("frame_top", "frame_bottom")]
_FILE_ENDING = re.compile(r"\.(adc|hdr|roi|lst|zip|mp4|mov|avi|mkv)$")


@dataclass(frozen=True)
class Sheet:
    rows: store.Rows = field(default_factory=dict)
    """By sample, or by a pattern with `*` in it."""
    name: str = ""

    @classmethod
    def read(cls, table: Typed | None) -> Self:
        if table is None:
            return cls()
        typed = TypedTable.read(table, _HEADINGS)
        rows = {name: _in_our_units(row) for name, row in _parse(typed).items()}
        for (name, row), (low, high) in product(rows.items(), _SPANS):
            if row.get(high) is not None and row[high] <= (row.get(low) or 0):
                raise SestonError(f"In {typed.name}, the {high} of {name} is not past its {low}.")
        return cls(rows, typed.name)

    @classmethod
    def of_setup(cls, samples: Iterable[str], setup: str) -> Self:
        if setup.lower() not in SETUPS:
            raise unknown_choice("set-up", setup, SETUPS)
        return cls({name: {"setup": setup.lower()} for name in samples}, "--setup")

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
        index, unmatched = SampleIndex(samples), []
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
        facts = {sample.name: sample.facts for sample in samples}
        return facts | {
            name: corrected(facts[name], row) for name, row in self.given(facts).items()
        }

    def given(self, samples: Collection[str]) -> store.Rows:
        """What it says of each sample: any pattern's values, under those of its own row."""
        index = SampleIndex(samples if self.rows else [])
        rows: store.Rows = defaultdict(dict)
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
                rows[name] |= given
        return rows


def corrected[Known: (SampleFacts, Survey)](known: Known, given: dict[str, Any]) -> Known:
    return replace(known, **{name: given[name] for name in given.keys() & vars(known)})


class SampleIndex:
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
        times = list(map(joined, cells["date"], cells.get("time", [""] * len(cells)), strict=True))
        typed = replace(typed, cells=cells.drop(columns="date").assign(time=times))
    dates = Times(typed.cells.get("time", []))
    numbers = typed.numbers(
        [*_UNITS, "latitude", "longitude", "depth_m", "dilution_factor", *_SHARES]
    )
    return typed.rows(
        {column: positive(numbers, unit) for column, unit in _UNITS.items()}
        | dict.fromkeys(["site", "instrument"], str)
        | dict.fromkeys(["depth_m", "depth_max_m"], partial(_depth, numbers))
        | dict.fromkeys(_SHARES, partial(_share, numbers))
        | dict.fromkeys(["start_s", "end_s"], partial(_seconds, numbers))
        | {
            "setup": _setup,
            "gps_track": lambda text: track_length(
                Path(typed.name).parent / text.replace("\\", "/")
            ),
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
    if "gps_track" in row:
        row["length_m"] = row.pop("gps_track") or row.get("length_m")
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


def _share(numbers: Numbers, text: str) -> float:
    share = numbers.read(text, "%") / (100 if text.endswith("%") else 1)
    if not 0 <= share <= 1:
        raise BadCell("is not from 0 to 1; a percentage needs its % sign")
    return share


def _seconds(numbers: Numbers, text: str) -> float:
    """`90`, `1:30` or `0:01:30`."""
    parts = [numbers.read(part, "s") for part in text.split(":")]
    if len(parts) > 3 or min(parts) < 0:
        raise BadCell("is not a time in the film, such as 90 or 1:30")
    return sum(part * 60**place for place, part in enumerate(reversed(parts)))


def _setup(text: str) -> str:
    if (setup := text.lower().split()[0]) not in SETUPS:
        raise BadCell(f"is not one of {', '.join(SETUPS)}")
    return setup
