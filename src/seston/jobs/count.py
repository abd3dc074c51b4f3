"""Count a run's objects by sample and label."""

from pathlib import Path

import pandas as pd

from seston.common.errors import SestonError
from seston.common.files import PathLike, write_text
from seston.common.progress import say
from seston.common.tables import check_table_target, is_table_path, write_frame
from seston.counting.counts import COLUMNS, count_objects
from seston.reports.counts import count_report
from seston.runs import schema
from seston.runs.decisions import Overrides
from seston.runs.run import Run


def count(
    run: PathLike, output: PathLike | None = None, *, overwrite: bool = False
) -> pd.DataFrame:
    """Return the counts table, and refresh `counts.csv` and `report.html` in the run.

    `output` names a `.csv` or `.parquet` file for another copy of the table.
    """
    opened = Run(Path(run))
    target = None if output is None else Path(output)
    if target and not is_table_path(target):
        raise SestonError(f"{target} does not end in .csv or .parquet. Name the counts' file.")
    if target and target.resolve() != (opened.folder / schema.COUNTS).resolve():
        check_table_target(target, COLUMNS, overwrite)

    overrides = Overrides(opened.folder)
    objects = map(overrides.apply, opened.objects([*Overrides.COLUMNS, "weight"]))
    samples = list(opened.samples.values())
    counts = count_objects(samples, map(overrides.rename, opened.classes), objects)
    if target:
        write_frame(target, counts)

    problems = [
        *(f"{s.name} was not finished. Run classify again." for s in samples if s.done < s.total),
        *(line for sample in samples for line in sample.unreadable_lines()),
        *(
            f"The decision on {name} matches no picture in this run."
            for name in overrides.unmatched
        ),
    ]
    try:
        write_text(opened.folder / schema.REPORT, count_report(opened, counts, problems))
        write_frame(opened.folder / schema.COUNTS, counts)
    except PermissionError:
        say(
            f"The counts or report in {opened.folder} are open or read-only, and stay as they were."
        )
    return counts
