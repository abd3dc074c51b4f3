"""Run every block of the tutorials: run_tutorials.py DATA FOLDER [--minutes N] [TUTORIAL...]

DATA holds the sets `lifewatch`, `video`, `aquarium`, `rsmas` and `microalgae` of
docs/credits.md. Training is cut to `--minutes`. Where a person would review, the page is opened
and closed, and a stand-in's labels are imported.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import seston
from seston.runs.audits import stored_audits
from seston.sources.pictures import read_picture

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
from instruments import write_annotations, write_bin  # noqa: E402
from serving import serving  # noqa: E402

BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
TAXA = ["Chaetoceros", "Pseudo-nitzschia", "Noctiluca", "Odontella", "Detritus"]


def monitoring(data):
    """LifeWatch's crops in sixteen bins, of which the first eight have labels."""
    random, truth = np.random.default_rng(0), {}
    pools = {taxon: sorted(data.glob(f"lifewatch/{taxon}*/*.jpg")) for taxon in TAXA}
    pools = {taxon: list(random.permutation(files)) for taxon, files in pools.items()}
    for number in range(16):
        name = f"D202405{1 + 2 * number:02d}T060000_IFCB1"
        blooms = 1 + np.sin(number / 3 + np.arange(len(TAXA))) / 2
        counts = blooms * [len(pools[taxon]) / (17 - number) for taxon in TAXA]
        labels = np.repeat(TAXA, counts.astype(int)).tolist()
        write_bin(Path("bins"), [read_picture(pools[t].pop())[..., 1] for t in labels], name)
        if number < 8:
            write_annotations(Path("bins"), labels, name)
        truth |= {f"{name}_{n:05d}": label for n, label in enumerate(labels, start=1)}

    def answers(objects, run):
        drawn = objects[objects["object"].isin([key[1] for key in stored_audits(run)[0].queue])]
        return drawn.assign(label=drawn["object"].map(truth))

    return answers


def microscope(data):
    Path("films").mkdir()
    for name in ("euglena.mp4", "paramecium.avi"):
        shutil.copy(data / "video" / name, "films")

    def answers(objects, _):
        first = objects.groupby("sample").head(20)
        return first.assign(label=first["sample"].str.extract("(euglena|paramecium)")[0])

    return answers


def reef(data):
    shutil.copytree(data / "aquarium", "photos")
    Path("dives").mkdir()
    shutil.copy(data / "video/seabed.avi", "dives")


def comparing(data):
    shutil.copytree(data / "rsmas", "labelled")


def microalgae(data):
    Path("microalgae").symlink_to(data / "microalgae")


def review(run, answers):
    with serving(run) as server:
        print(f"The page shows {server.ask('state')['objects']:,} objects.")
    if answers:
        table = seston.export(run, "csv", "objects.parquet", overwrite=True).path
        labels = answers(pd.read_parquet(table), Path(run))[["sample", "object", "label"]]
        seston.import_labels(run, labels, reviewer="a stand-in")


def follow(tutorial, answers, minutes):
    namespace = {}
    for language, title, text in BLOCK.findall(tutorial.read_text("utf-8")):
        text = re.sub(r"(minutes[ =])\d+", rf"\g<1>{minutes}", text)
        if title:
            Path(title).write_text(text.replace("seeds = [0, 1, 2]", "seeds = [0]"), "utf-8")
        elif language == "python":
            exec(text, namespace)
        else:
            commands, _, reviewed = text.partition("seston review ")
            subprocess.run(["bash", "-ex", "-c", commands], check=True)
            if reviewed:
                review(reviewed.strip(), answers)


if __name__ == "__main__":
    inputs = {f.__name__: f for f in (monitoring, microscope, reef, comparing, microalgae)}
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path)
    options.add_argument("folder", type=Path, help="a new one, to work in")
    options.add_argument("tutorials", nargs="*", default=list(inputs))
    options.add_argument("--minutes", type=float, default=3)
    given = options.parse_intermixed_args()
    data, folder, docs = given.data.resolve(), given.folder.resolve(), ROOT.resolve() / "docs"
    for name in given.tutorials:
        (folder / name).mkdir(parents=True)
        os.chdir(folder / name)
        started = time.monotonic()
        follow(docs / f"tutorials/{name}.md", inputs[name](data), given.minutes)
        print(f"{name}: done in {time.monotonic() - started:.0f} s", flush=True)
