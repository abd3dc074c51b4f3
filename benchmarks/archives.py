"""Jobs at the size of an archive, and jobs that are disturbed: archives.py WHAT IMAGES MODEL"""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import typer
from commands import command_line, measure

import seston
from seston.runs import writer
from seston.runs.run import Run
from seston.sources import find_samples

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from instruments import write_bin
from simulated import Scores, Simulated

BIN_SIZE = 4000

app = typer.Typer(add_completion=False)
scratch = Path()


def bin_name(number: int) -> str:
    return f"D{datetime(2020, 1, 1) + timedelta(minutes=20 * number):%Y%m%dT%H%M%S}_IFCB1"


def some_pictures(images: Path, count: int) -> list[np.ndarray]:
    items = [item for sample in find_samples(images) for item in sample.objects()]
    return [items[at].read() for at in np.random.default_rng(0).choice(len(items), count)]


def write_bins(folder: Path, images: Path, count: int) -> Path:
    """One bin of real crops, linked under as many names."""
    first = write_bin(folder, [p[..., 1] for p in some_pictures(images, BIN_SIZE)], bin_name(0))
    for number in range(1, count):
        for suffix in (".adc", ".hdr", ".roi"):
            (folder / f"{bin_name(number)}{suffix}").hardlink_to(first.with_suffix(suffix))
    return folder


def tables(run: Path) -> list[bytes]:
    seston.count(run)
    objects = seston.export(run, "csv", run / "objects.csv", overwrite=True).path
    return [objects.read_bytes(), (run / "counts.csv").read_bytes()]


def bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def saved(run: Path) -> int:
    return sum(s.scored for s in Run(run).samples.values()) if (run / "samples").exists() else 0


@app.command()
def growth(images: Path, model: Path) -> None:
    """Classify 100,000 objects, and a million."""
    for bins in (25, 250):
        raw, run = write_bins(scratch / f"raw{bins}", images, bins), scratch / f"run{bins}"
        cost, objects = measure("classify", raw, "-m", model, "-o", run), bins * BIN_SIZE
        print(
            f"{objects:,}: {1e6 * cost.seconds / objects:.0f} µs an object, peak "
            f"{cost.peak_mb:.0f} MB, {bytes_in(run) / objects:.0f} bytes an object"
        )


@app.command()
def counting(
    images: Path, model: Path, objects: int = 10_000_000, keep: Path | None = None
) -> None:
    """Count real scores that are repeated, in parts as small as a laptop writes them."""
    loaded, random = seston.load(model), np.random.default_rng(0)
    scored = loaded.score([lambda p=p: p for p in some_pictures(images, 3000)])
    real = Scores.of(np.zeros(3000, int), scored.probabilities, loaded.reasons(scored))
    writer.PART_ROWS = BIN_SIZE

    def sample(size: int) -> Scores:
        chosen = real.take(random.integers(len(real.truth), size=size))
        # Scores that repeat exactly would compress too well.
        chosen.probabilities[:] *= random.uniform(0.9, 1, chosen.probabilities.shape)
        return chosen

    for samples in (2000, 100_000, 1):
        run = (keep or scratch) / f"in{samples}"
        if not run.exists():
            simulated = Simulated(run, loaded.classes, loaded.card.trust.class_shares)
            waters = ((bin_name(number), sample(objects // samples)) for number in range(samples))
            simulated.add(waters, long_names=True)
        size = (bytes_in(run / "objects") + bytes_in(run / "samples")) / objects
        print(f"{samples:,} samples, {size:.0f} bytes an object: count {measure('count', run)}")
    run = shutil.copytree((keep or scratch) / "in2000", scratch / "audited")
    print(f"audit: {measure('audit', run, '-n', 1000, '-o', (checks := scratch / 'checks.csv'))}")
    checks.write_text(checks.read_text().replace(',""', f",{loaded.classes[0]}"))
    print(f"import: {measure('review', run, '--import', checks)}")
    print(f"count, audited and by week: {measure('count', run, '--by', 'week')}")
    print(f"export: {measure('export', run, '--to', 'csv', '-o', scratch / 'objects.parquet')}")


@app.command()
def kills(images: Path, model: Path, bins: int = 30) -> None:
    """Kill `classify` twenty times."""
    raw, random = write_bins(scratch / "raw", images, bins), np.random.default_rng(0)
    line, run = ("classify", raw, "-m", model, "-o"), scratch / "killed"
    rate, losses = bins * BIN_SIZE / measure(*line, scratch / "unbroken").seconds, []
    for seconds in random.uniform(0, 8, 20):
        before = saved(run)
        with subprocess.Popen(command_line(*line, run), stdout=subprocess.DEVNULL) as process:
            time.sleep(seconds)
            if process.poll() is not None:
                raise SystemExit("It ended before twenty kills. Give more --bins.")
            process.kill()
        losses.append(seconds - (saved(run) - before) / rate)
    measure(*line, run)
    print(f"Same tables: {tables(run) == tables(scratch / 'unbroken')}.")
    print(f"A kill cost at most {max(losses):.1f} s, starting up included.")


@app.command()
def cluster(images: Path, model: Path, bins: int = 10) -> None:
    """Use a scheduler and two workers, each in a process of its own. Then kill one worker."""
    line = "classify", write_bins(scratch / "raw", images, bins), "-m", model
    local, address = measure(*line, "-o", scratch / "local").seconds, "tcp://127.0.0.1:18786"
    dask = [sys.executable, "-m", "dask"]
    here = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    starts = [
        ["scheduler", "--port", "18786"],
        *[["worker", address, "--nthreads=1", "--no-nanny"]] * 2,
    ]
    with ExitStack() as stack:
        for start in starts:
            last = subprocess.Popen([*dask, *start, *here], stderr=subprocess.DEVNULL)
            stack.callback(last.kill)
        time.sleep(5)
        spread = measure(*line, "-o", scratch / "spread", "--cluster", address).seconds
        with subprocess.Popen(command_line(*line, "-o", scratch / "lost", "--cluster", address)):
            time.sleep(spread / 2)
            last.kill()
    same = tables(scratch / "local") == tables(scratch / "spread") == tables(scratch / "lost")
    print(f"{local / spread:.0%} of the local speed. Same tables: {same}.")


@app.command()
def watch(images: Path, model: Path) -> None:
    """Time each bin from its last byte to its counts."""
    source, run = write_bins(scratch / "source", images, 4), scratch / "run"
    (raw := scratch / "raw").mkdir()
    with subprocess.Popen(command_line("classify", raw, "-m", model, "-o", run, "--watch")) as job:

        def is_counted(name: str) -> bool:
            return (run / "counts.csv").exists() and name in (run / "counts.csv").read_text()

        for name in map(bin_name, range(4)):
            for file in source.glob(f"{name}.*"):
                content = file.read_bytes()
                (raw / file.name).write_bytes(content[: len(content) // 2])
            time.sleep(5)
            too_soon = is_counted(name)
            for file in source.glob(f"{name}.*"):
                shutil.copy(file, raw)
            started = time.perf_counter()
            while not is_counted(name) and job.poll() is None:
                time.sleep(0.05)
            print(
                f"Counted in {time.perf_counter() - started:.1f} s. When half written: {too_soon}."
            )
        job.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        app()
