"""The whole path, on specimens that the package draws."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from seston.common.errors import has_extra
from seston.common.files import PathLike
from seston.common.outputs import OutputFolder
from seston.common.progress import say
from seston.datasets.specimens import KINDS, draw_labelled_set, draw_sample
from seston.inference.shipped import DEMO_MODEL
from seston.jobs.classify import classify
from seston.jobs.count import count
from seston.jobs.train import train
from seston.runs.schema import REPORT

_STATIONS = 6
_OBJECTS_PER_STATION = 300
_TAXA = "label,living\ndetritus,no\n"
_TINY_NETWORK = {
    "backbone": "test_efficientnet",
    "weights": "random",
    "input_size": 48,
    "frozen": 0,
    "learning_rate": 0.01,
    "int8": False,
}


@dataclass(frozen=True)
class Demo:
    report: Path
    counts: pd.DataFrame
    accuracy: float
    """Against what was really drawn."""


def demo(output: PathLike = "seston-demo", *, overwrite: bool = False) -> Demo:
    """Draw a cruise, classify it and count it, offline. With the `train` extra, train first."""
    folder = Path(output)
    with OutputFolder(folder, "demo", overwrite).staging() as staged:
        say("Drawing specimens.")
        truth = _draw_cruise(staged / "cruise")
        _sample_sheet().to_csv(staged / "sheet.csv", index=False)
        (staged / "taxa.csv").write_text(_TAXA, "utf-8")
        if has_extra("train"):
            train_demo_model(staged / "labelled", staged / "model")
        else:
            say("Using the shipped model. With the 'train' extra, the demo trains its own.")
            shutil.copytree(DEMO_MODEL, staged / "model", copy_function=shutil.copyfile)
    run, sheet, taxa = folder / "run", folder / "sheet.csv", folder / "taxa.csv"
    objects = classify(
        folder / "cruise", folder / "model", run, samples=sheet, measure=True, overwrite=True
    ).table()
    drawn = [truth.get(key) for key in zip(objects["sample"], objects["object"], strict=True)]
    accuracy = float(np.mean(objects["best_guess"] == drawn))
    return Demo(run / REPORT, count(run, taxa=taxa), accuracy)


def train_demo_model(labelled: Path, model: Path) -> None:
    draw_labelled_set(labelled, per_kind=200, random=np.random.default_rng(0))
    train(labelled, model, steps=250, settings=_TINY_NETWORK)


def _sample_sheet() -> pd.DataFrame:
    return pd.DataFrame(
        {
            "sample": [f"station{number + 1}" for number in range(_STATIONS)],
            "date": pd.date_range("2026-04-06", periods=_STATIONS, freq="7D"),
            "site": "drawn sea",
            "imaged_ml": 5,
            "microns_per_pixel": 2,
        }
    )


def _draw_cruise(folder: Path) -> dict[tuple[str, str], str]:
    """Stations along which the community shifts from one mix to another."""
    random = np.random.default_rng(1)
    first, last = random.dirichlet(np.ones(len(KINDS)), size=2)
    truth: dict[tuple[str, str], str] = {}
    for number, shares in enumerate(np.linspace(first, last, _STATIONS), start=1):
        counts = random.multinomial(random.poisson(_OBJECTS_PER_STATION), shares)
        station = f"station{number}"
        drawn = draw_sample(folder / station, dict(zip(KINDS, counts, strict=True)), random)
        truth |= {(f"{folder.name}/{station}", name): kind for name, kind in drawn.items()}
    return truth
