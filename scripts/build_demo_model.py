"""Rebuild the tiny model that `seston demo` uses when it cannot train one."""

import shutil
import tempfile
from pathlib import Path

from seston.inference.card import CARD, FLOAT_GRAPH, NOVELTY_GRAPH, SEEN
from seston.jobs.demo import SHIPPED_MODEL, train_demo_model

with tempfile.TemporaryDirectory() as scratch:
    model = Path(scratch, "model")
    train_demo_model(Path(scratch, "labelled"), model)
    SHIPPED_MODEL.mkdir(parents=True, exist_ok=True)
    for name in (CARD, FLOAT_GRAPH, NOVELTY_GRAPH, SEEN):
        shutil.copyfile(model / name, SHIPPED_MODEL / name)
