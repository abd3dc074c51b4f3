"""Each paper recipe builds at full size and takes a step, here on two images."""

import pytest
import torch

from seston.training.optimiser import make_optimiser
from seston.training.recipe import load_recipe


@pytest.mark.parametrize(
    ("method", "millions"),
    [
        ("mdfa", 86),
        ("clip", 102),
        ("coop", 102),
        ("cocoop", 102),
        ("fusion", 38),
        ("timm:resnet50", 24),
    ],
)
def test_a_step_at_full_size_changes_the_weights(method, millions):
    torch.manual_seed(0)
    recipe = load_recipe(method, "paper", {"weights": "random"})
    network, side = recipe.build(["a", "b"], {}).train(), recipe.settings.input_size
    assert sum(p.numel() for p in network.parameters()) / 1e6 == pytest.approx(millions, abs=1)
    assert side >= 224 and not recipe.settings.timed and not recipe.settings.input_sizes
    before = [p.clone() for p in network.parameters() if p.requires_grad]
    scores = network(torch.rand(2, 3, side, side), torch.ones(2, 2)).scores
    torch.nn.functional.cross_entropy(scores, torch.arange(2)).backward()
    make_optimiser(network, recipe.settings).step()
    after = [p for p in network.parameters() if p.requires_grad]
    assert all(p.isfinite().all() for p in after) and not all(
        map(torch.equal, before, after, strict=True)
    )


def test_the_papers_trio_keeps_its_own_sizes():
    network = load_recipe("fusion", "paper", {"weights": "random"}).build(["a", "b"], {})
    assert [(b.side, b.backbone.width) for b in network.branches] == [
        (224, 768),
        (256, 768),
        (240, 288),
    ]
