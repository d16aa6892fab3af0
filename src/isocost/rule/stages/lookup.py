"""Matching a row's keys with known ones, however a frame, a file or a database spells them."""

import re
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from isocost.base.arrays import Ints
from isocost.inputs.labels import Label, label_text
from isocost.inputs.rows import Rows
from isocost.program.nodes import Node, find, key
from isocost.program.run import run

Keys: TypeAlias = tuple[tuple[Label, ...], ...]  # for each segment, its value in each column

_TRUTHS = {"0": ("false", "False", "FALSE"), "1": ("true", "True", "TRUE")}
_AS_DIGIT = {word: digit for digit, words in _TRUTHS.items() for word in words}
_WHOLE = re.compile(r"(-?[0-9]+)(\.0)?")
_DAY = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2})([ T]00:00:00)?")


def spellings(label: Label) -> tuple[str, ...]:
    """The texts that mean the same as `label`. All of them give the same first one."""
    text = label_text(label)
    if whole := _WHOLE.fullmatch(_AS_DIGIT.get(text, text)):
        return whole[1], f"{whole[1]}.0", *_TRUTHS.get(whole[1], ())
    if day := _DAY.fullmatch(text):
        return day[1], f"{day[1]} 00:00:00", f"{day[1]}T00:00:00"
    return (text,)


def segments_of(rows: Rows, columns: Sequence[str]) -> tuple[Keys, Ints]:
    """The combinations of values that occur, sorted; and each row's place, past them if it is blank."""
    places: Ints = np.zeros(len(rows), np.intp)
    found = np.zeros((1, 0), np.intp)
    for column in map(rows.keys.__getitem__, columns):
        width = len(column.names) + 1
        pairs, places = _distinct(places * width + column.codes, len(found) * width)
        found = np.column_stack([found[pairs // width], pairs % width])
    names = [rows.keys[column].names for column in columns]
    filled = (found < list(map(len, names))).all(axis=1)
    keys = tuple(tuple(map(tuple.__getitem__, names, codes)) for codes in found[filled].tolist())
    return keys, np.where(filled, filled.cumsum() - 1, len(keys))[places]


def _distinct(values: Ints, span: int) -> tuple[Ints, Ints]:
    if span > 4 * len(values):
        return np.unique(values, return_inverse=True)
    seen = np.bincount(values, minlength=span) > 0
    return seen.nonzero()[0], (seen.cumsum() - 1)[values]


def segment_place(columns: Sequence[str], keys: Keys) -> Node:
    """Each row's place among `keys`, or the place past them if it is new or blank."""
    place, known, _ = _code(columns[0], [each[0] for each in keys])
    for at, column in enumerate(columns[1:], 1):
        code, codes, count = _code(column, [each[at] for each in keys])
        pairs = [before * (count + 1) + own for before, own in zip(known, codes, strict=True)]
        places = _numbered(pairs)
        place, known = find(place * (count + 1) + code, places, len(places)), [places[each] for each in pairs]
    return place


def places_in(place: Node, rows: Rows) -> Ints:
    """The value of a `segment_place` in each row."""
    places: Ints = run([place], {}, rows.keys)[0][0]
    return places


def _code(column: str, labels: list[Label]) -> tuple[Node, list[int], int]:
    """The code of each row, that of each label, and how many codes there are. Exact spellings come first."""
    texts = list(map(label_text, labels))
    codes = _numbered(texts)
    others = {other: code for text, code in codes.items() for other in spellings(text)}
    return find(key(column), others | codes, len(codes)), [codes[text] for text in texts], len(codes)


def _numbered(values: Sequence[Label]) -> dict[Label, int]:
    return {value: place for place, value in enumerate(dict.fromkeys(values))}
