"""Each command calls the public function of its name, which is imported only then."""

from pathlib import Path
from typing import Annotated

import typer

import seston
from seston.cli import dataset, options
from seston.cli.options import output
from seston.cli.printing import fail_if_any, print_samples, print_scores, print_table, print_totals

app = typer.Typer(
    name="seston",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.add_typer(dataset.app, name="dataset")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"seston {seston.__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Turn images of aquatic life into counts that an ecologist can defend."""


@app.command(epilog="Example: seston demo -o my-demo")
def demo(
    folder: Annotated[Path, output("DIR", "Where to write.")] = Path("seston-demo"),
    overwrite: options.Overwrite = False,
) -> None:
    """Draw specimens, classify and count them, with no download."""
    result = seston.demo(folder, overwrite=overwrite)
    print_totals(result.counts)
    typer.echo(f"The model was right about {result.accuracy:.1%} of the drawn specimens.")
    typer.echo(f"Open {result.report} to see the counts.")


@app.command(epilog="Example: seston inspect cruise")
def inspect(
    inputs: options.Inputs,
    samples: options.Samples = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON array.")] = False,
) -> None:
    """List the samples that classify would find."""
    table = seston.inspect(inputs, samples=samples)
    if as_json:
        typer.echo(
            table.to_json(orient="records", date_format="iso", double_precision=15, indent=2)
        )
    else:
        print_samples(table)
    unlisted = table[(table["status"] == "failed") & (table["objects"] == 0)]
    fail_if_any([f"{row.sample}: {row.note}" for row in unlisted.itertuples()])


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
        Path | None, typer.Option(metavar="MODEL", help="Learn from this model's scores too.")
    ] = None,
    samples: options.Samples = None,
    group_by: options.GroupBy = None,
    split: Annotated[
        str, typer.Option(help="'grouped'; 'random' ignores samples, and 'fresh' given splits.")
    ] = "grouped",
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
        samples=samples,
        group_by=group_by,
        split=split,
        overwrite=overwrite,
    )
    print_scores(result.scores, result.notes)
    typer.echo(f"Wrote the model {folder}{', with report.html' if result.scores else ''}.")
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


