"""How well does a class work that has only a description? new_classes.py DATA FOLDER [--minutes N]

Trains `clip` without every fifth class, adds those from the shipped descriptions, and scores both.
"""

from pathlib import Path

import typer

import seston
from seston.datasets.descriptions import describe, shipped_descriptions
from seston.datasets.labelled import read_labelled


def main(data: Path, folder: Path, minutes: float = 5) -> None:
    table = read_labelled(data).table
    table["path"] = [data / path for path in table["path"]]
    new = sorted(set(table["label"]))[2::5]
    before, after = folder / "before", folder / "after"
    known = table[~table["label"].isin(new)]
    seston.train(known, before, method="clip", minutes=minutes, overwrite=True)
    seston.extend(before, describe(new, shipped_descriptions()), after, overwrite=True)

    some_new = table.drop(known.index).groupby("label").head(60)
    odds = seston.load(after).probabilities(some_new["path"]).set_axis(some_new.index)
    for name, among in [("all classes", odds), (f"the {len(new)} new classes only", odds[new])]:
        recall = (among.idxmax(axis=1) == some_new["label"]).groupby(some_new["label"]).mean()
        print(f"New classes, chosen among {name}: mean recall {recall.mean():.1%}")
    some_known = known.sample(min(len(known), 4000), random_state=0)
    for model in (before, after):
        scores = seston.evaluate(some_known, model).scores
        print(f"Known classes {model.name}: {scores.accuracy:.1%} of {scores.images:,}")


if __name__ == "__main__":
    typer.run(main)
