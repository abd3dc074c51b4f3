"""A cue is planted in wide pictures, so a peak lands on it only if the padding is undone."""

import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import TINY_METHODS, skipping_without_weights
from PIL import Image
from safetensors.torch import load_file, save_file

import seston
from seston.evaluation.explainer import attention_distance

HEIGHT, WIDTH, CUE = 80, 160, 26
COARSE = "Grad-CAM finds a small cue only about half the time in MobileNetV3 at 96 px."


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("planted")
    rows = []
    for number in range(200):
        pixels = random.normal(120, 15, (HEIGHT, WIDTH, 3)).astype(np.uint8)
        top, left = random.integers(0, [HEIGHT - CUE, WIDTH - CUE])
        if number % 2:
            pixels[top : top + CUE, left : left + CUE] = (250, 30, 30)
        Image.fromarray(pixels).save(path := folder / f"{number:03d}.png")
        rows.append((path, "cue" if number % 2 else "blank", left + CUE / 2, top + CUE / 2))
    return pd.DataFrame(rows, columns=["path", "label", "x", "y"])


def share_on_the_cue(planted, model, folder):
    cues = planted.query("label == 'cue'").tail(5)
    table = seston.explain(cues["path"], model, folder).table.query(
        "map in ['Grad-CAM', 'Occlusion']"
    )
    peaks = table[["peak_x", "peak_y"]].astype(float).to_numpy()
    is_on = np.abs(peaks - cues[["x", "y"]].to_numpy().repeat(2, axis=0)).max(axis=1) <= CUE * 0.75
    return is_on.reshape(-1, 2).mean(axis=0)


@pytest.mark.download
@pytest.mark.parametrize(
    ("method", "steps"),
    [
        ("mdfa", 25),
        pytest.param("fast", 80, marks=pytest.mark.xfail(reason=COARSE, raises=AssertionError)),
    ],
)
def test_explanations_peak_on_the_cue_unless_the_weights_are_shuffled(
    planted, tmp_path, method, steps
):
    """Pretrained, since a tiny network from scratch smears the cue over all its last map."""
    settings = {"input_size": 96, "batch_size": 16, "int8": False}
    with skipping_without_weights():
        model = seston.train(
            planted[:170], tmp_path / "m", method=method, steps=steps, settings=settings
        ).path
    assert share_on_the_cue(planted, model, tmp_path / "true").min() >= 0.9

    shares = []
    for seed in range(2):
        torch.manual_seed(seed)
        shuffled = shutil.copytree(model, tmp_path / f"shuffled{seed}")
        weights = {
            name: t.flatten()[torch.randperm(t.numel())].reshape(t.shape)
            for name, t in load_file(model / "weights.safetensors").items()
        }
        save_file(weights, shuffled / "weights.safetensors")
        shares.append(share_on_the_cue(planted, shuffled, tmp_path / f"false{seed}"))
    assert np.mean(shares, axis=0).max() <= 0.65


@pytest.mark.usefixtures("tiny_clip")
def test_several_models_are_shown_side_by_side_with_their_own_maps(planted, tmp_path):
    models = [
        seston.train(planted[:30], tmp_path / m, method=m, steps=3, settings=TINY_METHODS[m]).path
        for m in ("mdfa", "fusion", "clip")
    ]
    result = seston.explain(planted["path"][1], models, tmp_path / "why")
    assert result.table.groupby("model", sort=False).size().to_dict() == {
        "mdfa": 4,
        "fusion": 5,
        "clip": 2,
    }
    assert {Image.open(result.path / file).size for file in result.table["overlay"]} == {
        (WIDTH, HEIGHT)
    }
    assert np.allclose(result.table.query("model == 'fusion'").filter(like="gate_").sum(axis=1), 1)
    spread = pd.read_csv(result.path / "attention_spread.csv")
    assert spread.groupby("model").size().to_dict() == {"fusion": 6, "mdfa": 6}


def test_attention_distance():
    assert attention_distance(torch.eye(5)[None, None], prefix_tokens=1) == 0
    everywhere = attention_distance(torch.full((1, 2, 5, 5), 0.2), prefix_tokens=1)
    assert everywhere == pytest.approx((0 + 0.5 + 0.5 + 0.5**0.5) / 4)
