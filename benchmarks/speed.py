"""Time `classify` beside both yardsticks and its own ceiling: speed.py IMAGES MODEL [--tenfold]"""

import os
import shutil
import tempfile
import time
from itertools import batched
from pathlib import Path

import numpy as np
import typer
import yardsticks
from commands import measure

import seston
from seston.common.parallel import ordered_map
from seston.inference.engine import Engine
from seston.inference.model import Model
from seston.sources import find_samples
from seston.sources.pictures import read_picture


def ceiling(files: list[Path], model: Model) -> float:
    """Images a second if decoding and the bare network, each on all cores, were all there was.

    A student's teacher is left out.
    """
    graph, side = model.card.graphs[0], model.card.preprocessing.input_size
    engine = Engine(model.folder / graph.file, graph.batch_size)
    squares = np.zeros((len(files), side, side, 3), np.uint8)
    started = time.perf_counter()
    list(ordered_map(lambda batch: [read_picture(f).shape for f in batch], batched(files, 32)))
    engine.run_on_all_cores(squares, np.ones((len(files), 2), np.float32), np.arange(len(files)))
    return len(files) / (time.perf_counter() - started)


def main(images: Path, model: Path, tenfold: bool = False) -> None:
    loaded = seston.load(model)
    files = [Path(item.file) for sample in find_samples(images) for item in sample.objects()]
    mixed = list(np.random.default_rng(0).permutation(files))
    baselines = {
        "ceiling": ceiling(mixed[:4096], loaded),
        "leanest": yardsticks.leanest(mixed[:2048], len(loaded.classes)),
        "stock": yardsticks.stock(mixed[:96], len(loaded.classes)),
    }
    for name, rate in baselines.items():
        print(f"{name}: {rate:,.1f} images/s")

    def report(name: str, count: int, seconds: float, more: str = "") -> None:
        ratios = ", ".join(f"{count / seconds / rate:.2f}× {of}" for of, rate in baselines.items())
        print(
            f"{name}: {count:,} in {seconds:.1f} s, {count / seconds:,.0f} images/s, {ratios}{more}"
        )

    with tempfile.TemporaryDirectory() as scratch:
        inputs = {"classify": (images, len(files))}
        if tenfold:
            for copy in range(10):
                shutil.copytree(
                    images, Path(scratch, "tenfold", str(copy)), copy_function=os.symlink
                )
            inputs["classify, ten times the input"] = Path(scratch, "tenfold"), 10 * len(files)
        for name, (folder, count) in inputs.items():
            cost = measure("classify", folder, "-m", model, "-o", Path(scratch, name))
            report(name, count, cost.seconds, f", peak {cost.peak_mb:.0f} MB")
            cost = measure("count", Path(scratch, name))
            print(f"  then count: {cost.seconds:.1f} s, peak {cost.peak_mb:.0f} MB")
        ten = measure("classify", *mixed[:10], "-m", model, "-o", Path(scratch, "ten.csv"))
        print(f"classify, ten files: {ten.seconds:.2f} s")

    started = time.perf_counter()
    loaded.classify(mixed[:4096])
    report("loaded model", len(mixed[:4096]), time.perf_counter() - started)
    started = time.perf_counter()
    for file in mixed[:200]:
        loaded.classify(file)
    each = (time.perf_counter() - started) / len(mixed[:200])
    print(f"loaded model, one image: {1000 * each:.1f} ms")
    print(f"--help: {min(measure('--help').seconds for _ in range(3)):.2f} s")


if __name__ == "__main__":
    typer.run(main)
