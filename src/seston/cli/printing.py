"""Results on standard output, and what went wrong on standard error."""

from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    import pandas as pd

    from seston.evaluation.metrics import Scores


def print_table(table: "pd.DataFrame") -> None:
    typer.echo(table.astype(object).where(table.notna(), "").to_string(index=False))


def print_scores(scores: "Scores | None", notes: list[str]) -> None:
    for note in notes:
        typer.echo(note)
    if scores:
        interval = scores.intervals.get("accuracy")
        spread = f" ({interval[0]:.1%} to {interval[1]:.1%})" if interval else ""
        typer.echo(
            f"Accuracy {scores.accuracy:.1%}{spread} and macro F1 {scores.macro_f1:.3f}, "
            f"on {scores.images:,} images."
        )


def print_totals(counts: "pd.DataFrame") -> None:
    totals = counts.groupby("label", as_index=False)["count"].sum().round().astype({"count": int})
    print_table(totals[totals["count"] > 0].sort_values("count", ascending=False, kind="stable"))
    statuses = counts.drop_duplicates("sample")["status"].value_counts()
    typer.echo("Samples: " + ", ".join(f"{n:,} {status}" for status, n in statuses.items()) + ".")


def fail_if_any(problems: list[str], what: str = "could not be read") -> None:
    """List the problems of a job that went on regardless, and exit with a failure."""
    if problems:
        for problem in problems:
            typer.echo(problem, err=True)
        noun = "image" if len(problems) == 1 else "images"
        typer.echo(f"Error: {len(problems):,} {noun} {what}. The rest is done.", err=True)
        raise typer.Exit(1)
