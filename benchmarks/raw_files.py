"""Time IFCB bins beside a folder of the same pictures: raw_files.py IMAGES MODEL"""

import shutil
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import typer
from commands import measure

from seston.sources import find_samples

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from instruments import write_bin


def main(images: Path, model: Path, objects: int = 5000, bins: int = 1000) -> None:
    items = [item for sample in find_samples(images) for item in sample.objects()]
    items = [items[at] for at in np.random.default_rng(0).permutation(len(items))[:objects]]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        adc = write_bin(scratch / "bin", [item.read()[..., 1] for item in items])
        (scratch / "folder").mkdir()
        for number, item in enumerate(items):
            shutil.copyfile(item.file, scratch / "folder" / f"{number}{Path(item.file).suffix}")

        def seconds(source: str, *options: str) -> float:
            arguments = scratch / source, "-m", model, "-o", scratch / "run", "--overwrite"
            return min(measure("classify", *arguments, *options).seconds for _ in range(3))

        times = {"folder": seconds("folder"), "bin": seconds("bin")}
        times |= {f"{source} --measure": seconds(source, "--measure") for source in list(times)}
        for what, taken in times.items():
            print(f"{what}: {taken:.2f} s, {taken / times['folder']:.2f}× the folder's time")
        for kind, target in [("ecotaxa", "out.zip"), ("ifcb-h5", "scores")]:
            seconds("bin")
            cost = measure("export", scratch / "run", "--to", kind, "-o", scratch / target)
            print(f"export to {kind}: {cost.seconds:.1f} s, peak {cost.peak_mb:.0f} MB")

        (scratch / "archive").mkdir()
        for number in range(bins):
            stem = f"D{datetime(2024, 1, 1) + number * timedelta(minutes=20):%Y%m%dT%H%M%S}_IFCB1"
            shutil.copyfile(adc, scratch / "archive" / f"{stem}.adc")
            for suffix in (".hdr", ".roi"):
                (scratch / "archive" / f"{stem}{suffix}").symlink_to(adc.with_suffix(suffix))
        cost = measure("inspect", scratch / "archive")
        print(f"inspect, {bins:,} bins: {cost.seconds:.1f} s, peak {cost.peak_mb:.0f} MB")


if __name__ == "__main__":
    typer.run(main)
