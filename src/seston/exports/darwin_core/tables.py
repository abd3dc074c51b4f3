"""The archive's three tables. Each starts with the `eventID` that joins them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import pandas as pd

from seston import __version__
from seston.exports.darwin_core.dataset import Dataset
from seston.runs.run import Run, StoredSample
from seston.runs.taxa import Taxon

type Row = dict[str, Any]

_DARWIN_CORE = "http://rs.tdwg.org/dwc/terms/"
_OBIS = "http://rs.iobis.org/obis/terms/"
_NERC = "http://vocab.nerc.ac.uk/collection/{}/current/{}/"

# The name, its code in NERC's P01, the unit and its code in P06.
_COUNT = "Count", "OCOUNT01", "Dimensionless", "UUUU"
_ABUNDANCE = "Abundance", "SDBIOL01", "Number per litre", "UCPL"
_CELLS = "Abundance of cells", None, "Number per litre", "UCPL"
_BIOVOLUME = "Biovolume concentration", "CVOLUKNB", "Cubic micrometres per litre", "CUPL"
_VOLUME = "Sample volume", "VOLWBSMP", "Cubic metres", "MCUB"
_INSTRUMENT = "Instrument name", "NMSPINST", None, None


@dataclass(frozen=True)
class Content:
    dataset: Dataset
    run: Run
    samples: list[StoredSample]
    volumes_ml: dict[str, float]
    seen: pd.DataFrame
    """A row for each occurrence."""
    taxa: dict[str, Taxon]
    reviewers: dict[tuple[str, str], set[str]]
    """By sample and label."""


@dataclass(frozen=True)
class Table:
    file: str
    row_type: str
    terms: list[str]
    rows: Callable[[Content], Iterator[Row]]

    @staticmethod
    def address(term: str) -> str:
        is_obis = term in ("measurementTypeID", "measurementUnitID")
        return (_OBIS if is_obis else _DARWIN_CORE) + term


def _events(content: Content) -> Iterator[Row]:
    for sample in content.samples:
        facts, volume = sample.facts, content.volumes_ml[sample.name]
        yield {
            "eventID": sample.name,
            "eventDate": f"{facts.time:%Y-%m-%dT%H:%M:%SZ}",
            "decimalLatitude": facts.latitude,
            "decimalLongitude": facts.longitude,
            "geodeticDatum": "EPSG:4326",
            "locality": facts.site,
            "minimumDepthInMeters": facts.depth_m,
            "maximumDepthInMeters": facts.depth_max_m or facts.depth_m,
            "datasetName": content.dataset.title,
        } | ({"sampleSizeValue": volume, "sampleSizeUnit": "millilitre"} if volume > 0 else {})


def _occurrences(content: Content) -> Iterator[Row]:
    model = content.run.settings["model"]["name"]
    for row in content.seen.itertuples():
        taxon = content.taxa[row.label]
        reviewers = content.reviewers.get((row.sample, row.label), set())
        yield {
            "eventID": row.sample,
            "occurrenceID": _occurrence_id(row),
            "basisOfRecord": "MachineObservation",
            "occurrenceStatus": "present",
            "scientificName": taxon.scientific_name,
            "scientificNameID": taxon.aphia_id
            and f"urn:lsid:marinespecies.org:taxname:{taxon.aphia_id}",
            "verbatimIdentification": row.label,
            "identificationVerificationStatus": _status(row),
            "identifiedBy": " | ".join(sorted(reviewers)) if row.validated else None,
            "identificationReferences": f"seston {__version__}, model {model}",
            "associatedMedia": content.dataset.media.replace("{sample}", quote(row.sample)),
        }


def _measurements(content: Content) -> Iterator[Row]:
    for sample in content.samples:
        event = {"eventID": sample.name}
        yield from _measured(event, _VOLUME, content.volumes_ml[sample.name] / 1e6)
        yield from _measured(event, _INSTRUMENT, sample.facts.instrument)
    for row in content.seen.itertuples():
        occurrence = {"eventID": row.sample, "occurrenceID": _occurrence_id(row)}
        litres = content.volumes_ml[row.sample] / 1000
        yield from _measured(occurrence, _COUNT, f"{row.objects:.12g}")
        yield from _measured(occurrence, _ABUNDANCE, row.weighted / litres)
        yield from _measured(occurrence, _CELLS, row.cells / litres)
        yield from _measured(occurrence, _BIOVOLUME, row.biovolume_um3 / litres)


def _measured(owner: Row, kind: tuple[str | None, ...], value: object) -> Iterator[Row]:
    name, name_code, unit, unit_code = kind
    if value is not None and not (isinstance(value, float) and math.isnan(value)):
        yield owner | {
            "measurementType": name,
            "measurementTypeID": name_code and _NERC.format("P01", name_code),
            "measurementValue": value,
            "measurementUnit": unit,
            "measurementUnitID": unit_code and _NERC.format("P06", unit_code),
        }


def _status(row: Any) -> str:
    return "ValidatedByHuman" if row.validated else "PredictedByMachine"


def _occurrence_id(row: Any) -> str:
    return f"{row.sample}:{quote(row.label)}:{_status(row)}"


ALL = [
    Table(
        "event.txt",
        f"{_DARWIN_CORE}Event",
        [
            *("eventID", "eventDate", "decimalLatitude", "decimalLongitude", "geodeticDatum"),
            *("locality", "minimumDepthInMeters", "maximumDepthInMeters"),
            *("sampleSizeValue", "sampleSizeUnit", "datasetName"),
        ],
        _events,
    ),
    Table(
        "occurrence.txt",
        f"{_DARWIN_CORE}Occurrence",
        [
            *("eventID", "occurrenceID", "basisOfRecord", "occurrenceStatus", "scientificName"),
            *("scientificNameID", "verbatimIdentification", "identificationVerificationStatus"),
            *("identifiedBy", "identificationReferences", "associatedMedia"),
        ],
        _occurrences,
    ),
    Table(
        "extendedmeasurementorfact.txt",
        f"{_OBIS}ExtendedMeasurementOrFact",
        [
            *("eventID", "occurrenceID", "measurementType", "measurementTypeID"),
            *("measurementValue", "measurementUnit", "measurementUnitID"),
        ],
        _measurements,
    ),
]
