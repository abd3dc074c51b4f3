"""Split a labelled set 75/10/15, so that nothing in the test split has been seen in training.

Membership of the test split depends on a hash of the picture or of its group's name, never on
the seed or on what else is in the set. So it holds as the set grows.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xxhash
from numpy.typing import NDArray

from seston.common.errors import SestonError, some
from seston.common.progress import quietly
from seston.common.sheets import column_key
from seston.datasets.copies import Indices, linked_sets
from seston.datasets.reviewed import is_reviewed

TEST_SHARE = 0.15
VAL_SHARE = 0.10
_FOLDS_FOR_SHARES = 20
MIN_GROUPS = 5
MIN_TRAIN_SHARE = 0.4

COPY = "copy"
"""The part for held-out images that repeat one which was already learnt from."""

type Parts = NDArray[np.object_]


@dataclass(frozen=True)
class Split:
    parts: Parts
    """`train`, `val`, `test` or `copy` for each image."""
    units: Indices
    """Images that share a unit are not independent of each other."""
    kind: str
    statement: str

    def rows(self, part: str) -> Indices:
        return np.flatnonzero(self.parts == part)


def group_names(table: pd.DataFrame, group_by: str | None) -> list[str]:
    """Each image's group: its sample, another column, or what a pattern finds in its name."""
    if group_by is None or column_key(group_by) in table:
        return table[column_key(group_by or "sample")].tolist()
    try:
        pattern = re.compile(group_by)
    except re.error as error:
        raise SestonError(f"--group-by '{group_by}' is not a valid pattern: {error}.") from error
    names = [path if "/" in group_by else path.rpartition("/")[2] for path in table["path"]]
    matches = [pattern.search(name) for name in names]
    if missed := [name for name, match in zip(names, matches, strict=True) if not match]:
        raise SestonError(
            f"--group-by '{group_by}' is not a column ({', '.join(table.columns)}), and as a "
            f"pattern it does not match {some(missed, 3)}."
        )
    return ["/".join(match.groups("")) or match[0] for match in matches if match]


def make_split(
    table: pd.DataFrame,
    hashes: NDArray[np.uint64],
    copies: Indices,
    groups: list[str],
    tested_before: Collection[int] = (),
) -> Split:
    """`groups` may hold empty names, for images that stand alone."""
    if table["split"].any():
        return _respect(table, hashes, copies, groups)
    held = np.isin(hashes, np.fromiter(tested_before, np.uint64))
    fallback = ""
    if any(groups):
        units = _units(copies, groups)
        parts, moved = _draw(table, _tickets(hashes, groups), units, held, stratify=False)
        count = units.max() + 1
        has_all_parts = {"val", "test"} <= set(parts)
        if count >= MIN_GROUPS and has_all_parts and np.mean(parts == "train") >= MIN_TRAIN_SHARE:
            how = f"Split by group: each of {count:,} groups lies wholly in one split."
            return Split(parts, units, "grouped", how + moved)
        fallback = (
            f" There were too few groups ({count}) to split by group, so the scores may be "
            "better than on new samples."
        )
    parts, moved = _draw(table, _tickets(hashes, [""] * len(hashes)), copies, held, stratify=True)
    how = "Random split, with copies of one image kept together."
    return Split(parts, copies, "random", how + fallback + moved)


def make_fold(
    table: pd.DataFrame,
    hashes: NDArray[np.uint64],
    copies: Indices,
    groups: list[str],
    fold: tuple[int, int],
) -> Split:
    """Fold k of n, counted from 1, is the test. Any given splits are ignored."""
    (number, folds), units = fold, _units(copies, groups)
    if not 1 <= number <= folds:
        raise SestonError(f"There is no fold {number} of {folds}.")
    is_test = _deal(table, units, folds) == number
    tickets = _unit_tickets(table, _tickets(hashes, groups), units)
    parts, moved = _around_test(table, is_test, tickets, units, stratify=not any(groups))
    whole = "each group" if any(groups) else "each image's copies"
    return Split(
        parts, units, "fold", f"Fold {number} of {folds}, with {whole} in one split.{moved}"
    )


