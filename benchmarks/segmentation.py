"""Our own segmentation against the instruments': segmentation.py IFCB_BINS FEATURES FLOWCAM_RUN

FEATURES is a folder of the IFCB tools' feature tables, whose names start with their bins'.
"""

from pathlib import Path

import pandas as pd
import typer

from seston.counting.measures import measure, segment
from seston.sources import find_samples


def ifcb_pairs(bins: Path, features: Path):
    for sample in find_samples(bins):
        for table in features.glob(f"{sample.name}_fea*.csv"):
            known = pd.read_csv(table, index_col="roi_number")[["summedArea", "summedBiovolume"]]
            for item in sample.objects():
                ours = measure(segment(item.read()))
                yield ours.area, ours.biovolume, *known.loc[int(item.name[-5:])]


def flowcam_pairs(run: Path):
    for item in (item for sample in find_samples(run) for item in sample.objects()):
        ours, theirs = measure(segment(item.read())), measure(item.read_mask()[..., 0])
        yield ours.area, ours.biovolume, theirs.area, theirs.biovolume


def main(bins: Path, features: Path, flowcam: Path) -> None:
    for name, pairs in [("IFCB", ifcb_pairs(bins, features)), ("FlowCam", flowcam_pairs(flowcam))]:
        table = pd.DataFrame(pairs).to_numpy()
        ratios = pd.DataFrame(table[:, :2] / table[:, 2:], columns=["area", "biovolume"])
        print(f"{name}, ours over theirs, {len(table):,} objects:")
        print(ratios.quantile([0, 0.25, 0.5, 0.75, 1]).round(2).T.to_string())


if __name__ == "__main__":
    typer.run(main)
