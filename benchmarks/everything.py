"""Time every command, cold and in warm Python, and the page: everything.py DATA FILM MODEL

The baseline is decoding the same pictures once, on all cores. `extend` needs CLIP and is left out.
"""

import io
import shutil
import tempfile
import time
from contextlib import chdir, redirect_stdout
from itertools import batched
from pathlib import Path

import pandas as pd
import typer
from commands import measure
from review_page import time_requests
from video import repeated

from seston.cli.commands import app
from seston.common.parallel import ordered_map
from seston.common.progress import silenced
from seston.datasets.labelled import read_labelled
from seston.sources.pictures import read_picture

STUDY = '[[variant]]\nname = "fast"\n'
COMMANDS = {
    "inspect": "inspect ../data",
    "classify": "classify ../data -m ../model -o run",
    "classify again": "classify ../data -m ../model -o run",
    "count": "count run",
    "audit": "audit run -n 50 -o checks.csv",
    "review --import": "review run --import ../labels.csv",
    "count, audited": "count run",
    "export csv": "export run --to csv -o objects.csv",
    "export folders": "export run --to folders -o sorted",
    "export ecotaxa": "export run --to ecotaxa -o ecotaxa.zip",
    "detect": "detect ../film.mp4 -o tracks",
    "export coco": "export tracks --to coco -o coco.json",
    "evaluate": "evaluate ../data -m ../model -o scores",
    "explain": "explain ../one.jpg -m ../model -o why",
    "dataset check": "dataset check ../data -o checked",
    "dataset merge": "dataset merge ../data -o merged",
    "dataset split": "dataset split ../data -o split.csv",
    "train, 5 steps": "train ../data -o trained --steps 5",
    "compare, 5 steps": "compare ../study.toml --data ../data -o study --steps 5",
}


def prepare(folder: Path, data: Path, film: Path, model: Path, size: int) -> float:
    """Write the inputs, and return the baseline's seconds."""
    table = read_labelled(data).table.sample(size, random_state=0)
    for path in table["path"]:
        (folder / "data" / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(data / path, folder / "data" / path)
    shutil.copy(data / path, folder / "one.jpg")
    shutil.copytree(model, folder / "model")
    (folder / "study.toml").write_text(f"seeds = [0]\n{STUDY}")
    labels = table.assign(object=table["path"].str.rpartition("/")[2])
    labels[["object", "label"]][: size // 2].to_csv(folder / "labels.csv", index=False)
    repeated(film, 1 + size // 1000, folder / "film.mp4")
    started, files = time.perf_counter(), batched(data / table["path"], 32)
    list(ordered_map(lambda batch: [read_picture(file).shape for file in batch], files))
    return time.perf_counter() - started


def in_python(arguments: list[str]) -> float:
    started = time.perf_counter()
    with silenced(), redirect_stdout(io.StringIO()):
        app(arguments, standalone_mode=False)
    return time.perf_counter() - started


def main(data: Path, film: Path, model: Path, small: int = 300, large: int = 3000) -> None:
    columns = {}
    for number, size in enumerate((small, small, large)):
        with tempfile.TemporaryDirectory() as scratch:
            baseline = prepare(Path(scratch), data, film, model, size)
            for way in ("Python", "command")[: 1 + bool(number)]:  # The first round only warms up.
                (place := Path(scratch, way)).mkdir()
                with chdir(place):
                    columns[size, way] = {
                        name: in_python(line.split())
                        if way == "Python"
                        else measure(*line.split())[0]
                        for name, line in COMMANDS.items()
                    }
            if number:
                print(f"{size:,} pictures take {baseline:.2f} s to decode. On the page:")
                time_requests(place / "run")
    seconds = pd.DataFrame(columns)
    seconds[large, "growth"] = seconds[large, "Python"] / seconds[small, "Python"]
    seconds[large, "× decoding"] = seconds[large, "Python"] / baseline
    print(seconds.round(2).to_string())


if __name__ == "__main__":
    typer.run(main)
