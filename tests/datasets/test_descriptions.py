import open_clip
import pytest

from seston import SestonError
from seston.datasets.descriptions import describe, read_descriptions, shipped_descriptions


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("d.csv", 'Taxon;Description\nEgg sac;"round; dark."\ndirt;\n'),
        ("d.toml", '"Egg sac" = """round;\n dark"""\ndirt = ""'),
        ("d.TOML", '[descriptions]\n"Egg sac" = "round; dark"\ndirt = ""'),
    ],
)
def test_both_formats_read_alike_and_match_loosely(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    descriptions = read_descriptions(tmp_path / name)
    assert descriptions == {"Egg sac": "round; dark", "dirt": ""}
    assert describe(["egg_sac", "dirt", "krill"], descriptions) == {"egg_sac": "round; dark"}


def test_two_descriptions_of_one_class_are_refused(tmp_path):
    (tmp_path / "d.csv").write_text("label,description\negg,round\nEgg,square\n")
    with pytest.raises(SestonError, match="'Egg' twice"):
        read_descriptions(tmp_path / "d.csv")


def test_shipped_descriptions_fit_in_a_prompt():
    shipped, tokeniser = shipped_descriptions(), open_clip.SimpleTokenizer()
    prompts = [
        f"A microscopic image of a {label}, which is {text}." for label, text in shipped.items()
    ]
    assert len(shipped) >= 35 + 95 + 5 and max(len(tokeniser.encode(p)) for p in prompts) <= 75
