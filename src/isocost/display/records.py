"""A result's figures, line by line: for its frame and for JSON."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from isocost.base.text import json_number
from isocost.inputs.aliases import Backend, Frame
from isocost.inputs.frames import to_frame


def lines_frame(names: Sequence[str], lines: Sequence[Sequence[object]], backend: Backend) -> Frame:
    return to_frame({name: [line[place] for line in lines] for place, name in enumerate(names)}, backend)


def records_frame(records: Iterable[Mapping[str, object]], backend: Backend) -> Frame:
    listed = list(records)
    return to_frame({name: [record[name] for record in listed] for name in (listed or [{}])[0]}, backend)


def for_json(record: Mapping[str, object]) -> dict[str, Any]:
    return {name: json_number(cell) if isinstance(cell, float) else cell for name, cell in record.items()}
