"""Every frame and box as one COCO file."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from seston.common.errors import SestonError
from seston.common.files import write_text
from seston.common.outputs import check_file
from seston.exports.boxes import labelled_films
from seston.exports.request import Exported, Request

_INFO = {"description": "Boxes from seston. They are a model's, unless marked as validated."}


def write_coco(request: Request) -> Exported:
    target = request.target
    if target.suffix.lower() != ".json":
        raise SestonError(f"COCO is one file. Give a name that ends in .json, not {target}.")
    check_file(target, request.overwrite, lambda: _is_ours(target))
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    categories: dict[str, int] = {}
    tracks = 0
    for sample, film, boxes in labelled_films(request.run):
        ids = {}
        for frame in film.table("frames").to_pylist():
            ids[frame["frame"]] = len(images) + 1
            name = frame["file"] or f"{frame['frame'] + 1:06d}.jpg"
            size = {side: frame[side] for side in ("width", "height")}
            images.append({"id": len(images) + 1, "file_name": f"{sample}/{name}", **size})
        for box in boxes.dropna(subset="score").itertuples():
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": ids[box.frame],
                    "category_id": categories.setdefault(box.label, len(categories) + 1),
                    "bbox": [round(v, 2) for v in (box.left, box.top, box.width, box.height)],
                    "area": round(box.width * box.height, 2),
                    "iscrowd": 0,
                    "score": round(box.score, 4),
                    "track_id": tracks + box.object,
                    "validated": box.validated,
                }
            )
        tracks += film.about["objects"]
    listed = [{"id": number, "name": name} for name, number in categories.items()]
    content = {"info": _INFO, "images": images, "categories": listed, "annotations": annotations}
    write_text(target, json.dumps(content))
    return Exported(target, tracks)


def _is_ours(file: Path) -> bool:
    with suppress(ValueError, LookupError, TypeError):
        return json.loads(file.read_bytes())["info"] == _INFO
    return False
