"""Many runs of several variants, as one table."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from seston.common.errors import SestonError
from seston.common.parallel import usable_cores
from seston.evaluation import paired
from seston.evaluation.intervals import units_of
from seston.evaluation.metrics import by_size, class_scores, label_scores

COSTS = ("million_parameters", "gflops", "images_per_second")


@dataclass(frozen=True)
class Outcome:
    """One variant's runs."""

    name: str
    tables: dict[str, pd.DataFrame]
    """By run: `path, label, best_guess, group` for each test image."""
    costs: dict[str, float] = field(default_factory=dict)
    reports: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Comparison:
    baseline: str
    summary: pd.DataFrame
    """A row per variant: each score's mean and `_sd`, the costs, and the paired test."""
    runs: pd.DataFrame
    per_class: pd.DataFrame
    """`variant, label, f1, f1_sd, recall, recall_sd, support`."""
    by_size: pd.DataFrame
    method: str
    """How the variants were tested, in words."""


def compare_outcomes(outcomes: list[Outcome], baseline: str, has_folds: bool) -> Comparison:
    every = [(o.name, run, table) for o in outcomes for run, table in o.tables.items()]
    runs = pd.DataFrame(
        {
            "variant": name,
            "run": run,
            "images": len(t),
            "errors": int((~_marks(t)).sum()),
            **label_scores(t),
        }
        for name, run, t in every
    )
    classes = pd.concat(class_scores(t).assign(variant=name) for name, _, t in every)
    sizes = [by_size(t).assign(variant=name) for name, _, t in every if "long_side_px" in t]
    summary = _mean_and_sd(runs.drop(columns=["run", "images"]), ["variant"])
    summary.insert(1, "runs", [len(outcome.tables) for outcome in outcomes])
    for cost in COSTS:
        summary[cost] = [outcome.costs.get(cost, np.nan) for outcome in outcomes]
    per_class = classes.query("support > 0")[["variant", "label", "f1", "recall", "support"]]
    size_table = (
        pd.concat(sizes) if sizes else pd.DataFrame(columns=["variant", "size", "accuracy"])
    )
    return Comparison(
        baseline,
        summary.merge(_tests(outcomes, baseline, has_folds), how="left"),
        runs,
        _mean_and_sd(per_class, ["variant", "label"]).drop(columns="support_sd"),
        _mean_and_sd(size_table[["variant", "size", "accuracy"]], ["variant", "size"]),
        _method(outcomes, has_folds),
    )


def _mean_and_sd(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    both = table.groupby(keys, sort=False, observed=True).agg(["mean", "std"])
    both.columns = [name if kind == "mean" else f"{name}_sd" for name, kind in both.columns]
    return both.reset_index()


def _marks(table: pd.DataFrame) -> paired.Marks:
    return (table["label"] == table["best_guess"]).to_numpy(bool)


def _tests(outcomes: list[Outcome], baseline: str, has_folds: bool) -> pd.DataFrame:
    base = next(outcome for outcome in outcomes if outcome.name == baseline)
    others = [outcome for outcome in outcomes if outcome is not base]
    results = [_test(outcome, base, has_folds) for outcome in others]
    rows = [(baseline, np.nan, np.nan, "baseline")]
    for outcome, result, p in zip(
        others, results, paired.holm([r.p_value for r in results]), strict=True
    ):
        verdict = "better" if result.difference > 0 else "worse"
        rows.append(
            (outcome.name, result.difference, p, verdict if p < paired.ALPHA else "cannot tell")
        )
    return pd.DataFrame(rows, columns=["variant", "difference", "p_value", "verdict"])


def _test(outcome: Outcome, base: Outcome, has_folds: bool) -> paired.Paired:
    ours, theirs = list(outcome.tables.values()), list(base.tables.values())
    pairs = zip(ours, theirs, strict=True) if has_folds else ((t, theirs[0]) for t in ours + theirs)
    if any(first["path"].tolist() != second["path"].tolist() for first, second in pairs):
        raise SestonError(
            f"'{outcome.name}' and '{base.name}' were tested on different images, so they cannot "
            "be paired. Give both the same teacher, or use given splits."
        )
    first, second = list(map(_marks, ours)), list(map(_marks, theirs))
    if has_folds:
        return paired.over_folds(first, second, units_of(pd.concat(theirs)["group"]))
    return paired.over_seeds(np.array(first), np.array(second), units_of(theirs[0]["group"]))


def _method(outcomes: list[Outcome], has_folds: bool) -> str:
    if has_folds:
        test = "a t-test over folds, corrected for their overlap"
    elif max(len(outcome.tables) for outcome in outcomes) > 1:
        test = "a t-test that counts both the luck of the test images and the spread between seeds"
    else:
        test = "an exact test of single runs, which says nothing of how other seeds would do"
    return (
        f"Accuracy is compared with the baseline's by {test}. The p-values are adjusted by Holm's "
        f"method, and a verdict needs p < {paired.ALPHA}. 'Cannot tell' does not mean equal."
    )


@dataclass(frozen=True)
class DetectorComparison:
    summary: pd.DataFrame
    runs: pd.DataFrame

    @classmethod
    def of(cls, runs: pd.DataFrame) -> DetectorComparison:
        by_variant = runs.drop(columns="run").groupby("variant", sort=False)
        spread = by_variant[["map50", "map", "f2"]].std().add_suffix("_sd")
        summary = by_variant.mean().join(spread).reset_index()
        # Each core works on a frame of its own.
        return cls(
            summary.assign(latency_ms=1000 * usable_cores() / summary["images_per_second"]), runs
        )
