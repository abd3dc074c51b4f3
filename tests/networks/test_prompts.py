"""The prompt methods against open_clip's own encoders, which read all 77 tokens."""

import open_clip
import pytest
import torch
from helpers import TINY_METHODS, randomised
from safetensors.torch import save_file

from seston import SestonError
from seston.networks import coop
from seston.training.recipe import load_recipe

CLASSES = ["egg_sac", "copepod", "dirt"]
WORDS = {"egg_sac": "round", "copepod": "long, with two antennae"}

pytestmark = pytest.mark.usefixtures("tiny_clip")


def build(method, descriptions=WORDS, **options):
    return load_recipe(method, overrides=TINY_METHODS[method] | options).build(
        CLASSES, descriptions
    )


@pytest.fixture
def reference(tmp_path):
    """Scores by the paper's equation, from a checkpoint that is saved in `tmp_path`."""
    torch.manual_seed(0)
    clip = open_clip.create_model("tiny-clip", init_logit_scale=3.0).eval()
    save_file(clip.state_dict(), tmp_path / "open_clip_model.safetensors")
    mean, std = (
        torch.tensor(values)[:, None, None]
        for values in (open_clip.OPENAI_DATASET_MEAN, open_clip.OPENAI_DATASET_STD)
    )

    def scores(images, prompts):
        z, v = (
            clip.encode_image((images - mean) / std),
            clip.encode_text(open_clip.tokenize(prompts)),
        )
        return torch.cosine_similarity(z[:, None], v[None], dim=2) * torch.e**3

    return scores


def test_described_clip_is_cosine_over_the_checkpoints_temperature(reference, tmp_path):
    network, images = build("clip", weights=str(tmp_path)).eval(), torch.rand(4, 3, 32, 32)
    prompts = [
        "A microscopic image of a egg sac, which is round.",
        "A microscopic image of a copepod, which is long, with two antennae.",
        "A microscopic image of a dirt.",
    ]
    assert torch.allclose(network(images, None).scores, reference(images, prompts), atol=1e-4)
    assert network.notes == ["With no description, these use their name: dirt."]


@pytest.mark.parametrize("method", ["coop", "cocoop"])
def test_a_context_of_words_equals_the_written_prompt(reference, tmp_path, method):
    network, images = (
        build(method, weights=str(tmp_path), context_length=4),
        torch.rand(4, 3, 32, 32),
    )
    prompts = ["a photo of a egg sac.", "a photo of a copepod.", "a photo of a dirt."]
    assert torch.allclose(
        network.train()(images, None).scores, reference(images, prompts), atol=1e-4
    )
    learning = {name.split(".")[0] for name, p in network.named_parameters() if p.requires_grad}
    assert learning == ({"context"} if method == "coop" else {"context", "shift"})


@pytest.mark.parametrize("tokens_at_once", [4096, 1])
def test_cocoop_is_coop_with_each_images_shift_added(monkeypatch, tokens_at_once):
    monkeypatch.setattr(coop, "_TOKENS_AT_ONCE", tokens_at_once)
    conditional, plain = build("cocoop").train(), build("coop", context_length=4).train()
    first, _, second = randomised(conditional.shift)
    plain.load_state_dict(conditional.state_dict(), strict=False)
    features = torch.nn.functional.normalize(torch.randn(3, 32))
    scores = conditional.decide(features, None).scores
    for z, row in zip(features, scores, strict=True):
        shift = second.weight @ (first.weight @ z + first.bias).relu() + second.bias
        plain.context.data = conditional.context.data + shift
        assert torch.allclose(plain.decide(z[None], None).scores[0], row, atol=1e-4)


def test_the_controls():
    assert build("clip", prompts="base").prompts[1] == "A photo of a copepod"
    assert build("clip", prompts="same-template").prompts[1] == "A microscopic image of a copepod."
    words = {name: f"like {name}" for name in CLASSES}
    endings = [
        prompt.split("like ")[1][:-1] for prompt in build("clip", words, prompts="shuffled").prompts
    ]
    assert sorted(endings) == sorted(CLASSES) and all(
        map(str.__ne__, endings, CLASSES, strict=True)
    )


def test_a_prompt_is_refused_past_77_tokens():
    around = len(open_clip.SimpleTokenizer().encode("A microscopic image of a dirt, which is.")) + 2
    assert build("clip", {"dirt": "big " * (77 - around)}).tokens.shape[1] == 77
    with pytest.raises(SestonError, match="'dirt' has 78 tokens"):
        build("clip", {"dirt": "big " * (78 - around)})
    with pytest.raises(SestonError, match="tokens, and CLIP reads 77"):
        build("coop", context_length=74)
