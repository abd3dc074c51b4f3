"""Draw objects for a person to check, so that counts get intervals."""

import secrets
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import xxhash

from seston.common.errors import SestonError, unknown_choice
from seston.common.files import PathLike
from seston.common.outputs import check_writable
from seston.common.progress import say
from seston.common.tables import write_frame
from seston.counting.draw import draw
from seston.runs import audits
from seston.runs.overrides import Overrides
from seston.runs.run import Run, StoredSample
from seston.runs.taxa import Taxa, label_key

MOST_CHECKS = 100_000


def audit(
    run: PathLike,
    n: int | None = None,
    output: PathLike | None = None,
    *,
    taxon: str | Iterable[str] = (),
    sample: str | Iterable[str] = (),
    seed: int | None = None,
) -> pd.DataFrame:
    """Draw `n` more objects, and return them as `sample, object, label` with the label empty.

    Without `n`, return the earlier draws that still lack an answer. `output` names a `.csv` file
    for the table. `taxon` favours classes of concern, and `sample` limits the draw to some
    samples, in whose names `*` matches anything.
    """
    opened, target = Run(Path(run)), None if output is None else Path(output)
    _check(n, target)
    earlier, overrides = audits.stored_audits(opened.folder), Overrides(opened.folder)
    waiting = [key for past in earlier for key in past.queue if not overrides.label(key)]
    if n is None:
        if not earlier or taxon or sample:
            raise SestonError("Say how many objects to draw, such as -n 200.")
        return _handed_out(waiting, target)
    samples, favoured = _samples(opened, sample), _classes(opened, overrides.taxa, taxon)
    # Each round needs random numbers of its own, even under one seed.
    text = f"{secrets.randbits(64) if seed is None else seed} {len(earlier)}"
    drawn = draw(opened, samples, n, favoured, xxhash.xxh3_64_hexdigest(text.encode()))
    table = _handed_out(drawn.queue, target)
    audits.record(opened.folder, drawn)
    if waiting:
        say(f"Earlier draws that still lack an answer: {len(waiting):,}.")
    return table


def _check(n: int | None, target: Path | None) -> None:
    if n is not None and not 1 <= n <= MOST_CHECKS:
        raise SestonError(f"-n cannot be {n:,}. Give a number from 1 to {MOST_CHECKS:,}.")
    if target and target.suffix.lower() != ".csv":
        raise SestonError(f"{target} does not end in .csv. Name a file for the objects to check.")
    if target:
        check_writable(target)
    if target and target.exists():  # It may hold answers that were never imported.
        raise SestonError(f"{target} already exists. Choose another path.")


def _handed_out(keys: list[tuple[str, str, str]], target: Path | None) -> pd.DataFrame:
    table = pd.DataFrame(keys, columns=audits.KEY).assign(label="")[["sample", "object", "label"]]
    if target:
        write_frame(target, table)
    return table


def _samples(run: Run, patterns: str | Iterable[str]) -> list[StoredSample]:
    samples = [
        sample
        for sample in run.matching(patterns)
        if sample.status != "failed"
        and not sample.left_out
        and not (sample.has_film and sample.survey.implied_setup == "fixed")
    ]
    if not samples:
        raise SestonError(
            f"{run.folder} has no sample to audit. Failed samples and fixed cameras cannot be."
        )
    return samples


def _classes(run: Run, taxa: Taxa, names: str | Iterable[str]) -> list[str]:
    classes = []
    for name in [names] if isinstance(names, str) else names:
        found = [c for c in run.classes if label_key(name) in map(label_key, (c, taxa.rename(c)))]
        if not found:
            raise unknown_choice("class", name, dict.fromkeys(map(taxa.rename, run.classes)))
        classes += found
    return classes
