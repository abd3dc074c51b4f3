"""The commands that make and judge models."""

from pathlib import Path
from typing import Annotated

import typer

import seston
from seston.cli import options
from seston.cli.options import output
from seston.cli.printing import fail_if_any, print_scores, print_table
from seston.common.devices import is_leader

app = typer.Typer()


@app.command(epilog="Example: seston train labelled -o model --minutes 10")
def train(
    folder: Annotated[Path, output("MODEL", "The model folder to write.")],
    data: Annotated[Path | None, options.DATA] = None,
    method: Annotated[
        str | None,
        typer.Option(help="fast (default), mdfa, clip, coop, cocoop, fusion or timm:NAME."),
    ] = None,
    minutes: options.Minutes = None,
    steps: options.Steps = None,
    seed: Annotated[int, typer.Option(help="Seeds training. The split does not change.")] = 0,
    recipe: options.Recipe = None,
    settings: options.Settings = None,
    weights: options.Weights = None,
    descriptions: Annotated[Path | None, options.DESCRIPTIONS] = None,
    teacher: Annotated[
        list[Path] | None,
        typer.Option(metavar="MODEL", help="Learn from this model's scores too. May be repeated."),
    ] = None,
    start: Annotated[
        Path | None, typer.Option("--from", metavar="MODEL", help="Start from this classifier.")
    ] = None,
    unlabelled: Annotated[
        list[Path] | None,
        typer.Option(metavar="INPUT", help="Then learn from these images, for as long again."),
    ] = None,
    samples: options.Samples = None,
    group_by: options.GroupBy = None,
    split: Annotated[
        str, typer.Option(help="'grouped'; 'random' ignores samples, and 'fresh' given splits.")
    ] = "grouped",
    with_audits: Annotated[
        bool, typer.Option("--with-audits", help="Learn from a run's audits too, which ends them.")
    ] = False,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Train a classifier on labelled images, or a detector on images with boxes."""
    from seston.inference.card import ModelCard

    result = seston.train(
        data,
        folder,
        method=method,
        minutes=minutes,
        steps=steps,
        seed=seed,
        recipe=recipe,
        settings=options.parse_settings(settings or []),
        weights=weights,
        descriptions=descriptions,
        teacher=teacher,
        start=start,
        unlabelled=unlabelled,
        samples=samples,
        group_by=group_by,
        split=split,
        with_audits=with_audits,
        device=device,
        overwrite=overwrite,
    )
    if not is_leader():
        return
    print_scores(result.scores, result.notes)
    typer.echo(f"Wrote the model to {folder}{', with report.html' if result.scores else ''}.")
    step = "detect" if ModelCard.read(folder, task=None).task == "detect" else "classify"
    typer.echo(f"Next: seston {step} INPUT -m {folder} -o RUN")
    fail_if_any(result.unreadable)


@app.command(epilog="Example: seston extend model --descriptions new-taxa.csv -o wider-model")
def extend(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model of the method clip.")],
    descriptions: Annotated[Path, options.DESCRIPTIONS],
    folder: Annotated[Path, output("MODEL", "The new model folder to write.")],
    overwrite: options.Overwrite = False,
) -> None:
    """Give a CLIP model new classes, from descriptions alone."""
    added = seston.extend(model, descriptions, folder, overwrite=overwrite)
    typer.echo(f"Wrote the model {folder}, which also has: {', '.join(added)}.")
    typer.echo(f"It has seen no picture of these. Next: seston evaluate DATA -m {folder} -o DIR")


@app.command(epilog="Example: seston evaluate labelled -m model -o scores")
def evaluate(
    data: options.Data,
    model: options.ModelFolder,
    folder: Annotated[Path, output("DIR", "Where to write the scores and the report.")],
    samples: options.Samples = None,
    group_by: options.GroupBy = None,
    careful: options.Careful = False,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Score a model on labelled images that it has not seen."""
    result = seston.evaluate(
        data,
        model,
        folder,
        samples=samples,
        group_by=group_by,
        careful=careful,
        device=device,
        overwrite=overwrite,
    )
    print_scores(result.scores, result.notes)
    typer.echo(f"Wrote {folder / 'metrics.json'}. Open {folder / 'report.html'} for the mistakes.")
    fail_if_any(result.unreadable)


@app.command(epilog="Example: seston compare studies/mdfa-modules.toml --data labelled -o study")
def compare(
    study: Annotated[Path, typer.Argument(metavar="STUDY.toml", help="The variants to compare.")],
    folder: Annotated[Path, output("DIR", "Where to keep the runs and the tables.")],
    data: Annotated[
        Path | None, typer.Option(help="The labelled set, if the study has none.")
    ] = None,
    minutes: options.Minutes = None,
    steps: options.Steps = None,
    recipe: options.Recipe = None,
    settings: options.Settings = None,
    weights: options.Weights = None,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Compare variants over seeds or folds, in one table.

    The options for training apply to each run, in place of the study's own.
    """
    from seston.reports.comparison import overall_table

    result = seston.compare(
        study,
        folder,
        data=data,
        minutes=minutes,
        steps=steps,
        recipe=recipe,
        weights=weights,
        settings=options.parse_settings(settings or []),
        device=device,
        overwrite=overwrite,
    )
    print_table(overall_table(result.comparison))
    typer.echo(f"Wrote the table as CSV, Markdown and LaTeX. Open {folder / 'report.html'}.")
    fail_if_any(result.unreadable)


@app.command(epilog="Example: seston explain odd.png -m vit -m mdfa -o why")
def explain(
    images: options.Inputs,
    models: Annotated[
        list[Path],
        typer.Option("--model", "-m", metavar="MODEL", help="Repeat it to compare models."),
    ],
    folder: Annotated[Path, output("DIR", "Where to write the overlays and their page.")],
    overwrite: options.Overwrite = False,
) -> None:
    """Show what models looked at."""
    result = seston.explain(images, models, folder, overwrite=overwrite)
    typer.echo(f"Wrote {len(result.table):,} overlays. Open {folder / 'report.html'} to see them.")
    fail_if_any(result.unreadable)
