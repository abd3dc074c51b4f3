import math

import pytest
import torch
from helpers import randomised

from seston.networks.detector.blocks import LargeKernel
from seston.networks.detector.head import BINS, Cells
from seston.networks.detector.loss import head_loss, match
from seston.training.optimiser import make_optimiser
from seston.training.recipe import load_recipe

CENTRES = torch.tensor([[4.0, 4], [12, 4], [20, 4], [28, 4]])


@pytest.mark.parametrize(
    ("size", "millions"),
    [("n", 2.3), ("s", 7.2), ("m", 15.4), ("b", 19.1), ("l", 24.4), ("x", 29.5)],
)
def test_each_size_has_the_papers_parameters_and_takes_a_step(size, millions):
    torch.manual_seed(0)
    recipe = load_recipe("detector", "paper", {"size": size})
    network = recipe.build(list(map(str, range(80))), {}).train()
    counted = sum(p.numel() for p in network.deployed().parameters()) / 1e6
    assert counted == pytest.approx(millions, rel=0.02)
    before = network.body.stem[0].weight.clone()
    truths = [torch.tensor([[3.0, 8, 8, 40, 50]]), torch.empty(0, 5)]
    network(torch.rand(2, 3, 64, 64), truths).backward()
    make_optimiser(network, recipe.settings).step()
    assert all(p.isfinite().all() for p in network.parameters())
    assert not torch.equal(before, network.body.stem[0].weight)


def test_the_small_kernel_folds_into_the_large_one():
    block, maps = randomised(LargeKernel(4)), torch.randn(2, 4, 9, 9)
    assert torch.allclose(block.folded()(maps), block(maps), atol=1e-5)


def test_matching_follows_the_papers_measure():
    truth = torch.tensor([[0.0, 0, 0, 24, 8]])
    boxes = torch.tensor([[0.0, 0, 12, 8], [0, 0, 18, 8], [6, 0, 24, 8], [0, 0, 24, 8]])
    scores = torch.tensor([[0.9], [0.16], [0.64], [1.0]])
    merits = torch.tensor([0.9**0.5 * 0.5**6, 0.4 * 0.75**6, 0.8 * 0.75**6])
    many, one = (match(scores, boxes, CENTRES, truth, most) for most in (10, 1))
    assert many.cells.tolist() == [0, 1, 2]
    assert torch.allclose(many.targets, merits / merits.max() * 0.75)
    assert (one.cells.tolist(), one.targets.tolist()) == ([2], [0.75])


def test_a_contested_cell_goes_to_the_better_overlap_and_a_tiny_box_gets_its_nearest():
    truth = torch.tensor([[0.0, 0, 0, 8, 8], [0, 0, 0, 7, 7], [0, 25, 1, 27, 3]])
    boxes = torch.cat([CENTRES - 4, CENTRES + 4], dim=1)
    found = match(torch.ones(4, 1), boxes, CENTRES, truth, 10)
    assert (found.cells.tolist(), found.owners.tolist()) == ([0, 3], [0, 2])


def test_the_loss_of_one_cell_by_hand():
    """Its edges are spread evenly over bins 1 and 2, so its box is exactly the true one."""
    edges = torch.full((1, 4, BINS, 1), -100.0)
    edges[:, :, 1:3] = 0
    cells = Cells(torch.zeros(1, 1, 2), edges, torch.tensor([[20.0, 20]]), torch.tensor([[8.0]]))
    loss = head_loss(cells, [torch.tensor([[1.0, 8, 8, 32, 32]])], 1)
    assert loss.item() == pytest.approx(0.5 * 2 * math.log(2) + 1.5 * math.log(2), abs=1e-4)
