"""Every command of the base install, in one process that may neither connect nor import PyTorch."""

import subprocess
import sys

from films import Composed, blobs, write_video
from instruments import NEW_BIN, write_annotations, write_bin

from seston.datasets.specimens import draw_specimen

SCRIPT = """
import os, shlex, signal, sys, threading
from importlib.machinery import PathFinder

find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name in ("torch", "onnx") else find(name, *rest)

def watch(event, arguments):
    if event == "socket.bind" and arguments[1][0] == "127.0.0.1":
        threading.Timer(3, os.kill, [os.getpid(), signal.SIGINT]).start()
    elif event.startswith("socket.") and event not in ("socket.__new__", "socket.gethostname"):
        print("network:", event, arguments[1:], flush=True)
        os._exit(9)

sys.addaudithook(watch)
from seston.cli.commands import app

for line in sys.stdin:
    assert not app(shlex.split(line), standalone_mode=False), line
print("telemetry off:", os.environ["ORT_DISABLE_TELEMETRY"], flush=True)
import socket; socket.getaddrinfo("localhost", 80)
"""

LINES = """demo
inspect bins
classify bins -m seston-demo/model -o run --measure --careful --samples sheet.csv
audit run -n 2 -o check.csv
review run --import labels.csv
count run --by week --taxa taxa.csv
export run --to csv -o objects.csv
export run --to folders -o sorted
export run --to ecotaxa -o ecotaxa.zip
export run --to ifcb-h5 -o scores
export run --to dwca -o obis.zip --metadata dataset.toml
detect film.mp4 --setup fixed --annotate -o film
count film
export film --to coco -o film.json
export film --to mot -o tracks
dataset check {labelled} -o checked
dataset merge {labelled} run -o merged
dataset split merged -o split.csv
evaluate split.csv -m seston-demo/model -o evaluated
review run --no-browser"""


def test_no_command_opens_a_connection(tmp_path, labelled, model, random):
    write_bin(tmp_path / "bins", [draw_specimen("copepod", random)[..., 1] for _ in range(6)])
    write_annotations(tmp_path / "bins", ["copepod", *[None] * 5])
    write_video(tmp_path / "film.mp4", Composed(blobs(random, 2), 60).frames())
    typed = {
        "sheet.csv": "sample,latitude,longitude,microns_per_pixel\n*,58,11,0.3",
        "taxa.csv": "label,scientific_name\n" + "".join(f"{c},Biota\n" for c in model.classes),
        "labels.csv": f"object,label\n{NEW_BIN}_00002,detritus",
        "dataset.toml": 'title = "t"\nabstract = "a"\ncontact = "c"\ncitation = "c"',
    }
    for name, text in typed.items():
        (tmp_path / name).write_text(text)
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT],
        input=LINES.format(labelled=labelled.as_posix()),
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=200,
    )
    # The script's own last line is all that the watch may catch.
    ending = "telemetry off: 1\nnetwork: socket.getaddrinfo"
    assert ending in done.stdout, done.stdout[-500:] + done.stderr
    assert "right about 9" in done.stdout or "right about 100" in done.stdout
    assert "Your decisions are in run" in done.stdout
    report = (tmp_path / "seston-demo/run/report.html").read_text("utf-8")
    assert "cruise/station6" in report and "Needs attention" not in report
