"""Rebuild the tiny model that `seston demo` uses when it cannot train one."""

import shutil
import tempfile
from pathlib import Path

from seston.inference.card import CARD, FLOAT_GRAPH, NOVELTY_GRAPH, SEEN
from seston.inference.shipped import DEMO_MODEL
from seston.jobs.demo import train_demo_model

with tempfile.TemporaryDirectory() as scratch:
    model = Path(scratch, "model")
    train_demo_model(Path(scratch, "labelled"), model)
    DEMO_MODEL.mkdir(parents=True, exist_ok=True)
    for name in (CARD, FLOAT_GRAPH, NOVELTY_GRAPH, SEEN):
        shutil.copyfile(model / name, DEMO_MODEL / name)
