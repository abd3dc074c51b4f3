"""Join labelled sets of any format into one."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from seston.common.errors import SestonError
from seston.common.files import PathLike, write_text
from seston.common.names import safe_name
from seston.common.outputs import OutputFolder
from seston.common.progress import progress
from seston.common.tables import write_frame
from seston.datasets.boxes import read_boxed
from seston.datasets.boxes.crops import cropped
from seston.datasets.labelled import LISTING, read_labelled
from seston.datasets.labelled_set import LabelledSet
from seston.datasets.reviewed import from_run, is_reviewed
from seston.datasets.survey import Survey
from seston.exports.folders import save_picture
from seston.reports.datasets import sources_page
from seston.runs.decisions import decided_labels
from seston.runs.frame_decisions import reviewed_frames
from seston.runs.run import is_run
from seston.runs.taxa import Taxa, label_key
from seston.runs.typed_table import Typed
from seston.sources import Inputs, as_paths
from seston.sources.pictures import read_picture

_NEARLY_THE_SAME = 0.88


@dataclass(frozen=True)
class Merged:
    path: Path
    table: pd.DataFrame
    left_out: pd.DataFrame
    suggestions: pd.DataFrame
    """`label, becomes`: names so alike that they may be one class. None has been applied."""


def merge(
    sets: Inputs,
    output: PathLike,
    *,
    taxa: Typed | None = None,
    predictions: bool = False,
    overwrite: bool = False,
) -> Merged:
    """Write class folders, with a table that keeps each image's source and group.

    `taxa` maps names with its `becomes` column. Boxes are cut out. Of a run, only people's
    decisions are taken, unless `predictions` asks for the model's labels too.
    """
    mapping = Taxa({}) if taxa is None else Taxa.read(taxa)
    folder = OutputFolder(Path(output), "labelled set", overwrite)
    folder.check([LISTING])
    sources = _named(as_paths(sets), folder.path)
    parts = {name: _read(path, predictions) for name, path in sources.items()}
    table = pd.concat((_rows(name, part) for name, part in parts.items()), ignore_index=True)
    renamed = table["label"].map(mapping.rename)
    spellings = {label_key(name): name for name in renamed.value_counts().index[::-1]}
    table["label"] = renamed.map(label_key).map(spellings)
    readers = [read for part in parts.values() for read in part.readers]
    reasons = _reasons_to_leave_out(table, Survey.of(readers))
    left_out = table.loc[reasons != "", ["source", "original", "label"]].assign(reason=reasons)
    table = table[reasons == ""]
    suggestions = pd.DataFrame(
        _alike(table["label"].value_counts().index.tolist()), columns=["label", "becomes"]
    )
    with folder.staging() as staged, progress("Writing images", len(table)) as advance:
        paths = []
        for row in table.itertuples():
            place = staged / safe_name(row.label)
            paths.append(
                save_picture(
                    place, row.source, row.original.rpartition("/")[2], row.file, readers[row.Index]
                )
            )
            advance(1)
        table = table.drop(columns="file")
        table.insert(0, "path", [path.relative_to(staged).as_posix() for path in paths])
        write_frame(staged / LISTING, table)
        write_frame(staged / "left_out.csv", left_out)
        write_frame(staged / "suggestions.csv", suggestions)
        write_text(
            staged / "report.html",
            sources_page(
                table.reset_index(),
                [partial(read_picture, p) for p in paths],
                left_out,
                suggestions,
            ),
        )
    return Merged(folder.path, table.reset_index(drop=True), left_out, suggestions)


def _named(paths: list[Path], target: Path) -> dict[str, Path]:
    """By as much of each path's end as tells it from the others."""
    whole = list(dict.fromkeys(path.resolve() for path in paths))
    if not whole or any(
        path.is_relative_to(target.resolve()) or target.resolve().is_relative_to(path)
        for path in whole
    ):
        raise SestonError("Give one or more sets, and an output folder that is apart from them.")
    if len({path.stem for path in whole}) == len(whole):
        return {path.stem: path for path in whole}
    return {path.relative_to(os.path.commonpath(whole)).as_posix(): path for path in whole}


def _read(path: Path, predictions: bool) -> LabelledSet:
    if is_run(path) and (predictions or decided_labels(path) or not reviewed_frames(path)):
        return from_run(path, predictions)
    if boxed := read_boxed(path):
        frames = Survey.of([partial(read_picture, file) for file in boxed.files]).copies
        first = boxed.table["path"].groupby(frames).transform("first")
        return replace(
            cropped(
                boxed, boxed.table["sample"].where(boxed.table["sample"] != "", first).tolist()
            ),
            files=[],
        )
    return read_labelled(path)


def _rows(name: str, part: LabelledSet) -> pd.DataFrame:
    table, has_files = part.table, len(part.files) == len(part) and not part.objects
    return pd.DataFrame(
        {
            "label": table["label"],
            "source": table.get("source", name),
            "sample": [f"{name}/{group}" if group else "" for group in table["sample"]],
            "reviewed": np.where(is_reviewed(table), "yes", "no"),
            "microns_per_pixel": part.microns_per_pixel,
            "original": table["path"],
            "file": part.files if has_files else "",
        }
    )


def _reasons_to_leave_out(table: pd.DataFrame, survey: Survey) -> pd.Series:
    reasons = pd.Series("", table.index, object)
    reasons[survey.blurred(list(zip(table["source"], table["label"], strict=True)))] = (
        "badly blurred"
    )
    reviewed_first = table.assign(seen=survey.hashes).sort_values(
        "reviewed", ascending=False, kind="stable"
    )
    reasons[reviewed_first.duplicated(["seen", "label"]).sort_index()] = "an exact copy"
    reasons[list(survey.unreadable)] = list(survey.unreadable.values())
    return reasons


def _alike(names: list[str]) -> Iterator[tuple[str, str]]:
    """The rarer name of each pair comes first."""
    plain = {name: re.sub(r"\b(spp?|cf)\b|\W|s$", "", label_key(name)) for name in names}
    for commoner, rarer in combinations(names, 2):
        matcher = SequenceMatcher(None, plain[commoner], plain[rarer])
        if matcher.quick_ratio() >= _NEARLY_THE_SAME and matcher.ratio() >= _NEARLY_THE_SAME:
            yield rarer, commoner
