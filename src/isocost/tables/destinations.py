"""Refusing an output that would destroy an input, or join it."""

import errno
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from isocost.base.atomic import FilePath
from isocost.base.errors import InputError
from isocost.tables.source import would_read


def check_outputs(outputs: Iterable[FilePath | None], inputs: Iterable[FilePath | None]) -> None:
    """Before any long work: each output has a folder to go to, and harms no input or other output."""
    taken = [Path(path) for path in inputs if path is not None]
    for output in (Path(path) for path in outputs if path is not None and str(path) != "-"):
        if output.is_char_device():
            continue
        for path in taken:
            _refuse_clash(output, path)
        if output.is_dir() or not output.resolve().parent.is_dir():
            code = errno.EISDIR if output.is_dir() else errno.ENOENT
            raise OSError(code, os.strerror(code), str(output))
        taken.append(output)


def _refuse_clash(output: Path, path: Path) -> None:
    is_folder = str(path) != "-" and path.is_dir()
    # A folder may hold a link to a file elsewhere.
    if any(_is_same(output, file) for file in (_tables_in(path) if is_folder else [path])):
        raise InputError(f"{output} is also an input, or another output. Give the output another name.")
    if is_folder and would_read(path.resolve(), output.parent.resolve() / output.name):
        raise InputError(
            f"{output} is inside the input folder {path}, so the next run would read it too. "
            "Write it somewhere else."
        )


def _tables_in(folder: Path) -> Iterable[Path]:
    return (file for file in folder.rglob("*") if would_read(folder, file))


def _is_same(output: Path, path: Path) -> bool:
    with suppress(OSError):  # one of them does not exist
        return os.path.samestat(output.stat(), os.fstat(0) if str(path) == "-" else path.stat())
    return output.resolve() == path.resolve()
