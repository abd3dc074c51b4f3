"""Each module against its paper's equation, worked in NumPy."""

import numpy as np
import pytest
import torch
from helpers import TINY_METHODS, randomised
from scipy.special import erf, expit, softmax

from seston.networks.mdfa import DualAttention, MultiScale
from seston.training.recipe import load_recipe


@pytest.fixture(autouse=True)
def _seeded_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def build(method, **options):
    return load_recipe(method, overrides=TINY_METHODS[method] | options).build(list("abc"), {})


def convolve(maps, layer, rate=1):
    weights, side = layer.weight.numpy(), maps.shape[-1]
    reach = weights.shape[-1] // 2 * rate
    padded = np.pad(maps, [(0, 0), (0, 0), (reach, reach), (reach, reach)])
    return layer.bias.numpy()[:, None, None] + sum(
        np.einsum(
            "bchw,oc->bohw",
            padded[..., y * rate :, x * rate :][..., :side, :side],
            weights[..., y, x],
        )
        for y, x in np.ndindex(weights.shape[2:])
    )


def affine(values, layer):
    return values @ layer.weight.numpy().T + layer.bias.numpy()


def standardise(values, layer):
    centred = values - values.mean(axis=1, keepdims=True)
    scaled = centred / np.sqrt(centred.var(axis=1, keepdims=True) + layer.eps)
    return scaled * layer.weight.numpy() + layer.bias.numpy()


def spatial_gate(maps, attention):
    return expit(
        convolve(np.stack([maps.mean(axis=1), maps.max(axis=1)], 1), attention.convolution)
    )


def test_multi_scale_convolution():
    module, maps = randomised(MultiScale(4, [1, 2, 5])), torch.randn(2, 4, 9, 9)
    x = maps.numpy()
    branches = [
        convolve(x, b, rate) + x for b, rate in zip(module.branches, [1, 2, 5], strict=True)
    ]
    assert np.allclose(module(maps), convolve(np.concatenate(branches, 1), module.mix), atol=1e-4)


def test_dual_attention():
    module, maps = randomised(DualAttention(32, block=3)), torch.randn(2, 32, 5, 5)
    x, (first, _, second) = maps.numpy(), module.channel
    assert first.out_features == 32 // 16

    def mlp(values):
        return affine(affine(values, first).clip(0), second)

    gated = x * 2 * expit(mlp(x.mean(axis=(2, 3))) + mlp(x.max(axis=(2, 3))))[..., None, None]
    assert np.allclose(module(maps), gated * 2 * spatial_gate(gated, module.spatial), atol=1e-4)


@pytest.mark.parametrize("level", ["pixel", "token"])
def test_a_fresh_mdfa_computes_its_vits_tokens(level):
    network, images = build("mdfa", level=level).eval(), torch.rand(2, 3, 48, 48)
    vit = randomised(network.backbone.body)
    expected = vit.forward_features(network.backbone.normalise(images))
    torch.testing.assert_close(vit.norm(network.tokens(images)), expected, atol=1e-3, rtol=1e-3)
    assert list(network.attention) == ["3", "6"]


def test_mdfas_switches_remove_its_modules():
    network = build("mdfa", multi_scale=False, dual_attention=False)
    assert not any(isinstance(m, MultiScale | DualAttention) for m in network.modules())
    assert list(build("mdfa", attention_after=[5, 6]).attention) == ["5", "6"]


def test_rates_that_reach_only_padding_get_a_warning():
    assert "rates [6, 12, 18]" in build("mdfa", level="token", rates=[6, 12, 18]).notes[0]
    assert build("mdfa").notes == []


def test_fusions_input_attention_starts_at_one_and_follows_its_equation():
    branch, images = build("fusion").eval().branches[1], torch.rand(2, 3, 32, 32)
    assert torch.equal(branch(images), branch.backbone(images))
    weights = 0.5 + spatial_gate(images.numpy(), randomised(branch.attention))
    torch.testing.assert_close(branch(images), branch.backbone(images * torch.tensor(weights)))


def test_fusions_gate_and_head():
    network, images = build("fusion").eval(), torch.rand(4, 3, 32, 32)
    randomised(network.gate).weight.mul_(0.1)
    z = [
        affine(standardise(b(images).numpy(), b.project[0]), b.project[1]) for b in network.branches
    ]
    gates = softmax(affine(np.hstack(z), network.gate), axis=1)
    fused = sum(gates[:, [i]] * z[i] for i in range(3))
    norm, first, _, dropout, last = network.head
    hidden = affine(standardise(fused, norm), first)
    output = network(images, torch.ones(4, 2))
    assert (fused.shape[1], hidden.shape[1], dropout.p) == (256, 128, 0.3)
    assert np.allclose(output.extras, gates, atol=1e-5)
    assert np.allclose(
        output.scores, affine(hidden * (1 + erf(hidden / 2**0.5)) / 2, last), atol=1e-4
    )
