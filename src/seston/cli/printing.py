"""Results on standard output, and what went wrong on standard error."""

from typing import TYPE_CHECKING

import typer

from seston.common.errors import some

if TYPE_CHECKING:
    import pandas as pd

    from seston.evaluation.boxes import BoxScores
    from seston.evaluation.metrics import Scores


def print_table(table: pd.DataFrame) -> None:
    typer.echo(table.astype(object).where(table.notna(), "").to_string(index=False))


def print_samples(samples: pd.DataFrame) -> None:
    shown = samples.drop(columns="note").assign(time=samples["time"].dt.strftime("%Y-%m-%d %H:%M"))
    print_table(shown.round({"volume_ml": 5, "microns_per_pixel": 4}))
    for row in samples[samples["note"] != ""].itertuples():
        typer.echo(f"{row.sample}: {row.note}")


def print_scores(scores: Scores | BoxScores | None, notes: list[str]) -> None:
    from seston.evaluation.boxes import BoxScores

    for note in notes:
        typer.echo(note)
    if isinstance(scores, BoxScores):
        figures = "mAP50 {map50:.3f}, mAP50-95 {map:.3f} and F2 {f2:.3f}".format(**scores.overall)
        typer.echo(f"{figures}, on {scores.images:,} images.")
    elif scores:
        interval = scores.intervals.get("accuracy")
        spread = f" ({interval[0]:.1%} to {interval[1]:.1%})" if interval else ""
        typer.echo(
            f"Accuracy {scores.accuracy:.1%}{spread} and macro F1 {scores.macro_f1:.3f}, "
            f"on {scores.images:,} images."
        )


def print_totals(counts: pd.DataFrame) -> None:
    totals = counts.groupby("label", as_index=False)["count"].sum().round().astype({"count": int})
    if (seen := totals[totals["count"] > 0]).empty:
        typer.echo("No object was counted.")
    else:
        print_table(seen.sort_values("count", ascending=False, kind="stable"))
    statuses = counts.drop_duplicates(["sample", "series"])["status"].value_counts()
    tallied = ", ".join(f"{n:,} {status}" for status, n in statuses.items()) or "none"
    typer.echo(f"{'Periods' if 'samples' in counts else 'Samples'}: {tallied}.")
    if "tracks" in counts:
        used = " ".join(counts["method"].unique())
        methods = " or ".join(kind for kind in ("MaxN", "tracks") if kind in used) or "boxes"
        typer.echo(f"Films are counted by {methods}. Animals never detected are in no count.")
    if "alert" in counts:
        for label, rows in counts[counts["alert"].fillna(False)].groupby("label"):
            typer.echo(f"Alert: {label} reached its level in {some(rows['sample'], 3)}.")


def fail_if_any(problems: list[str], what: str = "could not be read") -> None:
    """List the problems of a job that went on regardless, and exit with a failure."""
    if problems:
        for problem in problems:
            typer.echo(problem, err=True)
        typer.echo(f"Error: the above {what}. The rest is done.", err=True)
        raise typer.Exit(1)
