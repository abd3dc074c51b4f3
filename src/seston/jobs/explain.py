"""Show what models looked at."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from seston.common.errors import SestonError, require_extra
from seston.common.files import PathLike
from seston.common.outputs import OutputFolder
from seston.common.progress import progress
from seston.inference.card import ModelCard
from seston.inference.shipped import model_folder
from seston.reports.explanations import FILES, ExplanationReport
from seston.sources import Inputs, as_paths, find_samples
from seston.sources.pictures import UnreadablePicture

MAX_IMAGES = 500


@dataclass(frozen=True)
class Explained:
    path: Path
    table: pd.DataFrame
    """A row per image, model and map, with its peak in the original picture's pixels."""
    unreadable: list[str]


def explain(
    images: Inputs, models: Inputs, output: PathLike, *, overwrite: bool = False
) -> Explained:
    """Write each image's heat maps under one or several models, and a page that shows them all."""
    require_extra("train")
    folder = OutputFolder(Path(output), "explanations", overwrite)
    folder.check(FILES)
    objects = [
        (f"{s.name}/{item.name}", item)
        for s in find_samples(images)
        if not s.failure
        for item in s.objects()
    ]
    if not objects:
        raise SestonError("No image can be read. Run `seston inspect` to see why.")
    if len(objects) > MAX_IMAGES:
        raise SestonError(
            f"That is {len(objects):,} images, and explain takes {MAX_IMAGES}. Pick some."
        )
    cards = {path: ModelCard.read(path) for path in map(model_folder, as_paths(models))}

    from seston.evaluation.explainer import Explainer
    from seston.training.restore import restore_network

    names = [path.resolve().name for path in cards]
    explainers = {
        name if names.count(name) == 1 else path.as_posix(): Explainer(
            restore_network(path, card), card
        )
        for name, (path, card) in zip(names, cards.items(), strict=True)
    }
    unreadable = []
    with folder.staging() as staged, progress("Explaining", len(objects)) as advance:
        report = ExplanationReport(staged)
        for name, item in objects:
            advance(1)
            try:
                pixels = item.read()
            except UnreadablePicture as error:
                unreadable.append(f"{name}: {error}")
                continue
            report.add(
                name, pixels, {model: each.explain(pixels) for model, each in explainers.items()}
            )
        if len(unreadable) == len(objects):
            raise SestonError(f"No image can be read, such as {unreadable[0]}.")
        table = report.finish()
    return Explained(folder.path, table, unreadable)
