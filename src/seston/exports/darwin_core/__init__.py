"""A Darwin Core Archive for OBIS: events, their occurrences, and measurements of both."""

import re
from collections.abc import Iterable
from datetime import date
from zipfile import ZipFile

from jinja2 import Environment, PackageLoader, StrictUndefined

from seston.common.errors import SestonError, some
from seston.counting.tally import Tally
from seston.exports.archive import writing_zip
from seston.exports.darwin_core import tables
from seston.exports.darwin_core.dataset import Dataset, read_dataset
from seston.exports.request import Exported, Request
from seston.runs.decisions import NOT_CLASSES
from seston.runs.overrides import Overrides
from seston.runs.run import StoredSample
from seston.runs.taxa import Taxa

_BREAKS = re.compile(r"[\t\r\n]+")


def write_archive(request: Request) -> Exported:
    run, tally = request.run, Tally.of(request.run)
    waters = tally.waters[tally.waters["is_sound"]]
    samples = [run.samples[name] for name in waters["sample"]]
    taxa = {label: tally.taxa.taxon(label) for label in tally.labels}
    living = [label for label, taxon in taxa.items() if taxon.living and label not in NOT_CLASSES]
    seen = tally.occurrences()
    seen = seen[seen["sample"].isin(waters["sample"]) & seen["label"].isin(living)]
    dataset, lacking = read_dataset(request.metadata)
    lacking += _lacking(samples, seen["label"].unique(), tally.taxa)
    if dataset is None or lacking:
        raise SestonError("OBIS needs more than this run has.\n  " + "\n  ".join(lacking))
    volumes = dict(zip(waters["sample"], waters["volume_ml"], strict=True))
    content = tables.Content(
        dataset, run, samples, volumes, seen, taxa, Overrides(run.folder).reviewers()
    )
    with writing_zip(request, "Darwin Core Archive") as archive:
        for table in tables.ALL:
            _write_table(archive, table, table.rows(content))
        _write_descriptions(archive, dataset, samples)
    unsound = tally.waters["sample"][~tally.waters["is_sound"]].tolist()
    notes = [f"Left out, since they failed or lost objects: {some(unsound)}."] * bool(unsound)
    if bare := waters["sample"][waters["volume_ml"].isna()].tolist():
        notes.append(f"These have counts but no concentrations: {some(bare)}.")
    return Exported(request.target, round(seen["objects"].sum()), notes=notes)


def _lacking(samples: list[StoredSample], labels: Iterable[str], taxa: Taxa) -> list[str]:
    lacking = [] if samples else ["A sample that has not failed."]
    terms = {"time": "eventDate", "latitude": "decimalLatitude", "longitude": "decimalLongitude"}
    for fact, term in terms.items():
        if names := [sample.name for sample in samples if getattr(sample.facts, fact) is None]:
            lacking.append(f"{term}: give {fact} with --samples, for {some(names, 3)}.")
    if names := [label for label in labels if not taxa.taxon(label).scientific_name]:
        lacking.append(
            "scientificName: give scientific_name with --taxa, or set living to no, for "
            f"{some(names, 12)}."
        )
    return lacking


def _write_table(archive: ZipFile, table: tables.Table, rows: Iterable[tables.Row]) -> None:
    with archive.open(table.file, "w", force_zip64=True) as file:
        file.write(("\t".join(table.terms) + "\n").encode())
        for row in rows:
            cells = ("" if row.get(term) is None else str(row[term]) for term in table.terms)
            file.write(("\t".join(_BREAKS.sub(" ", cell) for cell in cells) + "\n").encode())


def _write_descriptions(archive: ZipFile, dataset: Dataset, samples: list[StoredSample]) -> None:
    templates = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    facts = [sample.facts for sample in samples]
    values = {"tables": tables.ALL, "dataset": dataset, "facts": facts, "today": date.today()}
    for name in ("meta.xml", "eml.xml"):
        archive.writestr(name, templates.get_template(name).render(values))
