"""Files that are written whole or not at all, and that carry a format version."""

import errno
import json
import math
import os
import shutil
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from seston.common.errors import DiskFull, SestonError

type PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once it is safely on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
        _sync_folder(path.parent)
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise DiskFull(
                f"The disk is full, so {path} was not written. Make room, and repeat the command."
            ) from error
        raise
    finally:
        scratch.unlink(missing_ok=True)


def remove_scratch(folder: Path, names: str = "*") -> None:
    """Remove what `replacing` left when it was killed. Nothing else may be writing there."""
    for scratch in folder.glob(f".{names}.partial"):
        shutil.rmtree(scratch) if scratch.is_dir() else scratch.unlink()


def _sync_folder(folder: Path) -> None:
    """So that renamings outlast a power cut in their order. Windows and some shares cannot."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, content: dict[str, Any]) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
        version = int(content["format_version"])
    except (ValueError, KeyError, TypeError) as error:
        raise SestonError(f"{path} is damaged, or was not written by seston.") from error
    check_version(path, version, newest)
    return content


def check_version(path: Path, version: int, newest: int) -> None:
    if version > newest:
        raise SestonError(
            f"{path} has format version {version}, and this seston reads up to {newest}. "
            "Upgrade seston to open it."
        )


def read_text(path: Path) -> str:
    """Read a text file that a user saved."""
    return decode_text(path.read_bytes(), str(path))


def decode_text(content: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    # Left to judge which reading looks best, the library garbles short tables.
    encodings = ["utf_8", "utf_16", "cp1252"]
    if not (readings := from_bytes(content, cp_isolation=encodings, threshold=math.inf)):
        raise SestonError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252.")
    return str(min(readings, key=lambda reading: encodings.index(reading.encoding)))


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise SestonError(f"{path} is not valid TOML: {error}.") from error
