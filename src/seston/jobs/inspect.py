"""List the samples in some inputs."""

import pandas as pd

from seston.common.progress import say
from seston.sources import Inputs, find_samples
from seston.sources.repeats import without_repeats


def inspect(inputs: Inputs) -> pd.DataFrame:
    """A row per sample: `sample, time, objects, volume_ml, microns_per_pixel`."""
    samples, notes = without_repeats(find_samples(inputs))
    for note in notes:
        say(note)
    return pd.DataFrame(
        {
            "sample": [sample.name for sample in samples],
            "time": pd.to_datetime([sample.facts.time for sample in samples], utc=True),
            "objects": [len(sample) for sample in samples],
            "volume_ml": pd.Series([s.facts.volume_ml for s in samples], dtype=float),
            "microns_per_pixel": pd.Series(
                [s.facts.microns_per_pixel for s in samples], dtype=float
            ),
        }
    )
