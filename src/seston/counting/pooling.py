"""Pool a series' samples by period. Objects and volumes add; concentrations are never averaged."""

from dataclasses import replace

import numpy as np
import pandas as pd

from seston.common.errors import SestonError, some, unknown_choice
from seston.common.progress import say
from seston.counting.tally import Tally

PERIODS = {"day": ("D", "%Y-%m-%d"), "week": ("W-SUN", "%G-W%V"), "month": ("M", "%Y-%m")}


def check_period(by: str) -> None:
    if by not in PERIODS:
        raise unknown_choice("period", by, PERIODS)


def pooled(tally: Tally, by: str) -> Tally:
    """The same tally with a row for each series and period, whose `sample` is a number."""
    is_fixed = tally.waters["method"] == "MaxN"
    if is_fixed.any():
        say(f"MaxN cannot be pooled, which leaves out {some(tally.waters['sample'][is_fixed])}.")
    waters = tally.waters[~is_fixed].dropna(subset="time")
    if waters.empty:
        raise SestonError("No sample has a time to be pooled by. Give times with --samples.")
    if undated := tally.waters["sample"][tally.waters["time"].isna()].tolist():
        say(f"With no time, these samples are in no {by}: {some(undated)}.")
    starts = waters["time"].dt.tz_localize(None).dt.to_period(PERIODS[by][0]).dt.start_time
    waters = waters.assign(time=starts.dt.tz_localize("UTC"))
    pool = waters.groupby(["series", "time"]).ngroup()
    has_volume = waters["volume_ml"].notna() | waters["area_ha"].notna()
    # A pool's count is of the same samples as its concentration, if it has one.
    is_used = waters["is_sound"] & (has_volume | ~has_volume.groupby(pool).transform("any"))
    pools = waters.groupby(pool)[["series", "time", "method"]].first()
    used, left_out = is_used.groupby(pool).sum(), (~is_used).groupby(pool).sum()
    is_incomplete = ((waters["status"] != "ok") & is_used).groupby(pool).any()
    volumes = waters["volume_ml"].groupby(pool).sum(min_count=1)
    reasons = waters["note"].groupby(pool).first().where(~has_volume.groupby(pool).any(), "")
    omissions = left_out.map(lambda n: f" Samples left out: {n:,}." if n else "")
    pools = pools.assign(
        sample=pools.index,
        status=np.where(used == 0, "failed", np.where(is_incomplete, "incomplete", "ok")),
        volume_ml=volumes,
        area_ha=waters["area_ha"].groupby(pool).sum(min_count=1),
        samples=used,
        note=(reasons + omissions).str.strip(),
    )
    pool_of = pd.Series(pool[is_used].to_numpy(), waters["sample"][is_used])
    sums = tally.sums[tally.sums["sample"].isin(pool_of.index)]
    return replace(
        tally, waters=pools, peaks=None, sums=sums.assign(sample=sums["sample"].map(pool_of))
    )


def period_names(times: pd.Series, by: str) -> pd.Series:
    return times.map({time: time.strftime(PERIODS[by][1]) for time in times.unique()})
