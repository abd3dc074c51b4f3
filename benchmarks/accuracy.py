"""Train with the whole command, over seeds: accuracy.py DATA FOLDER [--seeds N] [TRAIN OPTIONS]"""

import argparse
import json
from pathlib import Path
from statistics import mean

from commands import measure

parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
parser.add_argument("data", type=Path)
parser.add_argument("folder", type=Path, help="where the models are kept")
parser.add_argument("--seeds", type=int, default=1)
arguments, train_options = parser.parse_known_args()

results = []
for seed in range(arguments.seeds):
    model = arguments.folder / f"seed{seed}"
    cost = measure(
        "train", arguments.data, "-o", model, "--seed", seed, "--overwrite", *train_options
    )
    results.append(scores := json.loads((model / "metrics.json").read_bytes()))
    names = [name for name in ("accuracy", "macro_f1", "map50", "map", "f2") if name in scores]
    figures = ", ".join(f"{name} {scores[name]:.4f}" for name in names)
    print(
        f"seed {seed}: {figures}, on {scores['images']:,} images, "
        f"in {cost.seconds:.0f} s, peak {cost.peak_mb:.0f} MB",
        flush=True,
    )
print("mean:", ", ".join(f"{name} {mean(run[name] for run in results):.4f}" for name in names))
