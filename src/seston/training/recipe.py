"""Recipes: strict TOML, laid over a method's defaults."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from seston.common.errors import SestonError, unknown_choice
from seston.common.files import PathLike, read_text
from seston.inference.preprocess import Fit
from seston.networks import network_class
from seston.networks.base import Network, Options, Task

Share = Annotated[float, Field(ge=0, le=1)]
Side = Annotated[int, Field(ge=16, le=1024)]


class Settings(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    """The keys that all methods share. `docs/training.md` describes each."""

    input_size: Side
    fit: Fit = "pad"

    orientations: Literal["all", "flips", "mirror", "none"] = "all"
    rotation: Annotated[float, Field(ge=0, le=180)] = 0
    zoom: Annotated[float, Field(ge=0, lt=1)] = 0
    shift: Share = 0
    smallest_crop: Annotated[float, Field(gt=0, le=1)] = 1
    brightness: Share = 0
    contrast: Share = 0
    saturation: Share = 0

    batch_size: Annotated[int, Field(ge=2, le=4096)] = 64
    epochs: Annotated[int, Field(ge=1)]
    balance: Share = 0
    easy_share: Annotated[float, Field(gt=0, le=1)] = 1
    label_smoothing: Share = 0

    optimiser: Literal["adamw", "adam", "sgd"] = "adamw"
    learning_rate: Annotated[float, Field(gt=0)]
    weight_decay: Annotated[float, Field(ge=0)] = 0
    schedule: Literal["linear", "cosine", "constant"] = "linear"
    warmup: Annotated[float, Field(ge=0, lt=1)] = 0.08
    frozen: Share = 0
    int8: bool = True


@dataclass(frozen=True)
class Recipe:
    method: str
    settings: Settings
    options: Options

    def build(self, classes: list[str]) -> Network:
        return network_class(self.method)(self.options, Task(classes, self.settings.input_size))

    def as_dict(self) -> dict[str, Any]:
        return self.settings.model_dump(mode="json") | self.options.model_dump(mode="json")


def load_recipe(
    method: str, recipe: PathLike | None = None, overrides: Mapping[str, Any] | None = None
) -> Recipe:
    """`recipe` is a shipped recipe's name or a TOML file, whose `base` key may name one."""
    options_type = network_class(method).options_type
    shipped = _shipped(method)
    name, own = _choose(recipe, shipped)
    keys = shipped["default"] | shipped[name] | own | dict(overrides or {})
    known = [*Settings.model_fields, *options_type.model_fields]
    for key in keys.keys() - set(known):
        raise unknown_choice(f"{method} recipe key", key, known)
    try:
        return Recipe(
            method,
            Settings(**{k: v for k, v in keys.items() if k in Settings.model_fields}),
            options_type(**{k: v for k, v in keys.items() if k in options_type.model_fields}),
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise SestonError(
            f"The recipe's {first['loc'][0]} cannot be {first['input']!r}: {first['msg']}."
        ) from error


def _shipped(method: str) -> dict[str, dict[str, Any]]:
    return tomllib.loads(files(__package__).joinpath(f"recipes/{method}.toml").read_text("utf-8"))


def _choose(recipe: PathLike | None, shipped: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The shipped recipe to start from, and the user's own keys."""
    if recipe is None or recipe in shipped:
        return str(recipe or "default"), {}
    path = Path(recipe)
    if not path.is_file():
        if path.suffix:
            raise SestonError(f"The recipe {path} does not exist.")
        raise unknown_choice("recipe", str(recipe), shipped)
    try:
        own = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise SestonError(f"{path} is not valid TOML: {error}.") from error
    base = str(own.pop("base", "default"))
    if base not in shipped:
        raise unknown_choice("base recipe", base, shipped)
    return base, own
