"""How the living objects of each series are spread over sizes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from seston.counting.sizes import PixelSizes, diameter
from seston.counting.tally import Tally
from seston.runs.overrides import Overrides
from seston.runs.run import Run

BINS_PER_DOUBLING = 3


@dataclass(frozen=True)
class Spectrum:
    series: str
    amounts: pd.DataFrame
    """A row for each bin's middle diameter, and a column for each label."""
    in_microns: bool
    per_litre: bool


def size_spectra(run: Run, tally: Tally, most: int) -> list[Spectrum]:
    """For the series with the most samples. Each uses microns and litres if it can."""
    sound = tally.waters[tally.waters["is_sound"]]
    spectra = []
    for series in sound["series"].value_counts().index[:most]:
        waters = sound[sound["series"] == series]
        scaled = waters[[bool(run.samples[s].facts.microns_per_pixel) for s in waters["sample"]]]
        waters = scaled if len(scaled) else waters
        per_litre = bool(waters["volume_ml"].notna().any())
        waters = waters.dropna(subset="volume_ml") if per_litre else waters
        amounts = _binned(run, waters["sample"].tolist(), in_microns=len(scaled) > 0)
        amounts = amounts[[label for label in amounts if tally.taxa.taxon(label).living]]
        litres = waters["volume_ml"].sum() / 1000 if per_litre else 1
        if amounts.to_numpy().any():
            spectra.append(Spectrum(series, amounts / litres, len(scaled) > 0, per_litre))
    return spectra


def _binned(run: Run, samples: list[str], in_microns: bool) -> pd.DataFrame:
    overrides, pixel_sizes, sums = Overrides(run.folder), PixelSizes(run), []
    columns = [*Overrides.COLUMNS, "weight", "area_px"]
    for piece in map(overrides.apply, run.objects(columns, [run.samples[s] for s in samples])):
        sizes = diameter(piece["area_px"].to_numpy()) * (pixel_sizes.of(piece) if in_microns else 1)
        bins = np.floor(BINS_PER_DOUBLING * np.log2(np.where(sizes > 0, sizes, np.nan)))
        objects = piece.select(["label", "weight"]).to_pandas().assign(bin=bins)
        sums.append(objects.groupby(["bin", "label"])["weight"].sum())
    amounts = pd.concat(sums).groupby(["bin", "label"]).sum().unstack(fill_value=0)
    if len(amounts):
        amounts = amounts.reindex(np.arange(amounts.index[0], amounts.index[-1] + 1), fill_value=0)
    return amounts.set_axis(2 ** ((amounts.index + 0.5) / BINS_PER_DOUBLING))
