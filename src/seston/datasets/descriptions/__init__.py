"""What each class looks like, in words: the user's file, or the descriptions that we ship."""

import tomllib
from collections.abc import Iterable, Mapping
from importlib.resources import files
from pathlib import Path

from seston.common.errors import SestonError
from seston.common.files import PathLike, read_toml
from seston.common.sheets import clean_text, column_key, read_sheet

type Descriptions = PathLike | Mapping[str, str]

_HEADINGS = {
    "label": ["label", "class", "taxon", "name", "category", "species"],
    "description": ["description", "descriptions", "morphology"],
}


def read_descriptions(source: Descriptions) -> dict[str, str]:
    """Each label with its description, which may be empty."""
    if isinstance(source, Mapping):
        return _checked("The descriptions", source.items())
    path = Path(source)
    if not path.is_file():
        raise SestonError(f"The descriptions file {path} does not exist.")
    if path.suffix.lower() == ".toml":
        content = read_toml(path)
        table = content.get("descriptions")
        return _checked(str(path), (table if isinstance(table, dict) else content).items())
    sheet = read_sheet(path, _HEADINGS)
    return _checked(str(path), zip(sheet["label"], sheet["description"], strict=True))


def shipped_descriptions() -> dict[str, str]:
    """Model-written, and not checked by a taxonomist."""
    sets = sorted((f for f in files(__package__).iterdir() if f.name.endswith(".toml")), key=str)
    return {k: v for file in sets for k, v in tomllib.loads(file.read_text("utf-8")).items()}


def describe(classes: Iterable[str], descriptions: Mapping[str, str]) -> dict[str, str]:
    """The classes that have a description. Letter case, spaces and punctuation do not matter."""
    by_key = {column_key(label): text for label, text in descriptions.items()}
    found = {name: descriptions.get(name) or by_key.get(column_key(name)) for name in classes}
    return {name: text for name, text in found.items() if text}


def _checked(name: str, pairs: Iterable[tuple[str, object]]) -> dict[str, str]:
    descriptions: dict[str, str] = {}
    earlier: dict[str, str] = {}
    for label, given in pairs:
        if not isinstance(given, str):
            raise SestonError(f"""{name}: '{label}' is not text. Write "class" = "description".""")
        if not label.strip():
            raise SestonError(f"{name}: the description '{given}' has no label.")
        text = " ".join(given.split()).rstrip(".")
        if label.casefold() not in earlier:
            descriptions[clean_text(label)] = earlier[label.casefold()] = text
        elif earlier[label.casefold()] != text:
            raise SestonError(f"{name} describes '{label}' twice, differently. Keep one.")
    if not descriptions:
        raise SestonError(f"{name} holds no descriptions.")
    return descriptions
