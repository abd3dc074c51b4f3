"""A zip that is written whole, and replaces only one of its own kind."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from seston.common.errors import SestonError
from seston.common.files import replacing
from seston.common.outputs import check_file
from seston.exports.request import Request


@contextmanager
def writing_zip(request: Request, kind: str) -> Iterator[ZipFile]:
    target, mark = request.target, f"seston {kind}".encode()
    if target.suffix.lower() != ".zip" or target.is_dir():
        raise SestonError(f"The {kind} is a zip. Give a file name that ends in .zip, not {target}.")

    def is_ours() -> bool:
        inputs = (path for sample in request.run.samples.values() for path, _ in sample.places)
        with suppress(BadZipFile), ZipFile(target) as earlier:
            return earlier.comment == mark and target.resolve() not in inputs
        return False

    check_file(target, request.overwrite, is_ours)
    with replacing(target) as scratch, ZipFile(scratch, "w", ZIP_DEFLATED) as archive:
        archive.comment = mark
        yield archive
