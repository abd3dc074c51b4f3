import copy

import pytest
import timm
import torch
from safetensors.torch import save_file

from seston import SestonError
from seston.networks.backbone import Backbone
from seston.networks.small_inputs import adapt_to_small_inputs


@pytest.mark.parametrize("side", [32, 64, 96])
@pytest.mark.parametrize("is_training", [True, False])
def test_the_faster_layers_compute_the_same(side, is_training):
    torch.manual_seed(0)
    plain = timm.create_model("mobilenetv3_small_100").double().train(is_training)
    adapt_to_small_inputs(faster := copy.deepcopy(plain))
    images = torch.randn(4, 3, side, side).double().requires_grad_()
    scores = [network(images) for network in (plain, faster)]
    torch.testing.assert_close(*scores)
    torch.testing.assert_close(*(torch.autograd.grad(s.square().sum(), images) for s in scores))


def test_weights_come_from_a_folder_and_must_fit(tmp_path):
    saved = timm.create_model("test_resnet")
    save_file(saved.state_dict(), tmp_path / "model.safetensors")
    assert torch.equal(
        Backbone("test_resnet", str(tmp_path), 32).body.conv1[0].weight, saved.conv1[0].weight
    )
    with pytest.raises(SestonError, match="does not hold the weights of resnet18"):
        Backbone("resnet18", str(tmp_path), 32)
