"""How much water or seabed each sample stands for, or what keeps us from saying."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from seston.counting.drift import drift_of
from seston.counting.films import FilmCount
from seston.runs.run import Run, StoredSample

MAX_LOST_SHARE = 0.001
"""A sample that lost more of its objects than this has no concentration."""

_COLUMNS = [
    *("sample", "series", "time", "status", "kind", "is_film"),
    *("is_sound", "unread", "volume_ml", "area_ha", "note"),
]

_UNKNOWN_SETUP = (
    "Its set-up is not given, so tracks are counted, and an animal that leaves and returns counts "
    "twice. Give --setup."
)


def water_table(
    run: Run, samples: list[StoredSample], heaviest: np.ndarray, films: dict[str, FilmCount]
) -> pd.DataFrame:
    """A row for each sample. `heaviest` is its largest weight, or NaN if it lacks one."""
    rows = map(
        _water,
        samples,
        np.isnan(heaviest).tolist(),
        (films.get(s.name) for s in samples),
        strict=True,
    )
    types = {"volume_ml": float, "area_ha": float, "unread": float, "is_sound": bool, "kind": str}
    waters = pd.DataFrame(rows, columns=_COLUMNS).astype(types)
    waters = waters.assign(
        time=pd.to_datetime(waters["time"], utc=True),
        heaviest=np.where(heaviest > 0, heaviest, 1),
        estimator="adjusted" if run.class_shares else "predictions",
    )
    if run.abstains:
        drifts = pd.DataFrame(map(drift_of, samples), columns=["drift", "looks_like"])
        waters = waters.join(drifts.astype({"drift": float, "looks_like": str}))
    return waters


def _water(sample: StoredSample, lacks_weights: bool, film: FilmCount | None) -> tuple[object, ...]:
    facts, survey, has_failed = sample.facts, sample.survey, sample.status == "failed"
    lost_share = max(
        len(sample.unreadable) / max(1, sample.total),
        bool(sample.losses and film and not film.is_tracked),
    )
    is_sound = not has_failed and lost_share <= MAX_LOST_SHARE
    setup = survey.implied_setup if film else None
    missing, volume, area = facts.missing, math.nan, math.nan
    if film and setup == "flow" and not facts.imaged_ml:
        facts = replace(facts, imaged_ml=film.imaged_ml(survey))
        needed = survey.lacking("flow_ml_per_min", "imaged_fraction") or ["frame times"]
        missing = facts.missing if facts.imaged_ml or not film.is_tracked else needed
    elif setup == "transect":
        missing = survey.lacking("swath_m", "length_m")
    obstacles = {
        "it failed": has_failed,
        f"over {MAX_LOST_SHARE:.1%} of it is unreadable": not (has_failed or is_sound),
        f"it lacks {' and '.join(missing)}": missing and not has_failed,
        "it may be filtered, and is not declared whole": not facts.whole,
        "an acquisition lacks acq_sub_part": lacks_weights,
    }
    reasons = [reason for reason, applies in obstacles.items() if applies]
    note = f"No concentration: {'; '.join(reasons)}." if reasons else ""
    kind = "tracks" if film and film.is_tracked else ""
    if setup == "fixed":
        kind, note = "MaxN", ""
    elif not reasons and setup == "transect":
        area = (survey.swath_m or 0) * (survey.length_m or 0) / 10_000
    elif not reasons:
        volume = facts.volume_ml or math.nan
    elif kind == "tracks" and not setup:
        note = _UNKNOWN_SETUP
    return (
        sample.name,
        facts.series,
        facts.time,
        sample.status,
        kind,
        bool(film),
        is_sound,
        len(sample.unreadable),
        volume,
        area,
        note,
    )
