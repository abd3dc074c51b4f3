from pathlib import Path

import pytest
import torch

from seston import SestonError
from seston.evaluation.study import Arguments, Study
from seston.training.recipe import load_recipe

STUDIES = sorted((Path(__file__).parents[2] / "studies").glob("*.toml"))


@pytest.mark.parametrize("path", STUDIES, ids=lambda path: path.stem)
def test_every_variant_of_a_shipped_study_builds_and_differs(path):
    """On the meta device, which checks every shape of the real networks and allocates nothing."""
    study, recipes = Study.read(path), set()
    small = Arguments(settings={"weights": "random", "input_size": 64})
    for variant in study.variant:
        arguments = study.arguments(variant, small)
        recipe = load_recipe(arguments["method"], arguments.get("recipe"), arguments["settings"])
        with torch.device("meta"):
            network = recipe.build(list("abc"), {}).eval()
            if recipe.method == "detector":
                assert network.deployed()(torch.empty(2, 64, 64, 3))[1].shape == (2, 84, 3)
            else:
                assert network(torch.empty(2, 3, 64, 64), torch.empty(2, 2)).scores.shape == (2, 3)
                assert all(network.spatial_stages())
        recipes.add(str([recipe.method, recipe.as_dict()]))
    assert len(recipes) == len(study.variant)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seed = [1]\n[[variant]]\nname = 'a'", "Did you mean 'seeds'"),
        ("[[variant]]\nname = 'a'\nmetod = 'x'", "Did you mean 'method'"),
        ("[[variant]]\nmethod = 'fast'", "variant 1 name"),
        ("[[variant]]\nname = 'a'\n[[variant]]\nname = 'A'", "one name"),
        ("baseline = 'b'\n[[variant]]\nname = 'a'", "baseline 'b'"),
        ("folds = 3\nseeds = [1]\n[[variant]]\nname = 'a'", "both seeds and folds"),
    ],
)
def test_a_wrong_study_is_explained(tmp_path, text, cause):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(SestonError, match=cause):
        Study.read(tmp_path / "s.toml")