def stratified_folds(table: pd.DataFrame, copies: Indices, groups: list[str], folds: int) -> Parts:
    """Each image's fold, from 1. Every fold is a test, so a model's own labels are in none."""
    dealt = _deal(table, _units(copies, groups), folds).astype(str).astype(object)
    return np.where(is_reviewed(table), dealt, "")


def stratified_parts(table: pd.DataFrame, copies: Indices, groups: list[str]) -> Parts:
    """A model's own label is trained on, or left out if it is tied to a held-out image."""
    units, reviewed = _units(copies, groups), is_reviewed(table).to_numpy()
    checked = table[reviewed]
    folds = min(
        _FOLDS_FOR_SHARES,
        len(set(units[reviewed])),
        max(checked["label"].value_counts(), default=0),
    )
    if folds < 3:
        raise SestonError("There are too few groups of reviewed images to split. Three are needed.")
    test, val = (max(1, round(share * folds)) for share in (TEST_SHARE, VAL_SHARE))
    dealt = np.zeros(units.max() + 1, int)
    dealt[units[reviewed]] = _deal(checked, units[reviewed], folds)
    # The first folds get the rarest classes' only groups, and those must be trained on.
    parts = np.array(
        ["train"] * (1 + folds - test - val) + ["val"] * val + ["test"] * test, object
    )[dealt[units]]
    for label in sorted(set(table["label"]) - set(table["label"][parts == "train"])):
        parts[units == units[(table["label"] == label).to_numpy().argmax()]] = "train"
    return np.where(reviewed | (parts == "train"), parts, "")


def only_reviewed_held_out(split: Split, table: pd.DataFrame) -> Split:
    is_guess = ~is_reviewed(table).to_numpy() & np.isin(split.parts, ["val", "test"])
    how = f" Left out of the scores, as a model's own labels: {is_guess.sum():,}." * bool(
        is_guess.any()
    )
    return replace(
        split, parts=np.where(is_guess, COPY, split.parts), statement=split.statement + how
    )


def without_known(
    split: Split, hashes: NDArray[np.uint64], copies: Indices, seen: Mapping[int, str]
) -> Split:
    """Keep pictures that a teacher or a starting model trained on out of the scores."""
    is_known = np.array([seen.get(value) in ("train", COPY) for value in hashes.tolist()])
    leaks = np.isin(copies, copies[is_known]) & np.isin(split.parts, ["val", "test"])
    if not leaks.any():
        return split
    how = f" Left out of the scores, since an earlier model trained on them: {leaks.sum():,}."
    return replace(split, parts=np.where(leaks, COPY, split.parts), statement=split.statement + how)


def random_part(rows: Indices, most: int | None) -> Indices:
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


def _deal(table: pd.DataFrame, units: Indices, folds: int) -> Indices:
    from sklearn.model_selection import StratifiedGroupKFold

    if not 2 <= folds <= len(set(units)):
        raise SestonError(f"There cannot be {folds} folds among {len(set(units))} groups.")
    numbers = np.zeros(len(units), np.intp)
    dealer = StratifiedGroupKFold(folds, shuffle=True, random_state=0)
    with quietly():
        try:
            dealt = list(dealer.split(units, pd.factorize(table["label"])[0], units))
        except ValueError as error:
            raise SestonError(
                f"No class has the {folds} images that {folds} folds need."
            ) from error
    for number, (_, rows) in enumerate(dealt, start=1):
        numbers[rows] = number
    return numbers


def _respect(
    table: pd.DataFrame, hashes: NDArray[np.uint64], copies: Indices, groups: list[str]
) -> Split:
    parts = table["split"].to_numpy(object, copy=True)
    units = _units(copies, groups)
    how = "The given splits were kept."
    if "val" not in parts:
        stratify = len(np.unique(units[parts == "train"])) < MIN_GROUPS or not any(groups)
        _carve_val(parts, table, _tickets(hashes, groups), copies if stratify else units, stratify)
        how += " Validation images were drawn from the training split."
    for earlier, later in [("train", ["val", "test"]), ("val", ["test"])]:
        parts[np.isin(copies, copies[parts == earlier]) & np.isin(parts, later)] = COPY
    if left_out := np.count_nonzero(parts == COPY):
        how += f" Left out of the scores as copies of training images: {left_out:,}."
    return Split(parts, units, "given", how)


