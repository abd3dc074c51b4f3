"""What only the data's owner can say of it."""

from dataclasses import MISSING, dataclass, fields
from pathlib import Path

from seston.common.errors import SestonError, unknown_choice
from seston.common.files import read_toml
from seston.common.sheets import column_key


@dataclass(frozen=True)
class Dataset:
    title: str
    abstract: str
    contact: str
    citation: str
    email: str = ""
    organisation: str = ""
    license: str = ""
    media: str = ""
    """The address of a sample's images, in which `{sample}` stands for its name."""


def read_dataset(path: Path | None) -> tuple[Dataset | None, list[str]]:
    """The description, or else a line on what it lacks."""
    if path and not path.is_file():
        raise SestonError(f"{path} does not exist.")
    known = {field.name: field for field in fields(Dataset)}
    given = {column_key(key): value for key, value in (read_toml(path) if path else {}).items()}
    for key, value in given.items():
        if key not in known:
            raise unknown_choice(f"key in {path} called", key, known)
        if not isinstance(value, str):
            raise SestonError(f'In {path}, {key} must be text: {key} = "…".')
    texts = {key: " ".join(value.split()) for key, value in given.items()}
    lacking = [
        key for key, field in known.items() if field.default is MISSING and not texts.get(key)
    ]
    if lacking:
        return None, [f"{', '.join(lacking)}: give these in a TOML file, with --metadata."]
    return Dataset(**texts), []
