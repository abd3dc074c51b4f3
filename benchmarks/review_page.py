"""Time the review page's requests on a very large run: review_page.py IMAGES MODEL

One bin of 5,000 real crops is classified, and its results are repeated under other bins' names.
"""

import sys
import tempfile
import time
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import batched
from pathlib import Path
from statistics import median

import numpy as np
import typer

import seston
from seston.jobs.filling import described
from seston.jobs.scorer import Scorer
from seston.runs.sheet import Sheet
from seston.runs.writer import writing_run
from seston.sources import find_samples

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from instruments import write_bin
from serving import serving


def large_run(scratch: Path, images: Path, model: Path, bins: int) -> Path:
    items = [item for sample in find_samples(images) for item in sample.objects()]
    random, loaded = np.random.default_rng(0), seston.load(model)
    adc = write_bin(
        scratch, [items[at].read()[..., 1] for at in random.permutation(len(items))[:5000]]
    )
    (first,) = find_samples(adc)
    scorer = Scorer(loaded, Sheet(), [first], measures=False)
    batches = [scorer.score((first, objects)) for objects in batched(first.objects(), 500)]
    with writing_run(scratch / "run", described(loaded), False, False) as writer:
        for number in range(bins):
            name = f"D{datetime(2020, 1, 1) + timedelta(hours=number):%Y%m%dT%H%M%S}_IFCB1"
            for suffix in (".adc", ".hdr", ".roi"):
                (scratch / f"{name}{suffix}").symlink_to(adc.with_suffix(suffix))
            sample = replace(first, name=name, source=f"{name}.adc")
            writer.announce(sample, "", begins=True)
            for batch in batches:
                objects = [replace(item, name=name + item.name[-6:]) for item in batch.objects]
                jitter = random.uniform(0.9, 1, (len(objects), 1)).astype(np.float32)
                writer.add(
                    replace(
                        batch,
                        sample=sample,
                        objects=objects,
                        probabilities=batch.probabilities * jitter,
                    )
                )
    return scratch / "run"


def time_requests(run: Path) -> None:
    started = time.perf_counter()
    with serving(run) as server:
        print(f"up after {time.perf_counter() - started:.1f} s")
        server.wait_for_features()
        print(f"proposals are ready after {time.perf_counter() - started:.1f} s")
        seconds: dict[str, list[float]] = {}

        def timed(title: str, what: str, **details):
            started = time.perf_counter()
            answer = server.ask(what, **details)
            seconds.setdefault(title, []).append(time.perf_counter() - started)
            return answer

        for _ in range(5):
            for sort in ("source", "doubt", "worth checking"):
                cards = timed(f"200 crops by {sort}", "page", sort=sort, state="all")["cards"]
                changes = [
                    [card["row"], card["version"], card["proposal"] or "x"] for card in cards
                ]
                timed("one decision", "decide", changes=changes[:1])
                timed("a page of decisions", "decide", changes=changes[1:])
                timed("the lists beside it", "state")
    for title, times in seconds.items():
        print(f"{title}: {median(times):.3f} s")


def main(images: Path, model: Path, bins: int = 200) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        time_requests(large_run(Path(scratch), images, model, bins))


if __name__ == "__main__":
    typer.run(main)
