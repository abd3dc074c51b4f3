import pytest

from seston import SestonError
from seston.training.recipe import load_recipe


def test_a_file_is_laid_over_its_base_and_single_keys_over_that(tmp_path):
    path = tmp_path / "r.toml"
    path.write_text('base = "photo"\nepochs = 3\nzoom = 0.5\n', encoding="utf-16")
    settings = load_recipe("fast", path, {"zoom": 0.25}).settings
    assert (settings.orientations, settings.epochs, settings.zoom) == ("mirror", 3, 0.25)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("epoch = 3", "Did you mean 'epochs'"),
        ("epochs: 3", "not valid TOML"),
        ("base = 'x'", "photo"),
    ],
)
def test_a_wrong_file_is_explained(tmp_path, text, cause):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(SestonError, match=cause):
        load_recipe("fast", tmp_path / "r.toml")
