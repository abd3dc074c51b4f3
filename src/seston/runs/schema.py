"""The layout of a run folder and the columns of its tables."""

from dataclasses import fields
from pathlib import Path

import pyarrow as pa

from seston.runs.strangeness import Strangeness
from seston.sources.facts import SampleFacts

FORMAT_VERSION = 1

SETTINGS = "run.json"
OBJECT_PARTS = "objects"
SAMPLE_PARTS = "samples"
FILMS = "films"
FRAMES = "frames"
FEATURES = "features"
FINDINGS = "findings.csv"
FINDINGS_PAGE = "findings.html"
LABELS = "labels.sqlite"
LOCK = ".lock"
COUNTS = "counts.csv"
REPORT = "report.html"

TOP_SCORES = 5
MEASURES = ["area_px", "length_px", "body_width_px", "biovolume_px"]

OBJECTS = pa.schema(
    [
        ("sample", pa.string()),
        ("object", pa.string()),
        ("label", pa.string()),
        ("score", pa.float32()),
        ("best_guess", pa.string()),
        ("reason", pa.string()),
        ("width_px", pa.int32()),
        ("height_px", pa.int32()),
        ("acquisition", pa.string()),
        ("weight", pa.float64()),
        ("picture_hash", pa.uint64()),
        ("source", pa.string()),
        ("novelty", pa.float32()),
        ("top_classes", pa.list_(pa.uint16())),
        ("top_scores", pa.list_(pa.float16())),
        ("other_scores", pa.float16()),
        *((name, pa.float32()) for name in MEASURES),  # NaN unless the sample was measured.
    ]
)
PUBLIC_COLUMNS = OBJECTS.names[: OBJECTS.names.index("novelty") + 1]

FACTS = [field.name for field in fields(SampleFacts)]

# A row records a stretch of one sample's objects, and what was known of the sample at the time.
SAMPLES = pa.schema(
    [
        ("sample", pa.string()),
        ("format", pa.string()),
        ("root", pa.binary()),  # Paths need not be valid Unicode.
        ("source", pa.binary()),
        ("parts", pa.list_(pa.binary())),
        ("failure", pa.string()),
        ("left_out", pa.string()),
        ("notes", pa.list_(pa.string())),
        ("losses", pa.list_(pa.string())),
        ("stamp", pa.string()),
        ("total", pa.int64()),
        ("is_whole", pa.bool_()),  # False when the user picked some of its objects.
        ("time", pa.timestamp("us", "UTC")),
        ("instrument", pa.string()),
        ("site", pa.string()),
        ("latitude", pa.float64()),
        ("longitude", pa.float64()),
        ("depth_m", pa.float64()),
        ("depth_max_m", pa.float64()),
        ("microns_per_pixel", pa.float64()),
        ("imaged_ml", pa.float64()),
        ("filtered_l", pa.float64()),
        ("concentrate_ml", pa.float64()),
        ("dilution_factor", pa.float64()),
        ("whole", pa.bool_()),
        ("is_weighted_catch", pa.bool_()),
        ("needs", pa.list_(pa.string())),
        ("volume_source", pa.string()),
        ("begins", pa.bool_()),  # The sample's earlier rows no longer count.
        ("offset", pa.int64()),  # Where the stretch lies in the objects part of the same number.
        ("rows", pa.int64()),
        ("unreadable", pa.map_(pa.string(), pa.string())),
        *((name, pa.int64()) for name in Strangeness._fields),
    ]
)


def part_name(number: int) -> str:
    return f"{number:08d}.parquet"


def counts_name(period: str | None) -> str:
    return f"counts-by-{period}.csv" if period else COUNTS


def beside(data: Path) -> Path:
    """Where decisions on data that is not a run are kept, unless the user says."""
    return (whole := data.resolve()).with_name(f"{whole.name}.review")
