"""List the samples in some inputs."""

import pandas as pd

from seston.common.progress import say
from seston.runs.sheet import Sheet
from seston.runs.typed_table import Typed
from seston.sources import Inputs, find_samples
from seston.sources.facts import SampleFacts
from seston.sources.repeats import without_repeats
from seston.sources.sample import Sample


def inspect(inputs: Inputs, *, samples: Typed | None = None) -> pd.DataFrame:
    """A row per sample: `sample, time, objects, volume_ml, microns_per_pixel`, and more.

    `status` is `ok`, `left out` or `failed`, and `note` says why. `samples` is a sample sheet.
    """
    sheet = Sheet.read(samples)
    found, notes = without_repeats(find_samples(inputs))
    for note in notes:
        say(note)
    facts = sheet.matched_to([sample.name for sample in found]).facts(found)
    table = pd.DataFrame([_row(sample, facts[sample.name]) for sample in found])
    table = table.astype(dict.fromkeys(["volume_ml", "microns_per_pixel"], float))
    return table.assign(time=pd.to_datetime(table["time"], utc=True))


def _row(sample: Sample, facts: SampleFacts) -> dict[str, object]:
    return {
        "sample": sample.name,
        "time": facts.time,
        "objects": len(sample),
        "volume_ml": facts.volume_ml,
        "microns_per_pixel": facts.microns_per_pixel,
        "format": sample.format,
        "volume_source": facts.volume_source,
        "status": "failed" if sample.failure else "left out" if sample.left_out else "ok",
        "note": " ".join(sample.remarks),
    }
