"""From labelled examples to the contents of a model folder."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from seston import __version__
from seston.common.parallel import usable_cores
from seston.common.progress import say
from seston.datasets.splits import Split
from seston.inference.card import ModelCard
from seston.inference.engine import Engine
from seston.training.budget import Budget, Schedule
from seston.training.deploy import deploy, seconds_to_deploy
from seston.training.examples import Examples
from seston.training.loop import Trainer
from seston.training.recipe import Recipe

_LEAST_STEPS = 200
"""A few dozen epochs of a tiny set would be too few updates to learn anything."""


def train_classifier(
    recipe: Recipe, examples: Examples, split: Split, budget: Budget, seed: int, folder: Path
) -> tuple[ModelCard, Engine]:
    """Train, write the weights and graphs into `folder`, and describe them."""
    settings, rows = recipe.settings, split.rows("train")
    classes = sorted(set(examples.table["label"][rows]), key=str.casefold)
    labels = pd.Index(classes).get_indexer(examples.table["label"])
    torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))
    torch.manual_seed(seed)
    network = recipe.build(classes)

    all_epochs = max(_LEAST_STEPS, math.ceil(settings.epochs * len(rows) / settings.batch_size))
    schedule = Schedule(
        steps=all_epochs if budget.steps is None else budget.steps,
        seconds=budget.seconds_for_training(seconds_to_deploy(network, examples, split)),
    )
    say(f"Training {recipe.method} on {len(rows):,} images in {len(classes)} classes.")
    Trainer(network, settings, examples, rows, labels[rows], seed).fit(schedule)
    say(f"Trained for {schedule.step:,} steps in {schedule.elapsed:.0f} s.")

    deployed = deploy(network, folder, examples, labels, split, settings.int8)
    card = ModelCard(
        seston_version=__version__,
        method=recipe.method,
        classes=classes,
        training_counts=np.bincount(labels[rows]).tolist(),
        preprocessing=examples.preprocessing,
        calibration=deployed.calibration,
        graphs=deployed.graphs,
        recipe=recipe.as_dict(),
        training={
            "seed": seed,
            "steps": schedule.step,
            "split": split.kind,
            "split_statement": split.statement,
        },
    )
    return card, deployed.engine
