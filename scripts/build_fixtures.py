"""Store a small model and run in today's formats, under a new name: build_fixtures.py NAME

Run it when a format's version rises, and never change an older fixture.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import seston
from seston.datasets.specimens import KINDS, draw_labelled_set, draw_specimen
from seston.inference.shipped import DEMO_MODEL
from seston.runs.decisions import BLIND, Decision, record

TESTS = Path(__file__).resolve().parents[1] / "tests"
sys.path.append(str(TESTS))
from films import Composed, blobs, write_video  # noqa: E402
from helpers import TINY  # noqa: E402
from instruments import write_annotations, write_bin  # noqa: E402

(kept := TESTS / "fixtures" / sys.argv[1]).mkdir(parents=True)
random = np.random.default_rng(0)
with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    draw_labelled_set(Path("labelled"), 25, random)
    teacher = shutil.copytree(DEMO_MODEL, "teacher")
    seston.train("labelled", "model", steps=60, settings=TINY | {"int8": False}, teacher=teacher)

    kinds = random.choice(KINDS, 30).tolist()
    write_bin(Path("bins"), [draw_specimen(kind, random)[..., 1] for kind in kinds])
    write_annotations(Path("bins"), [*kinds[:3], *[None] * 27])
    sheet = pd.DataFrame({"sample": ["*"], "site": "pier", "microns_per_pixel": 0.3})
    objects = seston.classify("bins", "model", "run", samples=sheet, measure=True).table()
    last = objects.iloc[-1][["sample", "object", "picture_hash"]]
    record(Path("run"), [Decision(*last, "krill", name) for name in ("Ana", "Ben")], BLIND)
    drawn = seston.audit("run", 10, seed=0)
    truth = drawn["object"].map(dict(zip(objects["object"], kinds, strict=True)))
    seston.import_labels("run", drawn.assign(label=truth), reviewer="Ana")
    seston.count("run", taxa=pd.DataFrame({"label": ["diatom chain"], "cells_per_object": 5}))

    write_video(Path("film.mp4"), Composed(blobs(random, 3), 80).frames())
    seston.detect("film.mp4", "film-run", setup="fixed")
    for run in ("run", "film-run"):
        seston.count(run, kept / f"{run}-counts.csv")
        seston.export(run, "csv", kept / f"{run}-objects.csv")
    derived = shutil.ignore_patterns("report.html", "counts.csv", ".lock")
    for name in ("bins", "model", "run", "film-run"):
        shutil.copytree(name, kept / name, ignore=derived)
