"""Counts and identities, where the truth is known: tracking.py DARK_FIELD_CROPS MOT_SEQUENCES"""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import typer

import seston
from seston.sources import find_samples

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from films import Composed, idf1, read_mot, tracked, write_video


def real_crops(folder: Path, count: int, seed: int) -> list[np.ndarray]:
    """At random, shrunk to between 24 and 56 pixels, and bright enough to see on the film."""
    random, crops = np.random.default_rng(seed), []
    items = [item for sample in find_samples(folder) for item in sample.objects()]
    while len(crops) < count:
        pixels = items[random.integers(len(items))].read()
        scale = random.uniform(24, 56) / max(pixels.shape)
        crop = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        if np.count_nonzero(crop[..., 1] > 70) >= 20:
            crops.append(crop)
    return crops


def main(crops: Path, sequences: Path, first_seed: int = 10, films: int = 3) -> None:
    for seed in range(first_seed, first_seed + films):
        composed = Composed(real_crops(crops, 100, seed), 1200, (640, 480), seed=seed)
        with tempfile.TemporaryDirectory() as scratch:
            film = write_video(Path(scratch, "film.mp4"), composed.frames())
            result = seston.detect(film, Path(scratch, "run"))
            found = read_mot(seston.export(result.path, "mot", Path(scratch, "mot.txt")).path)
        truth = composed.truth
        score = idf1(truth, found)
        print(f"film {seed}: {result.objects} of {truth['object'].nunique()}, IDF1 {score:.3f}")
    for folder in sorted(sequences.iterdir()):
        truth, other = (read_mot(folder / name) for name in ("gt.txt", "test.txt"))
        for table in (truth, other):
            table[["left", "right"]] = table[["left", "right"]].clip(0, 640)
        print(
            f"{folder.name}: {truth['object'].nunique()} people; "
            f"the given tracker has IDF1 {idf1(truth, other):.3f}"
        )
        for name, boxes in [("true", truth), ("that tracker's", other)]:
            found = tracked(boxes.drop(columns="object"), (480, 640))
            print(
                f"  from {name} boxes: {found['object'].nunique()} tracks, "
                f"IDF1 {idf1(truth, found):.3f}"
            )


if __name__ == "__main__":
    typer.run(main)
