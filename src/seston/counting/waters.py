"""How much water or seabed each sample stands for, or what keeps us from saying."""

import math
from dataclasses import replace

from seston.counting.films import FilmCount
from seston.runs.run import StoredSample

MAX_LOST_SHARE = 0.001
"""A sample that lost more of its objects than this has no concentration."""

WATER_COLUMNS = [
    *("sample", "series", "time", "status", "method", "is_film"),
    *("is_sound", "volume_ml", "area_ha", "note"),
]

_UNKNOWN_SETUP = (
    "Its set-up is not given, so tracks are counted, and an animal that leaves and returns counts "
    "twice. Give --setup."
)


def water_of(
    sample: StoredSample, lacks_weights: bool, film: FilmCount | None
) -> tuple[object, ...]:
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
    method = "tracks" if film and film.is_tracked else "predictions"
    if setup == "fixed":
        method, note = "MaxN", ""
    elif not reasons and setup == "transect":
        area = (survey.swath_m or 0) * (survey.length_m or 0) / 10_000
    elif not reasons:
        volume = facts.volume_ml or math.nan
    elif method == "tracks" and not setup:
        note = _UNKNOWN_SETUP
    return (
        sample.name,
        facts.series,
        facts.time,
        sample.status,
        method,
        bool(film),
        is_sound,
        volume,
        area,
        note,
    )
