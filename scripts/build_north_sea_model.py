"""Rebuild north-sea-flowcam: build_north_sea_model.py LIFEWATCH FOLDER

It is trained into FOLDER, unless a model is there already. Put the scores that this prints into
the model's card.
"""

import shutil
from pathlib import Path

import typer
from safetensors.torch import load_file
from shipping import halved

import seston
from seston.cli.printing import print_scores
from seston.inference.card import CARD, FLOAT_GRAPH, NOVELTY_GRAPH, SEEN, WEIGHTS, ModelCard
from seston.inference.shipped import NAMED_MODELS
from seston.training.checkpoint import write_tensors


def main(lifewatch: Path, folder: Path) -> None:
    if not (folder / CARD).exists():
        seston.train(lifewatch, folder, steps=6000, device="cpu")
    card, shipped = ModelCard.read(folder), NAMED_MODELS["north-sea-flowcam"]
    shipped.mkdir(exist_ok=True)
    # Nothing that holds pictures or their names is shipped.
    for name in (FLOAT_GRAPH, NOVELTY_GRAPH, SEEN):
        shutil.copyfile(folder / name, shipped / name)
    weights = load_file(folder / WEIGHTS)
    write_tensors({n: t.half() if t.ndim > 1 else t for n, t in weights.items()}, shipped / WEIGHTS)
    graphs = [halved(shipped, card.graphs[-1])]
    card.model_copy(update={"graphs": graphs}).write(shipped)
    for careful in (False, True):
        result = seston.evaluate(lifewatch, shipped, careful=careful, device="cpu")
        print_scores(result.scores, result.notes)
        print(result.scores.intervals)
    print(result.scores.per_class.nsmallest(8, "f1"))


if __name__ == "__main__":
    typer.run(main)
