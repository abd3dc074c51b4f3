"""Write a set with few labels: few_labels.py DATA MODEL FOLDER [--per-class N] [--part test]

MODEL only lends its split. FOLDER gets `few.csv`, to train on and score, and the rest of the
training split as `unlabelled/`. Validation images come out of the few labels.
"""

import shutil
from pathlib import Path

import pandas as pd
import typer

from seston.common.tables import read_own_table


def main(
    data: Path, model: Path, folder: Path, per_class: int = 10, part: str = "test", seed: int = 0
) -> None:
    table = read_own_table(model / "split.csv")[["path", "label", "split"]]
    table["path"] = [data.absolute() / path for path in table["path"]]
    training = table[table["split"] == "train"].sample(frac=1, random_state=seed)
    few = training.groupby("label").head(per_class)
    (folder / "unlabelled").mkdir(parents=True)
    for number, path in enumerate(training["path"].drop(few.index)):
        shutil.copy(path, folder / "unlabelled" / f"{number}{path.suffix}")
    scored = table[table["split"] == part].assign(split="test")
    pd.concat([few, scored]).to_csv(folder / "few.csv", index=False)


if __name__ == "__main__":
    typer.run(main)
