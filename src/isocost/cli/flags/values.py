"""The grammar of flags' values."""

import re
from collections.abc import Collection, Iterable, Iterator

from isocost.base.errors import InputError, Option


def listed(values: Iterable[str] | str | None, whole: Collection[str] = ()) -> list[str]:
    """The names in a flag that is repeated, or has commas. A name in `whole` keeps its own commas."""
    known = {name.casefold() for name in whole}
    values = [values] if isinstance(values, str) else values or []
    return [name for value in values for name in _names(value.split(","), known) if name]


def _names(pieces: list[str], known: set[str]) -> Iterator[str]:
    longest = 1 + max((name.count(",") for name in known), default=0)
    while pieces:
        runs = (",".join(pieces[:count]).strip() for count in range(longest, 1, -1))
        name = next((run for run in runs if run.casefold() in known), pieces[0].strip())
        yield name
        pieces = pieces[name.count(",") + 1 :]


def kept_columns(keep: Iterable[str] | None, columns: list[str]) -> list[str]:
    """The columns that --keep asks for."""
    return [column for name in listed(keep, columns) for column in (columns if name == "*" else [name])]


def numbers(value: str, option: str) -> list[float]:
    try:
        return [_number(piece) for piece in listed(value)]
    except ValueError:
        raise InputError(Option(option), f" takes numbers; got {value!r}.") from None


def shares(value: str | None, option: str = "priors") -> dict[str, float] | None:
    """Read ``fraud=0.02,legit=0.98``, or the same in percent. Of two classes, one is enough."""
    if value is None:
        return None
    entries = re.findall(r"\s*(.+?)\s*(?:=\s*([-+.\deE]+%?)\s*(?:,|$)|$)", value.strip())
    try:
        found = {name: _number(share) for name, share in entries}
    except ValueError:
        found = {}
    if not found or len(found) < len(entries):
        raise InputError(
            Option(option), f" takes each class once, as in fraud=0.02,legit=0.98; got {value!r}."
        )
    return found


def _number(text: str) -> float:
    return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
