"""Recipes: strict TOML, laid over a method's defaults."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError

from seston.common.errors import SestonError, unknown_choice
from seston.common.files import PathLike, read_toml
from seston.inference.preprocess import Fit
from seston.networks import network_class
from seston.networks.base import Network, Options, Task

type Share = Annotated[float, Field(ge=0, le=1)]
type Side = Annotated[int, Field(ge=16, le=8192)]


class Settings(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    """The keys that all methods share. `docs/training.md` describes each."""

    timed: bool = True
    input_size: Side
    input_sizes: list[Side] = []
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

    optimiser: Literal["adamw", "adam", "muon", "sgd"] = "adamw"
    learning_rate: Annotated[float, Field(gt=0)]
    weight_decay: Annotated[float, Field(ge=0)] = 0
    schedule: Literal["linear", "cosine", "constant"] = "linear"
    warmup: Annotated[float, Field(ge=0, lt=1)] = 0.08
    beta2: Annotated[float, Field(ge=0, lt=1)] = 0.999
    clip_gradients: Annotated[float, Field(ge=0)] = 0
    pretrained_rate: Annotated[float, Field(gt=0)] = 1
    layer_decay: Annotated[float, Field(gt=0, le=1)] = 1

    frozen: Share = 0
    frozen_if_short: Share = 0
    cache: bool = False
    bfloat16: bool = False
    keep: Literal["last", "best"] = "last"
    int8: bool = True

    def only_turning(self) -> Self:
        changes = "rotation", "zoom", "shift", "brightness", "contrast", "saturation"
        return self.model_copy(update=dict.fromkeys(changes, 0) | {"smallest_crop": 1})


@dataclass(frozen=True)
class Recipe:
    method: str
    settings: Settings
    options: Options
    cases: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Keys that suit a special case, such as `if_few` labels, where the user has set no others."""

    @property
    def reads_descriptions(self) -> bool:
        return network_class(self.method).reads_descriptions

    def changed(self, **keys: Any) -> Self:
        own = {key: keys.pop(key) for key in keys.keys() & type(self.options).model_fields.keys()}
        return replace(
            self,
            settings=self.settings.model_copy(update=keys),
            options=self.options.model_copy(update=own),
        )

    def for_case(self, case: str) -> Self:
        return self.changed(**self.cases.get(case, {}))

    def build(self, classes: list[str], descriptions: Mapping[str, str]) -> Network:
        described = {label: descriptions[label] for label in classes if label in descriptions}
        task = Task(classes, self.settings.input_size, described)
        network = network_class(self.method)(self.options, task)
        network.freeze_early_layers(self.settings.frozen)
        return network

    def as_dict(self) -> dict[str, Any]:
        return self.settings.model_dump(mode="json") | self.options.model_dump(mode="json")


def load_recipe(
    method: str, recipe: PathLike | None = None, overrides: Mapping[str, Any] | None = None
) -> Recipe:
    """`recipe` is a shipped recipe's name or a TOML file, whose `base` key may name one."""
    options_type = network_class(method).options_type
    family, _, backbone = method.partition(":")
    if bool(backbone) != (family == "timm"):
        raise SestonError(
            f"There is no method '{method}'. A timm network is named as timm:resnet50."
        )
    shipped = _shipped(family)
    cases = {case: shipped.pop(case) for case in list(shipped) if case.startswith("if_")}
    name, own = _choose(recipe, shipped)
    own |= dict(overrides or {}) | ({"backbone": backbone} if backbone else {})
    # What the user has set is no longer for the machine to choose.
    fixed: dict[str, Any] = {"input_sizes": []} if "input_size" in own else {}
    fixed |= {"frozen_if_short": 0} if "frozen" in own else {}
    keys = shipped["default"] | shipped[name] | fixed | own
    if keys.get("orientations", "all") != "all":
        cases = {}  # They were measured on pictures that have no up or down.
    known = [*Settings.model_fields, *options_type.model_fields]
    for key in keys.keys() - set(known):
        raise unknown_choice(f"{method} recipe key", key, known)
    try:
        return Recipe(
            method,
            Settings(**{k: v for k, v in keys.items() if k in Settings.model_fields}),
            options_type(**{k: v for k, v in keys.items() if k in options_type.model_fields}),
            {case: {k: v for k, v in c.items() if k not in own} for case, c in cases.items()},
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
    own = read_toml(path)
    base = str(own.pop("base", "default"))
    if base not in shipped:
        raise unknown_choice("base recipe", base, shipped)
    return base, own
