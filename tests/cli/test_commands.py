import json
import os

from helpers import cut_off

WITHOUT_TRAIN_EXTRA = """
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name in ("torch", "onnx") else find(name, *rest)
"""


def test_train_in_the_base_install_says_what_to_install(command, labelled, tmp_path):
    done = command("train", labelled, "-o", tmp_path / "m", before=WITHOUT_TRAIN_EXTRA)
    assert done.returncode == 1 and 'pip install "seston[train]' in done.stderr


def test_training_ends_with_what_to_do_next(command, labelled, tmp_path):
    tiny = "--method", "timm:test_resnet", "--weights", "random", "--set", "input_size=32"
    done = command("train", labelled, "-o", tmp_path / "m", "--steps", 1, *tiny)
    assert done.stdout.splitlines()[-1].startswith("Next: seston classify")
    assert "leak" not in done.stderr


def test_help_imports_nothing_heavy(command):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    done = command("--help", before=report)
    assert "classify" in done.stdout
    assert not {"numpy", "pandas", "pydantic", "torch"} & set(done.stderr.split())


def test_inspect_prints_json(command, cruise):
    first = json.loads(command("inspect", cruise, "--json").stdout)[0]
    unknown = dict.fromkeys(["time", "volume_ml", "microns_per_pixel", "volume_source"])
    known = {"sample": "cruise/station2", "format": "folder", "objects": 8, "status": "ok"}
    assert first == {**known, "note": "", **unknown}


def test_an_unreadable_file_is_listed_and_fails_the_command(command, cruise, model, tmp_path):
    cut_off((cruise / "station2/0001.jpg").rename(cruise / "station2/水.jpg"))
    narrow = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = command("classify", cruise, "-m", model.folder, "-o", tmp_path / "run", env=narrow)
    assert done.returncode == 1 and "Classified 47" in done.stdout
    assert "station2/\\u6c34.jpg: it is cut off" in done.stderr
    assert "1 incomplete" in command("count", tmp_path / "run").stdout


def test_a_mistake_gets_one_line_and_no_traceback(command, cruise, tmp_path):
    done = command("classify", cruise, "-m", cruise, "-o", tmp_path / "run")
    assert done.returncode == 1 and done.stdout == ""
    assert done.stderr.count("\n") == 1 and "has no model.json" in done.stderr
