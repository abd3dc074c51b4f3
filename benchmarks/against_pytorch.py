"""Time `classify` beside the same network in plain PyTorch: against_pytorch.py DATA MODEL

DATA is the folder that MODEL was trained from. Both sides read and score its held-out images,
repeated if they are few.
"""

import time
from itertools import batched
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import typer

import seston
from seston.inference.model import Model
from seston.networks.base import Network
from seston.sources.pictures import read_picture
from seston.training.restore import restore_network


@torch.inference_mode()
def plain_guesses(network: Network, model: Model, files: list[Path]) -> list[str]:
    """Eager float32 on all cores, in batches of 32."""
    preprocessing, guesses = model.card.preprocessing, []
    for batch in batched(files, 32):
        pictures = [read_picture(file) for file in batch]
        squares = torch.from_numpy(np.stack([preprocessing.square(p) for p in pictures]))
        sizes = torch.from_numpy(preprocessing.sizes([p.shape[:2] for p in pictures], np.nan))
        scores = network(squares.permute(0, 3, 1, 2).contiguous() / 255, sizes).scores
        best = model.card.calibration.probabilities(scores.numpy()).argmax(axis=1)
        guesses += [model.classes[index] for index in best]
    return guesses


def main(data: Path, folder: Path, images: int = 512) -> None:
    model = seston.load(folder)
    card = model.card
    network = restore_network(folder, card)
    held_out = pd.read_csv(folder / "split.csv").query("split == 'test'")
    held_out = pd.concat([held_out.sample(frac=1, random_state=0)] * -(-images // len(held_out)))
    files = [data / path for path in held_out["path"]]
    sides = {
        "PyTorch": lambda files: plain_guesses(network, model, files),
        card.graphs[0].file: lambda files: model.classify(files)["best_guess"].tolist(),
    }
    rates = []
    for name, guess in sides.items():
        guess(files[:4])
        started = time.perf_counter()
        accuracy = np.mean(guess(files) == held_out["label"])
        rates.append(len(files) / (time.perf_counter() - started))
        print(f"{name}: {rates[-1]:,.1f} images/s, {accuracy:.2%} of {len(files):,}")
    print(f"{card.method} at {card.preprocessing.input_size} px: {rates[1] / rates[0]:.2f}×")


if __name__ == "__main__":
    typer.run(main)
