"""A zip that is written whole, and replaces only one of its own kind."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from seston.common.errors import SestonError
from seston.common.files import replacing
from seston.common.outputs import already_exists, not_ours
from seston.exports.request import Request


@contextmanager
def writing_zip(request: Request, kind: str) -> Iterator[ZipFile]:
    target, mark = request.target, f"seston {kind}".encode()
    if target.suffix.lower() != ".zip" or target.is_dir():
        raise SestonError(f"The {kind} is a zip. Give a file name that ends in .zip, not {target}.")
    if target.exists():
        if not request.overwrite:
            raise already_exists(target)
        is_ours = False
        with suppress(BadZipFile), ZipFile(target) as earlier:
            is_ours = earlier.comment == mark
        is_input = any(
            target.resolve() == p for s in request.run.samples.values() for p, _ in s.places
        )
        if is_input or not is_ours:
            raise not_ours([target])
    with replacing(target) as scratch, ZipFile(scratch, "w", ZIP_DEFLATED) as archive:
        archive.comment = mark
        yield archive
