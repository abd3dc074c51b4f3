"""The water that a bin looked at: its flow, over the time when it was not busy."""

from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from seston.sources.ifcb.adc import Adc, Column
from seston.sources.ifcb.header import Header
from seston.sources.ifcb.names import BinName

_ML_PER_SECOND = 0.25 / 60
_SYRINGE_ML = 5
_TOLERANCE = 0.02
_SECONDS_PER_DAY = 86_400
_IFCB5_SPED_UP = datetime(2015, 6, 1, tzinfo=UTC)

_MOST_TRIGGERS_MISSED = 7
"""A silence in which this many triggers were due happens by chance once in a thousand bins."""


class Volume(NamedTuple):
    ml: float | None
    source: str | None
    notes: tuple[str, ...] = ()
    has_ended: bool = False
    """Whether the header states a run time that the table bears out."""


def measure_volume(name: BinName, header: Header, adc: Adc) -> Volume:
    volume = _old_volume(name, adc) if name.is_old else _new_volume(header, adc)
    return volume if (volume.ml or 0) > 0 else Volume(None, None, volume.notes)


def _old_volume(name: BinName, adc: Adc) -> Volume:
    sound = np.flatnonzero(np.isfinite(adc.trigger + adc.trigger_time + adc.run_time))
    rows = sound[np.sort(np.unique(adc.trigger[sound], return_index=True)[1])]
    if not len(rows):
        return Volume(None, None)
    opened, grabbed = (
        times + _SECONDS_PER_DAY * (times < 0)
        for times in (adc.trigger_time[rows], adc.run_time[rows])
    )
    floor = 0.05 if name.instrument == "IFCB5" and name.time >= _IFCB5_SPED_UP else 0.073
    busy = np.maximum(opened[1:] - grabbed[:-1], floor).sum() + floor
    return Volume(float(_ML_PER_SECOND * (grabbed[-1] - busy)), "ADC")


def _new_volume(header: Header, adc: Adc) -> Volume:
    factor = header.number("RunFastFactor") if header.is_on("runSampleFast") else 1
    if not factor > 0:
        return Volume(None, None, ("It is a fast run, but its header has no RunFastFactor.",))
    flow = factor * _ML_PER_SECOND
    stated_run, stated_inhibit = header.number("runTime"), header.number("inhibitTime")
    counted_run, counted_inhibit = _times_from_table(adc)
    syringe = max(_SYRINGE_ML, header.number("SyringeSampleVolume"))
    is_possible = 0 < flow * stated_run <= (1 + _TOLERANCE) * syringe
    # The table ends at the last trigger, which in clear water is long before the run does.
    silence = (stated_run - counted_run) / max(counted_run, 1e-9) * len(adc.trigger)
    keeps_run = _agree(stated_run, counted_run) or (
        is_possible and not (silence < 0 or silence > _MOST_TRIGGERS_MISSED)
    )
    keeps_inhibit = _agree(stated_inhibit, counted_inhibit) or np.isnan(counted_inhibit)
    run = stated_run if keeps_run else counted_run
    inhibit = stated_inhibit if keeps_inhibit else counted_inhibit
    source = ("ADC", "header and ADC", "header")[int(keeps_run) + int(keeps_inhibit)]
    stated, counted = flow * (stated_run - stated_inhibit), flow * (counted_run - counted_inhibit)
    ml, notes = float(flow * (run - inhibit)), []
    if np.isfinite(stated + counted) and not _agree(stated, counted):
        notes.append(
            f"Its header gives {stated:.3f} ml and its ADC {counted:.3f} ml; {ml:.3f} ml is used."
        )
    return Volume(ml, source + f", fast run ×{factor:g}" * (factor != 1), tuple(notes), keeps_run)


def _agree(stated: float, counted: float) -> bool:
    return bool(abs(stated - counted) <= _TOLERANCE * counted)


def _times_from_table(adc: Adc) -> tuple[float, float]:
    """The run time and the inhibit time, by Sosik's rules."""
    timed = np.flatnonzero(np.isfinite(adc.trigger_time))
    lags = (adc.run_time - adc.trigger_time)[np.isfinite(adc.run_time + adc.trigger_time)]
    if len(timed) < 2:
        return np.nan, np.nan
    lag = float(np.median(lags[:50])) if len(lags) else 0.0
    rebuilt, last = adc.trigger_time[timed[-1]] + lag, adc.run_time[timed[-1]]
    run = last if abs(last - rebuilt) <= 0.2 else rebuilt
    # Some instruments' clocks carry on from the run before.
    has_offset = len(lags) > 1 and lags[1] > 10
    inhibit = _inhibit_time(adc.inhibit_time, has_offset)
    return float(run - (lags[1] if has_offset else 0)), inhibit


def _inhibit_time(times: Column, has_offset: bool) -> float:
    steps = np.diff(times)
    is_sound = (times[1:] > 0) & (steps > -0.1) & (steps < 5)
    if not is_sound.any():
        return np.nan
    sizes, counts = np.unique(steps[is_sound & (steps > 0)].round(4), return_counts=True)
    usual = sizes[counts.argmax()] if len(sizes) else 0
    last = np.flatnonzero(is_sound)[-1] + 1
    start = times[1] - 2 * usual if has_offset else 0
    return float(times[last] + usual * np.count_nonzero(~is_sound) - start)
