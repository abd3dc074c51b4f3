"""A study file: which variants to compare, and over what."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, ValidationError

from seston.common.errors import SestonError, unknown_choice
from seston.common.files import read_toml
from seston.inference.shipped import NAMED_MODELS

_PATH_KEYS = (
    "data",
    "descriptions",
    "predictions",
    "teacher",
    "start",
    "unlabelled",
    "recipe",
    "weights",
)


class Arguments(BaseModel, extra="forbid", frozen=True):
    """Those of `seston.train`."""

    method: str | None = None
    recipe: str | None = None
    minutes: float | None = None
    steps: int | None = None
    weights: str | None = None
    descriptions: str | None = None
    teacher: str | None = None
    start: str | None = None
    unlabelled: str | None = None
    settings: dict[str, Any] = Field(default={})

    def over(self, base: dict[str, Any]) -> dict[str, Any]:
        """These arguments, and those of `base` that they leave open."""
        own = self.model_dump(include=set(Arguments.model_fields), exclude_none=True)
        if own.keys() & {"minutes", "steps"}:
            base = {key: value for key, value in base.items() if key not in ("minutes", "steps")}
        return base | own | {"settings": base.get("settings", {}) | self.settings}


class Variant(Arguments, frozen=True):
    name: Annotated[str, Field(min_length=1)]
    predictions: str | None = None
    """A table of predictions that were made elsewhere, in place of training."""


class Study(Arguments, frozen=True):
    title: str = "Comparison"
    data: str | None = None
    seeds: Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1)] = Field(
        default=[0, 1, 2]
    )
    folds: Annotated[int, Field(ge=2)] | None = None
    group_by: str | None = None
    split: str = "grouped"
    baseline: str | None = None
    variant: Annotated[list[Variant], Field(min_length=1)]

    @classmethod
    def read(cls, path: Path) -> Self:
        if not path.is_file():
            raise SestonError(f"The study {path} does not exist.")
        content = read_toml(path)
        try:
            study = cls.model_validate(content)
        except ValidationError as error:
            raise _explained(path, error) from error
        study._check(path)
        variants = [_with_paths_from(path.parent, variant) for variant in study.variant]
        return _with_paths_from(path.parent, study).model_copy(update={"variant": variants})

    @property
    def repeats(self) -> dict[str, dict[str, Any]]:
        """Each run's name, and the arguments that set it apart."""
        if self.folds:
            return {f"fold{n}": {"fold": (n, self.folds)} for n in range(1, self.folds + 1)}
        return {f"seed{seed}": {"seed": seed} for seed in self.seeds}

    def arguments(self, variant: Variant, overrides: Arguments) -> dict[str, Any]:
        shared = self.over({"group_by": self.group_by, "split": self.split})
        return overrides.over(variant.over(shared))

    def _check(self, path: Path) -> None:
        names = [variant.name for variant in self.variant]
        if len({name.casefold() for name in names}) < len(names):
            raise SestonError(f"Two variants in {path} have one name. Rename one.")
        if self.baseline is not None and self.baseline not in names:
            raise unknown_choice("variant to be the baseline", self.baseline, names)
        if self.folds and "seeds" in self.model_fields_set:
            raise SestonError(f"{path} has both seeds and folds. Keep one.")


def _with_paths_from(folder: Path, part: Any) -> Any:
    """Names such as `paper` and `random` are not paths, and stay as they are."""
    given = {key: value for key in _PATH_KEYS if (value := getattr(part, key, None))}
    is_name = {
        "recipe": lambda v: not Path(v).suffix,
        "weights": lambda v: v in ("random", "pretrained"),
        **dict.fromkeys(["teacher", "start"], lambda v: v in NAMED_MODELS),
    }
    paths = {
        key: str((folder / value).resolve())
        for key, value in given.items()
        if not (key in is_name and is_name[key](value))
    }
    return part.model_copy(update=paths)


def _explained(path: Path, error: ValidationError) -> SestonError:
    problems = error.errors()
    for problem in problems:
        if problem["type"] == "extra_forbidden":
            known = (Study if len(problem["loc"]) == 1 else Variant).model_fields
            return unknown_choice(f"key in {path} called", str(problem["loc"][-1]), known)
    place = " ".join(str(p + 1 if isinstance(p, int) else p) for p in problems[0]["loc"])
    return SestonError(f"{path}, at {place}: {problems[0]['msg']}.")
