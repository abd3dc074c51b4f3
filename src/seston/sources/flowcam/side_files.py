"""The volume, settings and labels that lie beside a run's list."""

import re
from itertools import islice
from pathlib import Path

from seston.common.errors import SestonError
from seston.common.files import read_text
from seston.common.numbers import as_float, known
from seston.sources.facts import SampleFacts
from seston.sources.flowcam.particles import Particles

SIDE_FILES = ("_summary.csv", "_run_summary.txt", ".ctx", ".cla")


def read_facts(stem: Path, particles: Particles) -> tuple[SampleFacts, tuple[str, ...]]:
    """A run's times are those of the analysis, so it never says when its water was collected."""
    table, summary, context = (_text(stem, ending) for ending in SIDE_FILES[:3])
    # The table has one more digit. The volumes aspirated and processed are not what was imaged.
    volumes = {
        "summary table": _number("Sample Volume Imaged ml", table),
        "run summary": _number("Fluid Volume Imaged", summary),
    }
    source = next((name for name, ml in volumes.items() if ml > 0), None)
    captured = known(_number("Particle Count", summary)) or known(_number("Count", table))
    is_whole = captured in (None, len(particles.rows))
    dilution = known(_number("SampleDilution", context)) or 1
    objective = re.search(r"Magnification:\s*(\w+)", summary)
    notes = []
    if dilution != 1:
        notes.append(f"Its SampleDilution of {dilution:g} could mean either direction.")
    if not is_whole:
        notes.append(f"It lists {len(particles.rows):,} of {captured:,.0f} particles captured.")
    facts = SampleFacts(
        instrument=f"FlowCam {objective[1]}" if objective else "FlowCam",
        microns_per_pixel=known(particles.microns_per_pixel)
        or known(_number("Calibration Factor", summary))
        or None,
        imaged_ml=volumes[source] if source else None,
        whole=is_whole,
        needs=("dilution_factor",) * (dilution != 1),
        volume_source=source,
    )
    return facts, tuple(notes)


def read_labels(stem: Path) -> dict[str, str]:
    """Each particle's class. One that two classes' filters both caught has none."""
    lines = iter([line.strip() for line in _text(stem, ".cla").splitlines()])
    classes: dict[str, set[str]] = {}
    try:
        for _ in range(int(next(islice(lines, 3, None), 0))):
            name, _operator = next(lines), next(lines)
            for _filter in range(int(next(lines))):
                next(lines)
            for _member in range(int(next(lines))):
                classes.setdefault(next(lines), set()).add(name)
    except (StopIteration, ValueError) as error:
        raise SestonError(f"{stem.name}.cla is cut off or damaged.") from error
    return {particle: names.pop() for particle, names in classes.items() if len(names) == 1}


def _text(stem: Path, ending: str) -> str:
    path = Path(f"{stem}{ending}")
    return read_text(path) if path.is_file() else ""


def _number(key: str, text: str) -> float:
    found = re.search(rf"^\s*\"?{key}\"?\s*[:=,;]\s*\"?(\d[\d.,eE+-]*)", text, re.MULTILINE)
    return as_float(found[1].rstrip(",") if found else "")
