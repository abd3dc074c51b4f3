"""Replay a set's true labels through the queue, and hunt swapped ones: labelling.py DATA CACHE.npy

The set is split 75/10/15 at random. `--part val` is for tuning, and `test` for the record.
"""

import time
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from sklearn.metrics import f1_score

import seston
from seston.datasets.labelled import read_labelled
from seston.evaluation.findings import label_findings
from seston.evaluation.light_head import checking_order, class_odds, clusters, starting_order
from seston.inference.features import Reduction, features_of
from seston.inference.shipped import GENERAL_MODEL


def replay(features, labels, batch: int, most: int):
    """Yield the labelled rows after each batch, with the seconds that the refit took."""
    chosen = np.argsort(starting_order(*clusters(features)), kind="stable")[:batch]
    while len(chosen) < most:
        started = time.perf_counter()
        odds = class_odds(features[chosen], labels[chosen], features, labels.max() + 1)
        order = np.argsort(checking_order(features, odds, chosen))
        chosen = np.concatenate([chosen, order[~np.isin(order, chosen)][:batch]])
        yield chosen, time.perf_counter() - started


def main(data: Path, cache: Path, part: str = "test", batch: int = 100) -> None:
    labelled = read_labelled(data)
    if not cache.exists():
        batches = features_of(seston.load(GENERAL_MODEL), labelled.readers)
        np.save(cache, np.concatenate(list(batches)).astype(np.float16))
    raw, labels = np.load(cache), pd.factorize(labelled.table["label"])[0]
    random = np.random.default_rng(0)
    test, val, pool = np.split(
        random.permutation(len(raw)), np.int_(np.array([0.15, 0.25]) * len(raw))
    )
    features, scored = Reduction(raw[pool])(raw), {"test": test, "val": val}[part]

    def macro_f1(rows) -> float:
        odds = class_odds(features[rows], labels[rows], features[scored], labels.max() + 1)
        return f1_score(labels[scored], odds.argmax(axis=1), average="macro")

    at_random = [macro_f1(random.permutation(pool)[:2000]) for _ in range(5)]
    print(f"2,000 random labels: macro F1 {np.mean(at_random):.3f} ± {np.std(at_random):.3f}")
    for chosen, seconds in replay(features[pool], labels[pool], batch, 1000):
        if len(chosen) % 200 == 0:
            score = macro_f1(pool[chosen])
            print(f"{len(chosen):,} from the queue: {score:.3f}, refit in {seconds:.2f} s")

    random, noisy = np.random.default_rng(part == "test"), labels.copy()
    swapped = random.permutation(len(labels))[: round(0.03 * len(labels))]
    for row in swapped:  # To another image's label, so common classes are likelier.
        noisy[row] = random.choice(labels[labels != labels[row]])
    found = label_findings(pd.Series(noisy), features, np.arange(len(noisy)))
    suspects = [finding.row for finding in found if finding.finding == "disputed labels"]
    print(
        f"{np.isin(swapped, suspects).mean():.1%} of the swaps are among {len(suspects):,} suspects"
    )


if __name__ == "__main__":
    typer.run(main)
