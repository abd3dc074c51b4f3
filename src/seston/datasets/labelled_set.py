"""Pictures with a label each, whatever they were read from."""

from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, Self

import pandas as pd
import xxhash

from seston.runs.reasons import UNCLASSIFIED
from seston.sources.folders import stamp_files
from seston.sources.pictures import Reader
from seston.sources.sample import Sample

COLUMNS = ["path", "label", "sample", "split"]


@dataclass(frozen=True)
class LabelledSet:
    name: str
    table: pd.DataFrame
    """Text columns `path`, `label`, `sample` and `split`, then any others that the user gave."""
    readers: list[Reader]
    files: list[str]
    """Those that hold the pictures."""
    microns_per_pixel: list[float]
    notes: list[str]
    objects: list[str] = field(default_factory=list)
    """Each picture's name in its sample, if they lie inside instruments' files or a run."""
    samples: list[Sample] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.table)

    def without_unclassified(self) -> Self:
        """What was left in an export's `unclassified` folder has no label yet."""
        keep = (self.table["label"].str.casefold() != UNCLASSIFIED).tolist()
        if all(keep):
            return self
        lists = ("readers", "microns_per_pixel", "objects")
        kept: dict[str, Any] = {name: list(compress(getattr(self, name), keep)) for name in lists}
        notes = [*self.notes, f"Left out as unclassified: {keep.count(False):,}."]
        return replace(self, table=self.table[keep].reset_index(drop=True), notes=notes, **kept)

    def stamp(self) -> str:
        """A cheap fingerprint that changes when a label, a column or a file does."""
        return xxhash.xxh3_64_hexdigest(self.table.to_csv().encode()) + stamp_files(self.files)