def _units(copies: Indices, groups: list[str]) -> Indices:
    grouped = np.flatnonzero([bool(group) for group in groups])
    codes = pd.factorize(np.array(groups, object)[grouped])[0]
    first_of_group = grouped[np.unique(codes, return_index=True)[1]]
    return linked_sets(int(copies.max()) + 1, copies[grouped], copies[first_of_group[codes]])[
        copies
    ]


def _tickets(hashes: NDArray[np.uint64], groups: list[str]) -> NDArray[np.float64]:
    """A fixed, evenly spread number from 0 to 1 for each image, shared within a group."""
    values = [
        xxhash.xxh3_64_intdigest(group.encode()) if group else value
        for value, group in zip(hashes.tolist(), groups, strict=True)
    ]
    return np.array(values, np.float64) / 2**64


def _draw(
    table: pd.DataFrame,
    tickets: NDArray[np.float64],
    units: Indices,
    held: NDArray[np.bool_],
    stratify: bool,
) -> tuple[Parts, str]:
    tickets = _unit_tickets(table, tickets, units)
    is_test = (tickets < TEST_SHARE) | np.isin(units, units[held])
    if not is_test.any():
        is_test = tickets == tickets.min()
    return _around_test(table, is_test, tickets, units, stratify)


def _around_test(
    table: pd.DataFrame,
    is_test: NDArray[np.bool_],
    tickets: NDArray[np.float64],
    units: Indices,
    stratify: bool,
) -> tuple[Parts, str]:
    """Divide the rest, and say which classes had to leave the test to be trained on."""
    parts = np.where(is_test, "test", "train").astype(object)
    rescued = []
    for label in sorted(set(table["label"]) - set(table["label"][~is_test])):
        rows = np.flatnonzero(table["label"] == label)
        if "train" not in parts[rows]:
            parts[units == units[rows[tickets[rows].argmax()]]] = "train"
            rescued.append(label)
    _carve_val(parts, table, tickets, units, stratify)
    return parts, f" Moved to training, which would have lacked it: {some(rescued)}." * bool(
        rescued
    )


def _unit_tickets(
    table: pd.DataFrame, tickets: NDArray[np.float64], units: Indices
) -> NDArray[np.float64]:
    """A unit takes its lowest ticket, so that a new copy never pulls an image out of the test."""
    lowest = pd.Series(tickets).groupby(units).transform("min").to_numpy()
    # In a set full of copies that would swell the test split. There the original decides, which
    # has the shortest name.
    order = np.lexsort((table["path"], table["path"].str.len()))
    originals = order[np.unique(units[order], return_index=True)[1]]
    own = tickets[originals][units]
    is_swollen = np.mean(lowest < TEST_SHARE) > np.mean(own < TEST_SHARE) + 0.05
    return own if is_swollen else lowest


def _carve_val(
    parts: Parts, table: pd.DataFrame, tickets: NDArray[np.float64], units: Indices, stratify: bool
) -> None:
    """Move whole units from training to validation, but never a class's last images."""
    rows = np.flatnonzero(parts == "train")
    labels = pd.factorize(table["label"])[0]
    in_training = np.bincount(labels[rows], minlength=labels.max() + 1)
    share = VAL_SHARE / (1 - TEST_SHARE)
    room = share * (in_training if stratify else np.array([len(rows)]))
    members = sorted(
        pd.Series(rows).groupby(units[rows]).indices.values(), key=lambda m: tickets[rows[m[0]]]
    )
    is_empty = True
    for unit in (rows[member] for member in members):
        stratum = labels[unit[0]] if stratify else 0
        if is_empty or room[stratum] >= len(unit) / 2:
            left = in_training - np.bincount(labels[unit], minlength=len(in_training))
            if left[labels[unit]].all():
                parts[unit], in_training, is_empty = "val", left, False
                room[stratum] -= len(unit)
