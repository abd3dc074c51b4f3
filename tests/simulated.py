"""Runs that are written straight from scores, with no pictures, so that the truth is known."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
import xxhash

from seston.counting.counts import counts_table
from seston.counting.pooling import pooled
from seston.counting.tally import Tally
from seston.runs.audits import stored_audits
from seston.runs.decisions import Decision, record
from seston.runs.reasons import UNFAMILIAR
from seston.runs.run import Run
from seston.runs.writer import Batch, writing_run
from seston.sources.facts import SampleFacts
from seston.sources.pictures import hash_text
from seston.sources.sample import Damaged, Object

_FIRST_TIME = datetime(2025, 6, 2, tzinfo=UTC)


@dataclass
class _Water(Damaged):
    format = "folder"
    size: int = 0

    def __len__(self):
        return self.size


class Scores(NamedTuple):
    """A row for each object."""

    truth: np.ndarray
    probabilities: np.ndarray
    reasons: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, truth, probabilities, reasons=0, weights=1.0):
        reasons, weights = (np.broadcast_to(a, len(truth)) for a in (reasons, weights))
        return cls(truth, probabilities.astype(np.float32), reasons.astype(np.uint8), weights)

    def take(self, rows):
        return Scores(*(column[rows] for column in self))

    def skewed(self, random, size):
        """Drawn with replacement, with the shares of its classes from a Dirichlet(0.5)."""
        members = np.bincount(self.truth)
        odds = (random.gamma(0.5, size=len(members)) / members.clip(1))[self.truth]
        return self.take(random.choice(len(odds), size, p=odds / odds.sum()))


def _hashes(sample, size):
    random = np.random.default_rng(xxhash.xxh3_64_intdigest(sample.encode()))
    return random.integers(0, 2**64, size, np.uint64)


class Simulated:
    def __init__(self, folder, classes, class_shares=None):
        self.folder, self.classes, self.truth = folder, list(classes), {}
        self.model = {
            **dict.fromkeys(["name", "identity", "method"], "simulated"),
            "path": "",
            "classes": self.classes,
            "extra_columns": [],
            "abstains": True,
            "class_shares": class_shares,
        }

    def add(self, samples, overwrite=False, long_names=False):
        """`samples` yields names and `Scores`. Each is a litre, ten minutes after the last."""
        with writing_run(self.folder, self.model, overwrite, measure=False) as writer:
            for name, scores in samples:
                time = _FIRST_TIME + timedelta(minutes=10 * len(self.truth))
                facts = SampleFacts(time=time, imaged_ml=1000)
                size, self.truth[name] = len(scores.truth), scores.truth.astype(np.uint8)
                water, hashes = (
                    _Water(name, self.folder, name, facts, size=size),
                    _hashes(name, size),
                )
                writer.announce(water, "", begins=True)
                for start in range(0, size, 5000):
                    rows = slice(start, start + 5000)
                    prefix = f"{name}_" * long_names
                    writer.add(_batch(water, prefix, start, scores.take(rows), hashes[rows]))
        return self

    def label(self, objects):
        """Decide truly on each sample and object."""
        hashes = {}
        decisions = []
        for sample, name, *_ in objects:
            if sample not in hashes:
                hashes[sample] = _hashes(sample, len(self.truth[sample])).tolist()
            label = self.classes[self.truth[sample][int(name)]]
            decisions.append(
                Decision(sample, str(name), hash_text(hashes[sample][int(name)]), label)
            )
        record(self.folder, decisions, "test")

    @property
    def queue(self):
        return stored_audits(self.folder)[-1].queue

    def counts(self, by=None):
        tally = Tally.of(Run(self.folder))
        return counts_table(pooled(tally, by) if by else tally).set_index("label")

    def true_counts(self, labels):
        totals = np.bincount(np.concatenate(list(self.truth.values())), minlength=len(self.classes))
        return np.array([totals[self.classes.index(n)] if n in self.classes else 0 for n in labels])


def _batch(water, prefix, start, scores, hashes):
    size = len(hashes)
    weights = enumerate(scores.weights.tolist(), start)
    return Batch(
        water,
        [Object(f"{prefix}{number}", None, weight=weight) for number, weight in weights],
        scores.probabilities,
        scores.reasons,
        np.outer(scores.reasons == UNFAMILIAR, [1.5, 0]).astype(np.float32),
        np.zeros((size, 0), np.float32),
        np.full((size, 2), 50, np.int32),
        hashes,
        np.full((size, 4), np.nan, np.float32),
        {},
    )
