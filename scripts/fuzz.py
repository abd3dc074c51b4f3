"""Feed each parser damaged files, under a cap on memory: fuzz.py [--minutes N] [PARSER...]

Anything but a result or a clear error is printed once, and its files are kept in `--keep`.
It needs a system with `setrlimit` and `alarm`, such as Linux.
"""

import argparse
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from fuzzing import PARSERS

from seston.common.progress import quietly, silenced

SPARE_BYTES = 2**31
MOST_SECONDS = 20


class TooSlow(BaseException):
    """No parser catches it."""


def give_up(*_):
    raise TooSlow


def fuzz(name: str, minutes: float, seed: int, keep: Path) -> int:
    parser, outcomes, faults = PARSERS[name], Counter(), set()
    deadline = time.process_time() + 60 * minutes
    with tempfile.TemporaryDirectory() as scratch, silenced(), quietly():
        for file in parser.trials(folder := Path(scratch, "input"), seed):
            signal.alarm(MOST_SECONDS)
            try:
                outcomes["read" if parser.attempt(folder) else "refused"] += 1
            except (Exception, TooSlow) as error:
                frames = traceback.extract_tb(error.__traceback__)
                ours = [f for f in frames if "seston" in Path(f.filename).parts] or frames
                if (fault := (type(error), ours[-1].filename, ours[-1].lineno)) not in faults:
                    faults.add(fault)
                    kept = keep / f"{name} {len(faults)}"
                    shutil.copytree(folder, kept, dirs_exist_ok=True)
                    print(f"{kept}, {file.name}: {error!r:.150} at {fault[1]}:{fault[2]}")
            signal.alarm(0)
            if time.process_time() > deadline:
                break
    print(f"{name}: {dict(outcomes)}, {len(faults)} faults", flush=True)
    return len(faults)


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("parsers", nargs="*", default=list(PARSERS), help=", ".join(PARSERS))
    options.add_argument("--minutes", type=float, default=3, help="for each parser")
    options.add_argument("--seed", type=int, default=1)
    options.add_argument("--keep", type=Path, default=Path("build/fuzz"))
    given = options.parse_args()
    loaded = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (loaded + SPARE_BYTES,) * 2)
    signal.signal(signal.SIGALRM, give_up)
    sys.exit(sum(fuzz(name, given.minutes, given.seed, given.keep) for name in given.parsers))
