"""List ZooLake with each day as a sample, to be split by day: zoolake_days.py ZOOLAKE days.csv"""

from pathlib import Path

import pandas as pd
import typer

from seston.datasets.labelled import read_labelled


def main(zoolake: Path, listing: Path) -> None:
    table = read_labelled(zoolake).table
    microseconds = table["path"].str.extract(r"-(\d{16})-")[0].astype(int)
    table["sample"] = pd.to_datetime(microseconds, unit="us").dt.date
    table["path"] = [zoolake.absolute() / path for path in table["path"]]
    table[["path", "label", "sample"]].to_csv(listing, index=False)


if __name__ == "__main__":
    typer.run(main)
