"""What a table says of its water, by each instrument's own arithmetic."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Self

from seston.common.numbers import as_degrees, as_float, known
from seston.sources.facts import SampleFacts

if TYPE_CHECKING:
    import pandas as pd

OUR_SOFTWARE = "seston"
OUR_COLUMNS = {
    "sample_imaged_ml": "imaged_ml",
    "sample_filtered_l": "filtered_l",
    "sample_concentrate_ml": "concentrate_ml",
    "sample_times_diluted": "dilution_factor",
    "process_microns_per_pixel": "microns_per_pixel",
}
"""The facts that our own export writes as they are."""

_PLACEHOLDERS = (9999, 99999, 999999)
_NOT_FILTERED = ("lab", "culture", "test")


def own_name(exported: str, sample: str) -> str:
    """Our export puts the sample before names that EcoTaxa needs to be unique."""
    return exported.removeprefix(f"{sample}/")


@dataclass(frozen=True)
class Acquisition:
    cells: dict[str, str]
    """Its first row."""
    depths: tuple[float, ...]

    @classmethod
    def of(cls, rows: pd.DataFrame) -> Self:
        typed = {*rows["object_depth_min"].unique(), *rows["object_depth_max"].unique()}
        depths = sorted(depth for depth in map(_number, typed) if not math.isnan(depth))
        return cls(rows.iloc[0].to_dict(), (*depths[:1], *depths[-1:]))

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def amount(self, column: str) -> float | None:
        value = _number(self.text(column))
        return value if value > 0 else None

    def mentions(self, *words: str) -> bool:
        return any(word in self.text("acq_instrument").lower() for word in words)

    @property
    def is_ours(self) -> bool:
        return self.text("process_software") == OUR_SOFTWARE

    @property
    def is_planktoscope(self) -> bool:
        return not self.is_ours and (
            self.mentions("planktoscope") or "acq_imaged_volume" in self.cells
        )

    @property
    def may_have_scale_bars(self) -> bool:
        return not (self.is_ours or self.is_planktoscope or self.mentions("ifcb"))

    @property
    def split(self) -> float | None:
        """How many objects of the catch each of its own stands for."""
        return self.amount("acq_sub_part")

    @property
    def time(self) -> datetime | None:
        day, clock = (
            re.sub(r"\.\d*$|[-:Z]", "", self.text(f"object_{p}")) for p in ("date", "time")
        )
        # Spreadsheets drop leading zeros: 420 is 04:20, and 93804 is 09:38:04.
        clock = clock.zfill(6) if len(clock) > 4 else clock.zfill(4) + "00"
        with suppress(ValueError):
            if len(day) == len("YYYYMMDD"):
                return datetime.strptime(day + clock, "%Y%m%d%H%M%S").replace(tzinfo=UTC)
        return None

    @property
    def microns_per_pixel(self) -> float | None:
        if millimetres := self.amount("process_particle_pixel_size_mm"):
            return round(1000 * millimetres, 9)
        if per_micron := self.amount("acq_resolution_pixels_per_micron"):
            return 1 / per_micron
        size = self.amount("process_pixel") or self.amount("acq_pixel")
        if self.is_planktoscope:
            return self.amount("process_pixel")
        is_coarse = self.mentions("zooscan", "uvp", "epson") or "uvp" in self.text("acq_id").lower()
        if size and is_coarse and self.amount("process_scale") in (None, 1):
            # The unit varies, but these instruments' pixels all lie between 2 and 500 microns.
            return size if size >= 2 else round(1000 * size, 9) if size < 0.5 else None
        return None


def sample_facts(acquisitions: list[Acquisition], objects: int, is_export: bool) -> SampleFacts:
    first = acquisitions[0]
    latitude, longitude = (as_degrees(first.text(f"object_{axis}")) for axis in ("lat", "lon"))
    is_placed = abs(latitude) <= 90 and abs(longitude) <= 180 and bool(latitude or longitude)
    depths = sorted({depth for acquisition in acquisitions for depth in acquisition.depths})
    pixel_sizes = {acquisition.microns_per_pixel for acquisition in acquisitions}
    facts = SampleFacts(
        time=min((a.time for a in acquisitions if a.time), default=None),
        instrument=first.text("acq_instrument") or None,
        site=first.text("sample_stationid") or first.text("sample_station") or None,
        latitude=latitude if is_placed else None,
        longitude=longitude if is_placed else None,
        depth_m=depths[0] if depths else None,
        depth_max_m=depths[-1] if depths[1:] else None,
        microns_per_pixel=pixel_sizes.pop() if len(pixel_sizes) == 1 else None,
        whole=not is_export,
    )
    if first.is_ours:
        facts = _as_we_wrote(facts, first, objects)
    elif first.is_planktoscope:
        facts = _planktoscope(facts, acquisitions)
    elif first.mentions("zooscan") or "acq_sub_part" in first.cells:
        facts = _zooscan(facts, acquisitions)
    has_volume = facts.imaged_ml or facts.filtered_l
    return replace(facts, volume_source="table" if has_volume else None)


def _zooscan(facts: SampleFacts, acquisitions: list[Acquisition]) -> SampleFacts:
    cubic_metres = acquisitions[0].amount("sample_tot_vol")
    return replace(
        facts,
        filtered_l=cubic_metres and 1000 * cubic_metres,
        is_weighted_catch=True,
        needs=() if any(a.split for a in acquisitions) else ("dilution_factor",),
    )


def _planktoscope(facts: SampleFacts, acquisitions: list[Acquisition]) -> SampleFacts:
    """Repeat acquisitions pool their volumes. Its factor is 0.5 for a sample diluted twofold."""
    first = acquisitions[0]
    imaged = [a.amount("acq_imaged_volume") or math.nan for a in acquisitions]
    undiluted = sum(
        ml * (a.amount("sample_dilution_factor") or 1)
        for ml, a in zip(imaged, acquisitions, strict=True)
    )
    is_filtered = first.text("sample_sampling_gear").lower() not in _NOT_FILTERED
    return replace(
        facts,
        imaged_ml=known(sum(imaged)),
        filtered_l=first.amount("sample_total_volume") if is_filtered else None,
        concentrate_ml=first.amount("sample_concentrated_sample_volume") if is_filtered else None,
        dilution_factor=known(sum(imaged) / undiluted)
        or 1 / (first.amount("sample_dilution_factor") or 1),
        needs=("filtered_l", "concentrate_ml") * is_filtered,
    )


def _as_we_wrote(facts: SampleFacts, first: Acquisition, objects: int) -> SampleFacts:
    """It states how many objects it had, which shows whether EcoTaxa has since filtered it."""
    written = {fact: known(as_float(first.text(column))) for column, fact in OUR_COLUMNS.items()}
    flags = first.text("sample_flags").split()
    return replace(
        facts,
        **written,  # type: ignore[arg-type]
        whole=as_float(first.text("sample_objects")) == objects and "whole" in flags,
        is_weighted_catch="weighted_catch" in flags,
        needs=tuple(flag for flag in flags if flag in OUR_COLUMNS.values()),
    )


def _number(text: str) -> float:
    value = as_float(text)
    return math.nan if value in _PLACEHOLDERS else value
