"""Count errors and intervals on skewed samples of real predictions: counting.py DATA MODEL

Each sample is a run that is audited and counted as a user's would be.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from scipy.stats import binomtest

import seston
from seston.common.tables import read_own_table
from seston.datasets.labelled import read_labelled
from seston.inference.labelled import score_labelled

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from simulated import Scores, Simulated

OBJECTS, CHECKS = 2000, 200
POOLED_SAMPLES, POOLED_CHECKS = 100, 1000


def real_scores(data: Path, model, part: str) -> Scores:
    split = read_own_table(model.folder / "split.csv")
    split = split[(split["split"] == part) & split["label"].isin(model.classes)]
    labelled = read_labelled(split.assign(path=[data / path for path in split["path"]]))
    batches = [s for _, s in score_labelled(model, labelled, list(range(len(labelled))))]
    return Scores.of(
        pd.Index(model.classes).get_indexer(labelled.table["label"]),
        np.concatenate([scored.probabilities for scored in batches]),
        np.concatenate([model.reasons(scored) for scored in batches]),
    )


def bad_models(scores: Scores, random) -> dict[str, Scores]:
    classes = scores.probabilities.shape[1]
    taken_for = np.where(scores.truth % 5, scores.truth, (scores.truth + 1) % classes)
    return {
        "scores shuffled among images": scores.take(random.permutation(len(scores.truth)))._replace(
            truth=scores.truth
        ),
        "sure, and blind to every fifth taxon": Scores.of(scores.truth, np.eye(classes)[taken_for]),
    }


def trial(model, samples: list[Scores], checks: int, random) -> pd.DataFrame:
    """A row for each label of the samples together."""
    with tempfile.TemporaryDirectory() as scratch:
        run = Simulated(Path(scratch), model.classes, model.card.trust.class_shares)
        unchecked = run.add((f"s{at}", s) for at, s in enumerate(samples)).counts("day")["count"]
        seston.audit(scratch, checks, seed=int(random.integers(2**32)))
        run.label(run.queue)
        counts = run.counts("day")
    guesses = pd.Series(np.concatenate([s.probabilities.argmax(axis=1) for s in samples]))
    truth = run.true_counts(counts.index)
    found = random.multivariate_hypergeometric(truth, checks).tolist()
    widths = {n: np.ptp(binomtest(n, checks).proportion_ci(method="exact")) for n in set(found)}
    return counts.assign(
        truth=truth,
        guessed=guesses.value_counts().rename(dict(enumerate(model.classes))),
        unchecked=unchecked,
        by_hand=[widths[n] * (truth.sum() - checks) for n in found],
        is_rare=(truth > 0) & (truth < 0.01 * truth.sum()),
    ).fillna({"guessed": 0})


def report(title: str, trials: list[pd.DataFrame]) -> None:
    rows = pd.concat(trials)
    errors = rows[["guessed", "unchecked", "count"]].sub(rows["truth"], axis=0).abs().sum()
    rows = rows.drop("unclassified")
    covered = rows["truth"].between(rows["low"], rows["high"])
    worst = covered.groupby("label").mean().min()
    print(
        f"{title}: predictions err by {errors['guessed'] / rows['truth'].sum():.1%}; no checks "
        f"{errors['unchecked'] / errors['guessed']:.2f}×, checks "
        f"{errors['count'] / errors['guessed']:.3f}×. Coverage {covered.mean():.1%}, under 1% "
        f"{covered[rows['is_rare']].mean():.1%}, worst taxon {worst:.1%}. "
        f"Width {(rows['high'] - rows['low']).sum() / rows['by_hand'].sum():.2f}× a hand count's.",
        flush=True,
    )


def main(data: Path, model: Path, part: str = "test", samples: int = 300, pools: int = 20) -> None:
    loaded, random = seston.load(model), np.random.default_rng(0)
    real = real_scores(data, loaded, part)

    def trials(scores: Scores, repeats: int, together: int, checks: int) -> list[pd.DataFrame]:
        return [
            trial(loaded, [scores.skewed(random, OBJECTS) for _ in range(together)], checks, random)
            for _ in range(repeats)
        ]

    report("one sample", trials(real, samples, 1, CHECKS))
    report("pooled", trials(real, pools, POOLED_SAMPLES, POOLED_CHECKS))
    for name, bad in bad_models(real, random).items():
        report(name, trials(bad, samples, 1, CHECKS))


if __name__ == "__main__":
    typer.run(main)
