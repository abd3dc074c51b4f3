"""Heat maps laid over the original pictures, with models side by side."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
from PIL import Image

from seston.common.files import write_text
from seston.common.names import safe_name
from seston.common.tables import write_frame
from seston.evaluation.explanation import Explanation
from seston.inference.card import REPORT
from seston.inference.engine import Floats
from seston.reports.figures import COLOURS, drawing, figure_url, shortened
from seston.reports.html import render, thumbnail_url
from seston.sources.pictures import Pixels

PEAKS = "explanations.csv"
SPREAD = "attention_spread.csv"
FILES = (REPORT, PEAKS, SPREAD)

_SHOWN_SIDE = 320


@dataclass
class ExplanationReport:
    """Takes one picture at a time, so that only thumbnails are kept."""

    folder: Path

    def __post_init__(self) -> None:
        self._images: list[dict[str, Any]] = []
        self._peaks: list[dict[str, Any]] = []
        self._spread: list[tuple[str, str, int, float]] = []

    def add(self, path: str, pixels: Pixels, explanations: Mapping[str, Explanation]) -> None:
        own = self.folder / safe_name(f"{len(self._images) + 1}-{Path(path).stem}")
        own.mkdir()
        views = []
        for model, found in explanations.items():
            facts = {"model": model, "best_guess": found.best_guess, "score": round(found.score, 4)}
            overlays = {}
            for name, heat in found.maps.items():
                file = own / safe_name(f"{model}, {name}.png")
                overlay = _overlay(pixels, heat)
                Image.fromarray(overlay).save(file, compress_level=1)
                overlays[name] = thumbnail_url(overlay, _SHOWN_SIDE)
                y, x = np.unravel_index(heat.argmax(), heat.shape) if np.ptp(heat) else (None, None)
                where = {"map": name, "peak_x": x, "peak_y": y}
                overlay_path = file.relative_to(self.folder).as_posix()
                self._peaks.append(
                    {"image": path, **facts, **where, "overlay": overlay_path, **found.gates}
                )
            self._spread += [
                (path, f"{model}{branch}", block, distance)
                for branch, distances in found.spread.items()
                for block, distance in enumerate(distances, start=1)
            ]
            views.append(facts | {"overlays": overlays, "gates": found.gates})
        self._images.append(
            {"path": path, "url": thumbnail_url(pixels, _SHOWN_SIDE), "views": views}
        )

    def finish(self) -> pd.DataFrame:
        peaks = pd.DataFrame(self._peaks).astype({"peak_x": "Int64", "peak_y": "Int64"})
        write_frame(self.folder / PEAKS, peaks)
        plot = None
        if self._spread:
            spread = pd.DataFrame(self._spread, columns=["image", "model", "block", "distance"])
            write_frame(self.folder / SPREAD, spread)
            plot = _spread_plot(spread)
        write_text(
            self.folder / REPORT, render("explanations.html", images=self._images, spread=plot)
        )
        return peaks


def _overlay(pixels: Pixels, heat: Floats) -> Pixels:
    levels = cv2.normalize(heat, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    colours = cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
    grey = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return cv2.addWeighted(grey, 0.5, colours, 0.55, 0)


def _spread_plot(spread: pd.DataFrame) -> str:
    with drawing(8, 3.2) as figure:
        axes = figure.subplots()
        for number, (model, own) in enumerate(spread.groupby("model", sort=False)):
            means = own.groupby("block")["distance"].mean()
            axes.plot(
                means, ".-", color=COLOURS[2 * number % len(COLOURS)], label=f" {shortened(model)}"
            )
        axes.set(xlabel="Block", ylabel="Mean distance, in image widths", ylim=0)
        axes.legend()
        return figure_url(figure)
