"""Links between tables, written as ``child.column -> parent.column``, and the paths that they form."""

import re
from collections.abc import Collection, Sequence
from typing import TypeAlias

from isocost.base.envelope import Strict
from isocost.base.errors import InputError
from isocost.base.text import listing

MAX_LINK_LENGTH = 2_000
MAX_PATHS = 2_000

# Possessive quantifiers: a name is never given back, so matching takes linear time.
_BARE = r'(?:[^\s.,()">-]|-(?!>))++'
_NAME = rf'(?:"(?:[^"]|"")*+"|{_BARE}(?: ++{_BARE})*+)'
_SIDE = rf"\s*+({_NAME})\s*+\.\s*+({_NAME}|\(\s*+{_NAME}(?:\s*+,\s*+{_NAME})*+\s*+\))\s*+"
_LINK = re.compile(f"{_SIDE}->{_SIDE}")


class Link(Strict, frozen=True, order=True):
    """A foreign key: the `columns` of each row of `table` name one row of `parent` by its `keys`."""

    table: str
    columns: tuple[str, ...]
    parent: str
    keys: tuple[str, ...]

    def __str__(self) -> str:
        return f"{key_text(self.table, self.columns)} -> {key_text(self.parent, self.keys)}"


class Step(Strict, frozen=True):
    """A link followed up, from a foreign key to the row that it names, or down to the rows that name one."""

    link: Link
    up: bool

    @property
    def start(self) -> str:
        return self.link.table if self.up else self.link.parent

    @property
    def end(self) -> str:
        return self.link.parent if self.up else self.link.table


Path: TypeAlias = tuple[Step, ...]


def parse_link(text: object) -> Link:
    if isinstance(text, str) and len(text) > MAX_LINK_LENGTH:
        raise InputError(f"A link has {len(text):,} characters; the limit is {MAX_LINK_LENGTH:,}.")
    match = _LINK.fullmatch(text) if isinstance(text, str) else None
    if match is None:
        raise InputError(
            f"Cannot read the link {text!r}. Write the foreign key, an arrow and the key that it names, as "
            "in 'orders.buyer -> people.id'. Put a name with punctuation in double quotes, and a key "
            "of several columns in brackets: 'lines.(shop, day) -> visits.(shop, day)'."
        )
    (table,), columns, (parent,), keys = (_names(group) for group in match.groups())
    if len(columns) != len(keys):
        raise InputError(f"The link {text!r} must have as many columns before its arrow as after it.")
    return Link(table, columns, parent, keys)


def key_text(table: str, columns: Sequence[str]) -> str:
    inner = ", ".join(map(_quoted, columns))
    return f"{_quoted(table)}.{inner if len(columns) == 1 else f'({inner})'}"


def end_table(root: str, path: Path) -> str:
    return path[-1].end if path else root


def path_name(path: Path, links: Sequence[Link]) -> str:
    """Such as "orders > products". Where two links join the same tables, the foreign key tells them apart."""

    def step_name(step: Step) -> str:
        pair = {step.start, step.end}
        if len(pair) == 2 and sum({link.table, link.parent} == pair for link in links) == 1:
            return step.end
        return f"{step.end}({'' if step.up else 'by '}{', '.join(step.link.columns)})"

    return " > ".join(map(step_name, path))


def list_paths(root: str, links: Sequence[Link], depth: int, skip: Collection[str]) -> dict[Path, str]:
    """Every path of at most `depth` links from the root, shortest first, with its name."""
    steps = [Step(link, up) for link in links for up in (True, False)]
    paths: list[Path] = [()]
    names, unmatched = {paths[0]: ""}, set(skip)
    for path in paths:  # it grows as it is read
        for step in steps:
            # Going down a link and up it again can only lead back to the row just left.
            returns = step.up and path[-1:] == (Step(step.link, up=False),)
            if len(path) == depth or step.start != end_table(root, path) or returns:
                continue
            longer = (*path, step)
            unmatched.discard(name := path_name(longer, links))
            if name not in skip:
                paths.append(longer)
                names[longer] = name
        if len(paths) > MAX_PATHS:
            raise InputError(
                f"depth={depth} gives more than {MAX_PATHS:,} paths, which would exhaust memory. "
                f"Use depth={len(path)} or less, or leave paths out with skip."
            )
    if unmatched:
        raise InputError(
            f"skip names {listing(sorted(unmatched))}, but the paths at depth={depth} are "
            f"{listing(list(names.values())[1:], most=20)}."
        )
    return names


def _names(text: str) -> tuple[str, ...]:
    return tuple(
        name[1:-1].replace('""', '"') if name[0] == '"' else name for name in re.findall(_NAME, text)
    )


def _quoted(name: str) -> str:
    return name if re.fullmatch(r"\w+", name) else '"' + name.replace('"', '""') + '"'
