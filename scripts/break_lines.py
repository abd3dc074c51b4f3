"""Break one line at a time, in a copy of the source, and check that a test then fails."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]

# By the tests that should notice: each file, what it says, and what it is made to say.
BREAKS = {
    "counting/test_counts.py runs/test_sheet.py counting/test_audits.py": [
        ("counting/counts.py", "to_numpy() / 1000", "to_numpy() / 100"),
        ("counting/counts.py", "np.where(has_failed[:, None], np.nan,", "np.where(False, np.nan,"),
        ("counting/counts.py", "count) + unread)", "count))"),
        ("counting/tally.py", "amounts[:, is_known] = 0", "pass"),
        ("counting/poisson.py", "weighted + heaviest,", "weighted,"),
        ("counting/pooling.py", '"W-SUN"', '"W-SAT"'),
        ("counting/waters.py", "lost_share <= MAX_LOST_SHARE", "lost_share <= 0.5"),
    ],
    "sources/test_ifcb.py sources/test_ecotaxa.py sources/test_flowcam.py runs/test_sheet.py": [
        ("sources/facts.py", "/ (self.dilution_factor or 1)", "* (self.dilution_factor or 1)"),
        ("sources/ifcb/volume.py", "flow * (run - inhibit)", "flow * run"),
        ("sources/ifcb/volume.py", "flow = factor * _ML", "flow = _ML"),
        ("sources/ecotaxa/metadata.py", "and 1000 * cubic_metres", "and cubic_metres"),
        ("sources/flowcam/side_files.py", '"Fluid Volume Imaged"', '"Sample Volume Processed"'),
    ],
    "datasets": [
        (
            "datasets/splits.py",
            "units = _units(copies, groups)\n        p",
            "units = copies\n        p",
        ),
        ("datasets/splits.py", " | np.isin(units, units[held])", ""),
        ("datasets/splits.py", "np.isin(parts, later)] = COPY", "False] = COPY"),
        ("datasets/splits.py", "if left[labels[unit]].all():", "if True:"),
    ],
    "evaluation/test_boxes.py detection runs jobs/test_import_labels.py": [
        ("evaluation/boxes.py", "claimed[row], fits[:, best] = best, 0", "claimed[row] = best"),
        ("evaluation/boxes.py", "fits *= self.found.classes[:, None] == self.truth[:, 0]", "pass"),
        ("detection/tracker.py", "weights[rows, columns] > 0", "weights[rows, columns] >= 0"),
        ("jobs/import_labels.py", "rows * (len(rows) == 1)", "rows"),
    ],
}


def is_noticed(source: Path, tests: str) -> bool:
    line = [sys.executable, "-m", "pytest", "-xq", *(f"tests/{name}" for name in tests.split())]
    environment = os.environ | {"PYTHONPATH": str(source), "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run(line, cwd=ROOT, env=environment, capture_output=True).returncode == 1


missed = 0
with tempfile.TemporaryDirectory() as scratch:
    source = shutil.copytree(ROOT / "src", Path(scratch, "src"))
    for tests, breaks in BREAKS.items():
        assert not is_noticed(source, tests), f"{tests} fail with nothing broken"
        for name, sound, broken in breaks:
            text = (file := source / "seston" / name).read_text("utf-8")
            assert text.count(sound) == 1, f"{name} no longer says {sound!r} once"
            file.write_text(text.replace(sound, broken), "utf-8")
            caught = is_noticed(source, tests)
            print(f"{'caught' if caught else 'MISSED'}: {name}: {broken!r}", flush=True)
            file.write_text(text, "utf-8")
            missed += not caught
sys.exit(missed)
