import copy

import pytest
import timm
import torch
from safetensors.torch import save_file

from seston import SestonError
from seston.networks.backbone import Backbone, SmallMapConv


@pytest.mark.parametrize("side", [1, 2, 3, 4, 7])
@pytest.mark.parametrize("stride", [1, 2])
def test_the_faster_convolution_computes_the_same(side, stride):
    plain = torch.nn.Conv2d(8, 8, 5, stride, padding=2, groups=8)
    faster = copy.deepcopy(plain)
    faster.__class__ = SmallMapConv
    maps = torch.randn(2, 8, side, side)
    torch.testing.assert_close(faster(maps), plain(maps))


def test_weights_come_from_a_folder_and_must_fit(tmp_path):
    saved = timm.create_model("test_resnet")
    save_file(saved.state_dict(), tmp_path / "model.safetensors")
    assert torch.equal(
        Backbone("test_resnet", str(tmp_path), 32).body.conv1[0].weight, saved.conv1[0].weight
    )
    with pytest.raises(SestonError, match="does not hold the weights of resnet18"):
        Backbone("resnet18", str(tmp_path), 32)