@app.command(epilog="Example: seston classify cruise -m model -o run")
def classify(
    inputs: options.Inputs,
    model: options.ModelFolder,
    target: Annotated[Path, output("RUN", "A run folder, or a .csv or .parquet file.")],
    samples: options.Samples = None,
    measure: options.Measure = False,
    root: options.Root = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Label every object in folders, instrument files, images or an earlier run."""
    result = seston.classify(
        inputs, model, target, samples=samples, measure=measure, overwrite=overwrite, root=root
    )
    for note in result.notes:
        typer.echo(note)
    typer.echo(
        f"Classified {result.new_objects:,} objects. "
        f"{target} holds {result.objects:,}, in {result.samples:,} sample(s)."
    )
    if target.is_dir():
        typer.echo(f"Next: seston count {target}")
    fail_if_any(result.unreadable)


@app.command(epilog="Example: seston detect film.mp4 --setup flow -o run")
def detect(
    inputs: Annotated[
        list[str],
        typer.Argument(metavar="INPUT...", help="Videos, folders, camera:0 or a stream's address."),
    ],
    run: Annotated[Path, output("RUN", "The run folder to write.")],
    model: Annotated[
        Path | None,
        typer.Option("--model", "-m", metavar="DETECTOR", help="Without one, motion is detected."),
    ] = None,
    classifier: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Label each track from its crops.")
    ] = None,
    setup: options.Setup = None,
    samples: options.Samples = None,
    sequence: Annotated[
        bool, typer.Option("--sequence", help="A folder's stills follow each other: track them.")
    ] = False,
    fps: Annotated[float | None, typer.Option(help="A sequence's frames a second.")] = None,
    seconds: Annotated[float | None, typer.Option(help="How long to read a live source.")] = None,
    threshold: Annotated[
        float | None, typer.Option(help="The score from which a box starts a track.")
    ] = None,
    measure: options.Measure = False,
    annotate: Annotated[
        bool, typer.Option("--annotate", help="Draw the tracks on the video, in RUN/annotated.")
    ] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Find and track the organisms in video, stills or a live source."""
    result = seston.detect(
        inputs,
        run,
        model=model,
        classifier=classifier,
        setup=setup,
        samples=samples,
        sequence=sequence,
        fps=fps,
        seconds=seconds,
        threshold=threshold,
        measure=measure,
        overwrite=overwrite,
    )
    for note in result.notes:
        typer.echo(note)
    kind = "objects" if model or classifier else "moving objects"
    typer.echo(f"{run} holds {result.objects:,} {kind}, in {result.samples:,} sample(s).")
    if annotate and result.objects:
        typer.echo(f"Wrote {seston.export(run, 'video', run / 'annotated', overwrite=True).path}.")
    typer.echo(f"Next: seston count {run}")
    fail_if_any(result.unreadable)


@app.command(epilog="Example: seston count run -o counts.csv")
def count(
    run: options.RunFolder,
    target: Annotated[Path | None, output("FILE", "Also write a .csv or .parquet here.")] = None,
    samples: options.Samples = None,
    taxa: options.Taxa = None,
    whole: Annotated[
        bool, typer.Option("--whole", help="Declare that nothing was filtered out of its exports.")
    ] = False,
    setup: options.Setup = None,
    by: Annotated[
        str | None, typer.Option(metavar="PERIOD", help="Pool each series by day, week or month.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Count a run's objects by sample and label, with a report."""
    from seston.runs.schema import REPORT, counts_name

    counts = seston.count(
        run,
        target,
        samples=samples,
        taxa=taxa,
        whole=whole,
        setup=setup,
        by=by,
        overwrite=overwrite,
    )
    print_totals(counts)
    typer.echo(f"Wrote {target or run / counts_name(by and by.lower())} and {run / REPORT}.")


@app.command(epilog="Example: seston review run --reviewer Ana --blind")
def review(
    data: Annotated[
        Path, typer.Argument(metavar="RUN_OR_DATA", help="A run, a labelled set or a folder.")
    ],
    folder: Annotated[
        Path | None, output("RUN", "Where decisions on DATA are kept. DATA.review by default.")
    ] = None,
    labels: Annotated[
        Path | None,
        typer.Option("--import", help="Take labels from a table or sorted folders, and stop."),
    ] = None,
    reviewer: Annotated[
        str | None, typer.Option(help="Who decides. Your login by default.")
    ] = None,
    blind: Annotated[bool, typer.Option("--blind", help="Hide other people's labels.")] = False,
    unlabelled: Annotated[
        bool, typer.Option("--unlabelled", help="DATA's folders are samples, not classes.")
    ] = False,
    root: options.Root = None,
    port: Annotated[int, typer.Option(help="A free one by default.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
) -> None:
    """Label and check objects in the browser, or import labels."""
    if labels is None:
        seston.review(
            data,
            folder,
            reviewer=reviewer,
            blind=blind,
            unlabelled=unlabelled,
            root=root,
            port=port,
            browser=browser,
        )
        return
    from seston.jobs.reviewable import as_run

    run = as_run(data, folder, unlabelled)
    result = seston.import_labels(run, labels, reviewer=reviewer)
    if result.new_classes:
        typer.echo(f"New classes: {', '.join(result.new_classes)}.")
    typer.echo(f"Recorded {result.decisions:,} decisions. Next: seston count {run}")
    fail_if_any(result.unmatched, "could not be imported")


@app.command(epilog="Example: seston evaluate labelled -m model -o scores")
def evaluate(
    data: options.Data,
    model: options.ModelFolder,
    folder: Annotated[Path, output("DIR", "Where to write the scores and the report.")],
    samples: options.Samples = None,
    group_by: options.GroupBy = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Score a model on labelled images that it has not seen."""
    result = seston.evaluate(
        data, model, folder, samples=samples, group_by=group_by, overwrite=overwrite
    )
    print_scores(result.scores, result.notes)
    typer.echo(f"Wrote {folder / 'metrics.json'} and {folder / 'report.html'}.")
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
        overwrite=overwrite,
    )
    print_table(overall_table(result.comparison))
    typer.echo(f"Wrote {folder / 'report.html'}, and its tables as CSV, Markdown and LaTeX.")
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


@app.command(epilog="Example: seston export run --to folders -o sorted")
def export(
    run: options.RunFolder,
    to: Annotated[
        str,
        typer.Option(
            metavar="FORMAT", help="csv, folders, ecotaxa, ifcb-h5, dwca, coco, mot or video."
        ),
    ],
    target: Annotated[Path, output("PATH", "The file or folder to write.")],
    samples: options.Samples = None,
    taxa: options.Taxa = None,
    metadata: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For dwca: the data set's title and more.")
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option("--model", "-m", metavar="MODEL", help="For ifcb-h5, if the model has moved."),
    ] = None,
    root: options.Root = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a run's objects as a table, sorted images, or for EcoTaxa, a Dashboard or OBIS."""
    result = seston.export(
        run,
        to,
        target,
        samples=samples,
        taxa=taxa,
        metadata=metadata,
        model=model,
        root=root,
        overwrite=overwrite,
    )
    for note in result.notes:
        typer.echo(note)
    typer.echo(f"Wrote {result.objects:,} objects to {result.path}.")
    fail_if_any(result.problems, "could not be exported")
