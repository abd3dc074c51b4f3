"""What a film's set-up makes of its tracks: those that count, MaxN, and the water or area seen."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from seston.runs.run import StoredSample
from seston.sources.facts import Survey
from seston.sources.films import Film

PEAK_COLUMNS = ["tracks", "max_n", "max_n_time_s", "mean_per_frame"]

_GAP_INTERVALS = 1.5


@dataclass(frozen=True)
class FilmCount:
    counted: list[str]
    """The objects that were in the counted part of the frame, between the start and the end."""
    peaks: pd.DataFrame
    """`label` and the `PEAK_COLUMNS`."""
    seconds: float
    """How long nothing could pass unseen, or NaN."""
    is_tracked: bool

    @classmethod
    def of(cls, sample: StoredSample, labels: pd.Series) -> Self:
        """`labels` is indexed by the objects' names."""
        film, survey = Film(sample.origin), sample.survey
        frames = film.table("frames").to_pandas().set_index("frame")
        times = frames["time_s"]
        frames = frames[~((times < (survey.start_s or 0)) | (times > (survey.end_s or math.inf)))]
        boxes = film.table("boxes").to_pandas().merge(frames.reset_index(), on="frame")
        boxes = boxes[_is_inside(boxes, survey)]
        boxes["label"] = boxes["object"].map(labels.set_axis(labels.index.astype(int)))
        in_view = boxes.groupby(["label", "frame"]).size().rename("max_n").reset_index()
        peaks = in_view.loc[in_view.groupby("label")["max_n"].idxmax()].set_index("label")
        peaks = peaks.assign(
            tracks=boxes.groupby("label")["object"].nunique(),
            max_n_time_s=peaks["frame"].map(frames["time_s"]),
            mean_per_frame=boxes.groupby("label").size() / max(1, len(frames)),
        )
        stays = boxes.groupby("object")["time_s"].agg(["min", "max"])
        return cls(
            stays.index.astype(str).tolist(),
            peaks[PEAK_COLUMNS].reset_index().astype({"label": str}),
            _watched(frames["time_s"].to_numpy(), (stays["max"] - stays["min"]).median()),
            film.is_tracked,
        )

    def imaged_ml(self, survey: Survey) -> float | None:
        if (
            survey.flow_ml_per_min
            and survey.imaged_fraction
            and self.is_tracked
            and self.seconds > 0
        ):
            return survey.flow_ml_per_min * survey.imaged_fraction * self.seconds / 60
        return None


def _is_inside(boxes: pd.DataFrame, survey: Survey) -> pd.Series:
    x = (boxes["left"] + boxes["right"]) / 2 / boxes["width"]
    y = (boxes["top"] + boxes["bottom"]) / 2 / boxes["height"]
    return x.between(survey.frame_left, survey.frame_right) & y.between(
        survey.frame_top, survey.frame_bottom
    )


def _watched(times: np.ndarray, usual_stay: float) -> float:
    """A gap loses water only for as long as it outlasts an object's stay in view."""
    if len(times) < 2:
        return math.nan
    steps = np.diff(times)
    interval = np.quantile(steps, 0.25)
    longest = max(_GAP_INTERVALS * interval, np.nan_to_num(usual_stay))
    return float(np.minimum(steps, longest).sum() + interval)
