"""Check that the base install needs no compiler on Windows, macOS or 64-bit ARM Linux."""

import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

PLATFORMS = {
    "Windows": ["win_amd64"],
    "macOS, Apple silicon": ["macosx_14_0_arm64"],
    "macOS, Intel": ["macosx_14_0_x86_64"],
    "ARM Linux": [f"manylinux_2_{minor}_aarch64" for minor in range(17, 32)],
}

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
failures = 0
for name, tags in PLATFORMS.items():
    with tempfile.TemporaryDirectory() as scratch:
        pip = [sys.executable, "-m", "pip", "install", "--dry-run", "--quiet", "--target", scratch]
        wheels = ["--only-binary=:all:", *(f"--platform={tag}" for tag in tags)]
        status = subprocess.run([*pip, *wheels, *project["dependencies"]], check=False).returncode
    print(f"{name}: {'lacks a wheel' if status else 'has every wheel'}", flush=True)
    failures += bool(status)
sys.exit(failures)
