import pytest
import timm
import torch

from seston.training.muon import Muon, mixing_weights, orthogonalised


@pytest.mark.parametrize("shape", [(24, 96), (96, 24)])
def test_a_step_agrees_with_pytorchs_own_muon(shape):
    torch.manual_seed(0)
    ours, theirs = (torch.nn.Parameter(torch.full(shape, 0.1)) for _ in range(2))
    optimisers = (
        Muon([{"params": [ours], "orthogonal": True, "weight_decay": 0.5}], 0.01, (0.9, 0.99)),
        torch.optim.Muon([theirs], 0.01, weight_decay=0.5, adjust_lr_fn="match_rms_adamw"),
    )
    for gradient in torch.randn(3, *shape):
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        for optimiser in optimisers:
            optimiser.step()
    assert (ours - theirs).norm() < 0.03 * (theirs - 0.1).norm()


def test_a_dead_layer_stays_finite():
    assert not orthogonalised(torch.zeros(16, 32)).any()


def test_only_the_convolutions_that_mix_channels_are_orthogonalised():
    network = timm.create_model("mobilenetv3_large_100")
    mixing = mixing_weights(network)
    names = {name.split(".")[-2] for name, p in network.named_parameters() if p in mixing}
    assert names == {"conv_stem", "conv_pw", "conv_pwl", "conv"}
