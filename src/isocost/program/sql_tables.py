"""Looking values up in SQL. An engine tries the branches of a CASE in turn, so long ones are nested."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from isocost.program.dialects import Dialect
from isocost.program.sql_text import Sql

_MOST_BRANCHES = 32
_MOST_KEYS = 500


def taken(style: Dialect, place: Sql, values: Sequence[str]) -> Sql:
    """The one of `values` in each row's `place`."""
    if style.has_maps and len(values) > _MOST_BRANCHES:
        return Sql.of(f"array({', '.join(values)})[CAST(? AS INT)]", place)
    return _searched(place, list(enumerate(values)), None)


def found(style: Dialect, key: Sql, values: Mapping[Any, str], other: str) -> Sql:
    """The value of each row's key or whole number, or else `other`."""
    if style.has_maps and len(values) > _MOST_BRANCHES:
        entries = ", ".join(f"{style.literal(name)}, {value}" for name, value in values.items())
        start, end = f"coalesce(try_element_at(map({entries}), ", f"), {other})"
        if isinstance(next(iter(values)), str):
            return Sql([start + key.plain() + end], is_column=True)
        return Sql([f"{start}CAST(", f" AS BIGINT){end}"], (key,))
    if not any(isinstance(name, str) for name in values):
        return _searched(key, sorted(values.items()), other) if values else Sql([other])
    text = key.plain()
    if len(values) <= _MOST_KEYS:
        return Sql([_case(style, text, values, other)], is_column=True)
    # Engines sort text in different ways, so a key is found by its ending and not by halving.
    endings: dict[str, dict[str, str]] = defaultdict(dict)
    for name, value in values.items():
        endings[name[-2:]][name] = value
    branches = {ending: _case(style, text, some, other) for ending, some in endings.items()}
    return Sql([_case(style, style.ending.format(text), branches, other)], is_column=True)


def _case(style: Dialect, subject: str, values: Mapping[str, str], other: str) -> str:
    branches = " ".join(f"WHEN {style.literal(name)} THEN {value}" for name, value in values.items())
    return f"CASE {subject} {branches} ELSE {other} END"


def _searched(number: Sql, entries: list[tuple[int, str]], other: str | None) -> Sql:
    def search(some: list[tuple[int, str]]) -> str:
        if len(some) <= _MOST_BRANCHES:
            branches = " ".join(f"WHEN {at} THEN {value}" for at, value in some)
            return f"CASE ? {branches}{'' if other is None else f' ELSE {other}'} END"
        size = max(_MOST_BRANCHES, -(-len(some) // _MOST_BRANCHES))
        *parts, last = (some[start : start + size] for start in range(0, len(some), size))
        branches = " ".join(f"WHEN ? <= {part[-1][0]} THEN {search(part)}" for part in parts)
        return f"CASE {branches} ELSE {search(last)} END"

    template = search(entries)
    return Sql.of(template, *[number] * template.count("?"))
