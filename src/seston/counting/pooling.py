"""Pool a series' samples by period. Objects and volumes add; concentrations are never averaged."""

from dataclasses import replace

import numpy as np
import pandas as pd

from seston.common.errors import SestonError, some, unknown_choice
from seston.common.progress import say
from seston.counting.amounts import Amounts, Grid
from seston.counting.tally import Tally

PERIODS = {"day": ("D", "%Y-%m-%d"), "week": ("W-SUN", "%G-W%V"), "month": ("M", "%Y-%m")}


def check_period(by: str) -> None:
    if by not in PERIODS:
        raise unknown_choice("period", by, PERIODS)


def pooled(tally: Tally, by: str) -> Tally:
    """The same tally with a row for each series and period, whose `sample` is a number."""
    is_fixed = tally.waters["kind"] == "MaxN"
    if is_fixed.any():
        say(f"MaxN cannot be pooled, which leaves out {some(tally.waters['sample'][is_fixed])}.")
    waters = tally.waters[~is_fixed].dropna(subset="time")
    if waters.empty:
        raise SestonError("No sample has a time to be pooled by. Give times with --samples.")
    if undated := tally.waters["sample"][tally.waters["time"].isna()].tolist():
        say(f"With no time, these samples are in no {by}: {some(undated)}.")
    starts = waters["time"].dt.tz_localize(None).dt.to_period(PERIODS[by][0]).dt.start_time
    waters = waters.assign(time=starts.dt.tz_localize("UTC"))
    return _pooled(tally, waters, waters.groupby(["series", "time"]).ngroup())


def audited_series(tally: Tally) -> Tally | None:
    """The audited samples of each series, together."""
    waters = tally.waters[tally.waters["is_audited"] & tally.waters["is_sound"]]
    # Only their counts are wanted, so those without a volume belong too.
    waters = waters.assign(volume_ml=np.nan, area_ha=np.nan)
    return _pooled(tally, waters, waters.groupby("series").ngroup()) if len(waters) else None


def _pooled(tally: Tally, waters: pd.DataFrame, pool: pd.Series) -> Tally:
    has_volume = waters["volume_ml"].notna() | waters["area_ha"].notna()
    # A pool's count is of the same samples as its concentration, if it has one.
    is_used = waters["is_sound"] & (has_volume | ~has_volume.groupby(pool).transform("any"))
    pools = waters.groupby(pool)[["series", "time", "kind", "estimator"]].first()
    used, left_out = is_used.groupby(pool).sum(), (~is_used).groupby(pool).sum()
    is_incomplete = ((waters["status"] != "ok") & is_used).groupby(pool).any()
    volumes = waters["volume_ml"].groupby(pool).sum(min_count=1)
    reasons = waters["note"].groupby(pool).first().where(~has_volume.groupby(pool).any(), "")
    omissions = left_out.map(lambda n: f" Samples left out: {n:,}." if n else "")
    is_sure = waters["is_audited"] | tally.is_exact[waters.index] | ~is_used
    has_audit = (waters["is_audited"] & is_used).groupby(pool).any()
    lacking = (~is_sure).groupby(pool).sum() * has_audit
    unaudited = lacking.map(lambda n: f" Samples not audited: {n:,}." if n else "")
    pools = pools.assign(
        sample=pools.index,
        status=np.where(used == 0, "failed", np.where(is_incomplete, "incomplete", "ok")),
        volume_ml=volumes,
        area_ha=waters["area_ha"].groupby(pool).sum(min_count=1),
        samples=used,
        unread=(waters["unread"] * is_used).groupby(pool).sum(),
        checks=(waters["checks"] * is_used).groupby(pool).sum(),
        heaviest=(waters["heaviest"] * is_used).groupby(pool).max(),
        is_audited=is_sure.groupby(pool).all() & has_audit,
        note=(reasons + omissions + unaudited).str.strip(),
    )
    rows, places = waters.index[is_used].to_numpy(), pool[is_used].to_numpy()

    def added(grid: Grid) -> Grid:
        sums = np.zeros((len(pools), grid.shape[1]))
        np.add.at(sums, places, grid[rows])
        return sums

    evidence = tally.evidence and tally.evidence.with_exact(tally.is_exact, tally.known[:2])
    return replace(
        tally,
        waters=pools,
        peaks=None,
        predicted=added(tally.predicted),
        known=Amounts(*map(added, tally.known)),
        estimated=Amounts(*map(added, tally.estimated)),
        evidence=evidence and evidence.pooled(rows, places, len(pools)),
    ).settled()


def period_names(times: pd.Series, by: str) -> pd.Series:
    return times.map({time: time.strftime(PERIODS[by][1]) for time in times.unique()})
