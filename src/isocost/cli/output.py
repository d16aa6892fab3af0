"""What commands print: results to standard output, notes to standard error."""

import json
import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from isocost.base.errors import InputError
from isocost.base.text import printable

if TYPE_CHECKING:
    from isocost.display.displayed import Displayed


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        logging.getLogger("isocost").warning("%s", note)


def print_text(*paragraphs: object, wrote: Iterable[Path | None] = ()) -> None:
    """Print paragraphs, with any control characters spelled out, and then the files that were written."""
    written = "\n".join(f"Wrote {path}." for path in wrote if is_file(path))
    text = "\n\n".join(str(paragraph) for paragraph in (*paragraphs, written) if paragraph)
    print("\n".join(map(printable, text.split("\n"))))


def print_json(content: Mapping[str, Any]) -> None:
    print(json.dumps(content, indent=2, allow_nan=False))


def print_counts(result: "Displayed", output: Path | None, as_json: bool) -> None:
    """Say what was decided, unless standard output holds the decisions."""
    if as_json:
        print_json(result.to_dict())
    elif is_file(output):
        print_text(result, wrote=[output])


def is_file(output: Path | None) -> bool:
    return output is not None and str(output) != "-"


def refuse_counts_among_decisions(output: Path | None, as_json: bool) -> None:
    if as_json and not is_file(output):
        raise InputError("--json prints the counts, so the decisions need a file: give --output.")


def refuse_standard_output(option: str, path: Path | None, advice: str = "") -> None:
    """For an option whose output cannot be printed, where "-" would become a file of that name."""
    if str(path) == "-":
        raise InputError(f"{option} needs the name of a file. {advice}".strip())
