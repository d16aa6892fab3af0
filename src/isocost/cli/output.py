"""What commands print: results to standard output, notes to standard error."""

import errno
import json
import logging
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from isocost.base.errors import InputError, Option
from isocost.base.text import number, printable, table

_FLAGS = {"sample_weight": "weight", "random_state": "seed"}


def flag(option: Option) -> str:
    """How the command spells an option of the library."""
    name = "--" + _FLAGS.get(option.name, option.name).replace("_", "-")
    if option.value is None or option.value is ... or option.value is True:
        return name
    return f'{name} "{option.value}"' if " " in str(option.value) else f"{name} {option.value}"


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        logging.getLogger("isocost").warning("%s", note)


def print_text(*paragraphs: object) -> None:
    """Print paragraphs, with any control characters spelled out."""
    text = "\n\n".join(str(paragraph) for paragraph in paragraphs if paragraph)
    print("\n".join(map(printable, text.split("\n"))))


def frame_text(frame: Any) -> str:
    """A small polars frame as aligned columns."""
    rows = [[number(cell) if isinstance(cell, float) else cell for cell in row] for row in frame.rows()]
    return table([frame.columns, *rows], text_columns=0)


def print_json(content: Mapping[str, Any]) -> None:
    print(json.dumps(content, indent=2, allow_nan=False))


def refuse_standard_output(option: str, path: Path | None, advice: str = "") -> None:
    """For an option whose output cannot be printed, where "-" would become a file of that name."""
    if str(path) == "-":
        raise InputError(f"{option} needs the name of a file. {advice}".strip())


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Before any long work: each output has a folder to go to, and would replace no input or other output."""
    taken = {path.resolve() for path in inputs if path is not None}
    for output in outputs:
        if output is None or str(output) == "-" or output.is_char_device():
            continue
        in_read_folder = output.suffix not in (".json", ".html") and not taken.isdisjoint(
            output.resolve().parents
        )
        if output.resolve() in taken or (in_read_folder and output.exists()):
            raise InputError(
                f"{output} is also read or written by this command. Give the output another name."
            )
        if output.is_dir() or not output.resolve().parent.is_dir():
            code = errno.EISDIR if output.is_dir() else errno.ENOENT
            raise OSError(code, os.strerror(code), str(output))
        taken.add(output.resolve())
