"""What a GPU would run, on the processor."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import TINY

import seston
from seston.inference.card import INT8_GRAPH, Graph
from seston.inference.probes import Probes
from seston.training.gpu_engine import on_device


@pytest.fixture(scope="module")
def trained(labelled, tmp_path_factory):
    folder = tmp_path_factory.mktemp("devices") / "model"
    return seston.load(seston.train(labelled, folder, steps=40, settings=TINY).path)


def test_the_pytorch_engine_agrees_with_the_graph(trained, labelled):
    files = sorted(labelled.glob("*/*"))
    ours, theirs = (
        on_device(trained.folder, "cpu").probabilities(files),
        trained.probabilities(files),
    )
    assert np.abs(ours - theirs).max(axis=None) < (0.2 if trained.card.graphs[1:] else 1e-3)


@pytest.mark.parametrize(("error", "precision"), [(0, "half"), (1, "full")])
def test_half_precision_must_pass_the_probes(trained, monkeypatch, capsys, error, precision):
    probes = Probes.read(trained.folder)
    monkeypatch.setattr("seston.training.gpu_engine.half_type", lambda _: torch.float16)
    monkeypatch.setattr(Probes, "read", lambda _: probes._replace(exact=probes.exact + error))
    on_device(trained.folder, "cpu")
    assert f"in {precision} precision" in capsys.readouterr().err


@pytest.mark.parametrize("strays", [False, True])
def test_a_quick_graph_that_fails_its_probes_gives_way(trained, tmp_path, capsys, strays):
    folder = shutil.copytree(trained.folder, tmp_path / "model")
    graph = Graph.of(shutil.copy(folder / "model.onnx", folder / INT8_GRAPH), 16, close_call=0.1)
    trained.card.model_copy(update={"graphs": [graph, trained.card.graphs[-1]]}).write(folder)
    probes = Probes.read(folder)
    quick = probes.exact + strays
    probes._replace(quick=quick, exact=quick + 0.1).write(folder)
    seston.load(folder)
    assert ("float one is used" in capsys.readouterr().err) == strays


def test_mixed_precision_learns(labelled, tmp_path, monkeypatch):
    monkeypatch.setattr("seston.training.hardware.half_type", lambda _: torch.bfloat16)
    model = seston.train(labelled, tmp_path / "m", steps=40, settings=TINY | {"int8": False}).path
    losses = pd.read_csv(model / "history.csv")["loss"]
    assert losses.iloc[-1] < 0.9 * losses.iloc[0]


def test_two_processes_train_one_model(labelled, tmp_path):
    settings = [f"--set={key}={value}" for key, value in TINY.items()]
    launch = ["-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes=2"]
    train = ["-m", "seston", "train", labelled, "-o", tmp_path / "m", "--minutes=0.2", *settings]
    ended = subprocess.run(
        [sys.executable, *launch, "--main_process_port=0", *train, "--device=cpu"],
        capture_output=True,
        text=True,
        check=False,
        timeout=200,
    )
    assert ended.returncode == 0, ended.stderr
    assert ended.stderr.count("with 2 processes") == ended.stdout.count("Wrote the model") == 1
    assert seston.load(tmp_path / "m").card.training["steps"] > 0
