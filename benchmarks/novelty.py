"""What a model leaves unclassified: novelty.py DATA OTHER_INSTRUMENT MODEL FOLDER [--choices N]

MODEL was trained on DATA. Models that lack five of DATA's classes are trained in FOLDER.
"""

import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import typer
from sklearn.metrics import roc_auc_score

import seston
from seston.common.tables import read_own_table
from seston.datasets.labelled import read_labelled
from seston.inference.engine import load_engine
from seston.inference.novelty import Novelty

LEFT_OUT = 5
SAMPLE_SIZE = 200


def listed(data: Path) -> pd.DataFrame:
    table = read_labelled(data).table
    return table.assign(path=[data / path for path in table["path"]])


def held_out(model: Path, data: Path, part: str) -> pd.DataFrame:
    split = read_own_table(model / "split.csv").query("split == @part")
    return split.assign(path=[data / path for path in split["path"]])


def report_reasons(title: str, model: Path, paths: pd.Series) -> None:
    shares = seston.load(model).classify(paths)["reason"].value_counts(normalize=True)
    doubtful, unfamiliar = (shares.get(reason, 0) for reason in ("doubtful", "unfamiliar"))
    print(f"{title}: {doubtful + unfamiliar:.1%} unclassified, {unfamiliar:.1%} unfamiliar")


def report_cost(model: Path, paths: pd.Series) -> None:
    loaded = seston.load(model)
    card, squares = loaded.card, [loaded.card.preprocessing.square(cv2.imread(p)) for p in paths]
    inputs = np.stack(squares), np.ones((len(paths), 2), np.float32)
    engine, novelty = load_engine(model, card.graphs[0]), Novelty(model, card.trust.novelty)
    features, seconds = engine.run(*inputs).features, np.zeros(2)
    for _ in range(30):
        for at, work in enumerate(
            [lambda: engine.run(*inputs), lambda: novelty(features, *inputs)]
        ):
            started = time.thread_time()
            work()
            seconds[at] += time.thread_time() - started
    print(f"novelty adds {seconds[1] / seconds[0]:.1%} to the network's time")


def smudged(pixels: np.ndarray) -> np.ndarray:
    cloud = cv2.resize(np.random.default_rng(pixels.size).random((4, 4)), pixels.shape[1::-1])
    return (pixels + (128.0 - pixels) * 0.25 * cloud[..., None] ** 2).astype(np.uint8)


def report_drift(model: Path, own: pd.DataFrame, others: dict[str, pd.DataFrame]) -> None:
    def some(table: pd.DataFrame, share: float = 1) -> list[np.ndarray]:
        paths = table["path"].sample(int(share * SAMPLE_SIZE), replace=True, random_state=0)
        return list(map(cv2.imread, paths))

    samples = {
        "unchanged": some(own),
        "blurred": [cv2.GaussianBlur(pixels, None, 2.5) for pixels in some(own)],
        "smudged": list(map(smudged, some(own))),
        **{f"a third {name}": some(own, 2 / 3) + some(t, 1 / 3) for name, t in others.items()},
    }
    with tempfile.TemporaryDirectory() as scratch:
        for name, pictures in samples.items():
            (folder := Path(scratch, "in", name)).mkdir(parents=True)
            for number, pixels in enumerate(pictures):
                cv2.imwrite(folder / f"{number}.png", pixels)
        run = seston.classify(Path(scratch, "in"), model, Path(scratch, "run")).path
        counts = seston.count(run).drop_duplicates("sample")
    print(counts[["sample", "drift", "looks_like"]].to_string(index=False))


def main(
    data: Path,
    other: Path,
    model: Path,
    folder: Path,
    first: int = 0,
    choices: int = 3,
    part: str = "test",
) -> None:
    table, own = listed(data), held_out(model, data, part)
    report_reasons("its own images", model, own["path"])
    report_reasons(
        "another instrument's", model, listed(other)["path"].sample(3000, random_state=0)
    )
    report_cost(model, own["path"][:32])
    areas = []
    for seed in range(first, first + choices):
        names = np.random.default_rng(seed).choice(sorted(set(table["label"])), LEFT_OUT, False)
        is_new, partial = table["label"].isin(names), folder / f"without{seed}"
        if not partial.exists():
            seston.train(table[~is_new], partial, steps=1000)
        known, new = held_out(partial, data, part), table[is_new]
        scored = seston.load(partial).classify(pd.concat([known["path"], new["path"]]))
        truth = np.arange(len(scored)) >= len(known)
        areas.append([roc_auc_score(truth, s) for s in (scored["novelty"], -scored["score"])])
        print(
            f"without {', '.join(names)}: AUROC {areas[-1][0]:.3f}, by score {areas[-1][1]:.3f}; "
            f"{np.mean(scored['reason'][truth] != ''):.1%} of theirs unclassified"
        )
        report_drift(partial, known, dict(list(new.groupby("label"))))
    print("mean AUROC {:.3f}, by score {:.3f}".format(*np.mean(areas, axis=0)))


if __name__ == "__main__":
    typer.run(main)
