"""What every method must do, checked on tiny networks."""

import numpy as np
import pytest
import torch
from helpers import TINY_METHODS

import seston
from seston.datasets.specimens import KINDS
from seston.networks import METHODS
from seston.networks.base import as_images
from seston.sources.pictures import read_picture
from seston.training.recipe import load_recipe
from seston.training.restore import restore_network

VARIANTS = [
    *((method, {}) for method in TINY_METHODS),
    ("mdfa", {"level": "token"}),
    ("clip", {"encoders": "both", "frozen": 0}),
    ("clip", {"encoders": "text", "cache": True}),
    ("fusion", {"combine": "concatenate", "frozen_branches": [1, 2, 3]}),
    ("fusion", {"attention": False, "frozen": 1, "cache": True}),
]

pytestmark = [
    pytest.mark.usefixtures("tiny_clip"),
    pytest.mark.parametrize(("method", "options"), VARIANTS, ids=str),
]


def test_every_trainable_parameter_gets_a_gradient(method, options):
    assert {name.partition(":")[0] for name in TINY_METHODS} == set(METHODS)
    torch.manual_seed(0)
    recipe = load_recipe(method, overrides=TINY_METHODS[method] | options)
    network, side = recipe.build(KINDS, {}).train(), recipe.settings.input_size
    trainable = {name: p for name, p in network.named_parameters() if p.requires_grad}
    optimiser = torch.optim.Adam(trainable.values(), 0.003)
    for _ in range(4):
        output = network(torch.rand(12, 3, side, side), 3 + torch.rand(12, 2))
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(output.scores, torch.arange(12) % 6).backward()
        optimiser.step()
    assert output.scores.shape == (12, 6) and output.features.shape[0] == 12
    assert output.scores.isfinite().all() and output.features.isfinite().all()
    assert [name for name, p in trainable.items() if p.grad is None or not p.grad.any()] == []


def test_reloaded_weights_and_the_onnx_graph_agree(method, options, labelled, tmp_path):
    settings = TINY_METHODS[method] | options | {"learning_rate": 0.003}
    trained = seston.train(labelled, tmp_path / "m", method=method, steps=6, settings=settings)
    model = seston.load(trained.path)
    card = model.card
    network = restore_network(trained.path, card)
    pictures = [read_picture(path) for path in sorted(labelled.glob("*/000[123].jpg"))]
    squares = np.stack([card.preprocessing.square(picture) for picture in pictures])
    sizes = card.preprocessing.sizes([picture.shape[:2] for picture in pictures], np.nan)
    with torch.no_grad():
        output = network.eval()(as_images(torch.tensor(squares)), torch.tensor(sizes))
    expected = card.calibration.probabilities(output.scores.numpy())
    assert np.ptp(expected, axis=0).max() > 0
    assert np.allclose(model.probabilities(pictures), expected, atol=1e-4)
    assert np.allclose(model.features(pictures), output.features, atol=1e-3)
