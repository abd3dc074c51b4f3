import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import seston
from seston.datasets.specimens import draw_labelled_set, draw_sample
from seston.inference.shipped import DEMO_MODEL

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def model():
    return seston.load(DEMO_MODEL)


@pytest.fixture
def random():
    return np.random.default_rng(7)


@pytest.fixture
def cruise(tmp_path, random):
    """Two stations: 5 copepods and 3 chains, then 40 centric diatoms."""
    draw_sample(tmp_path / "cruise/station2", {"copepod": 5, "diatom chain": 3}, random)
    draw_sample(tmp_path / "cruise/station10", {"centric diatom": 40}, random)
    return tmp_path / "cruise"


@pytest.fixture
def run(tmp_path, cruise, model):
    return seston.classify(cruise, model, tmp_path / "run").path


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """Class folders that tests must not change."""
    folder = tmp_path_factory.mktemp("sets") / "labelled"
    draw_labelled_set(folder, per_kind=30, random=np.random.default_rng(3))
    return folder


@pytest.fixture(scope="session")
def command():
    def run_command(*arguments, before="", **options):
        script = f"{before}\nfrom seston.cli import main; main()"
        line = [sys.executable, "-c", script, *map(str, arguments)]
        return subprocess.run(line, capture_output=True, text=True, check=False, **options)

    return run_command


@pytest.fixture
def tiny_clip(monkeypatch):
    """Makes `tiny` a CLIP backbone."""
    import open_clip

    from seston.networks.clip_encoders import ARCHITECTURES

    open_clip.add_model_config(Path(__file__).parent / "networks/tiny-clip.json")
    monkeypatch.setitem(ARCHITECTURES, "tiny", ("tiny-clip", "nowhere/tiny"))
