"""What commands print: results to standard output, notes to standard error."""

import errno
import json
import logging
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from isocost.decision.errors import InputError
from isocost.decision.text import printable


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        logging.getLogger("isocost").warning("%s", note)


def print_text(*paragraphs: object) -> None:
    """Print paragraphs, with any control characters spelled out."""
    text = "\n\n".join(str(paragraph) for paragraph in paragraphs if paragraph)
    print("\n".join(map(printable, text.split("\n"))))


def print_json(content: Mapping[str, Any]) -> None:
    print(json.dumps(content, indent=2, allow_nan=False))


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Before any long work: each output has a folder to go to, and would replace no input or other output."""
    taken = {path.resolve() for path in inputs if path is not None}
    for output in outputs:
        if output is None or str(output) == "-" or output.is_char_device():
            continue
        if output.resolve() in taken:
            raise InputError(
                f"{output} is also read or written by this command. Give the output another name."
            )
        if output.is_dir() or not output.resolve().parent.is_dir():
            code = errno.EISDIR if output.is_dir() else errno.ENOENT
            raise OSError(code, os.strerror(code), str(output))
        taken.add(output.resolve())
