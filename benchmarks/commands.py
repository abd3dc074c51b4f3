"""Run a seston command as a user would, and measure it from outside."""

import subprocess
import sys
import time
from contextlib import suppress
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, peak {self.peak_mb:.0f} MB"


def command_line(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "seston", *map(str, arguments)]


def measure(*arguments: object) -> Cost:
    line = command_line(*arguments)
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(line, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"{' '.join(line)} failed.")
    return Cost(time.perf_counter() - started, peak / 1e6)
