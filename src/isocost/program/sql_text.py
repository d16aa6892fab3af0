"""Writing SQL: literals, names, and one expression in which shared parts are computed once."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from isocost.base.errors import InputError
from isocost.inputs.labels import Label
from isocost.program.nodes import in_order

_MOST_INLINE_CHARACTERS = 4_000
_MOST_DEPTH = 10  # SQLite's parser holds 100 tokens, and a level of nesting takes up to five
_SCALE = 2.0**400


@dataclass(frozen=True)
class Dialect:
    quote: str = '"'
    greatest: str | None = None  # None: compare with CASE
    least: str | None = None
    materialize: bool = True  # or the engine would copy a stage's text into every use of it
    may_hold_text: bool = True  # SQLite casts any text to a number, such as '' to 0
    folds_case: bool = True

    def name(self, name: str) -> str:
        if not name:
            raise InputError("SQL has no column with an empty name. Rename it.")
        return self.quote + _checked(name).replace(self.quote, 2 * self.quote) + self.quote

    def text(self, name: str) -> str:
        return f"coalesce(CAST({self.name(name)} AS TEXT), '')"


DIALECTS = {
    "portable": Dialect(),
    "duckdb": Dialect(greatest="greatest", least="least", materialize=False, may_hold_text=False),
    "postgresql": Dialect(greatest="greatest", least="least", may_hold_text=False, folds_case=False),
    # SQLite takes an unknown name in double quotes as text.
    "sqlite": Dialect(quote="`", greatest="max", least="min"),
}


@dataclass(frozen=True, eq=False, repr=False)
class Sql:
    """A piece of an expression: `parts` of text, with an argument between each two."""

    parts: Sequence[str]
    arguments: tuple["Sql", ...] = ()
    is_column: bool = False

    @classmethod
    def of(cls, template: str, *arguments: "Sql") -> "Sql":
        return cls(template.split("?"), arguments)

    def text(self, arguments: Sequence[str]) -> str:
        return "".join(part + argument for part, argument in zip(self.parts, [*arguments, ""], strict=True))

    def plain(self) -> str:
        """The whole text, with each piece written out wherever it is used."""
        return self.text([argument.plain() for argument in self.arguments])


def literal(label: Label) -> str:
    if isinstance(label, str):
        return "'" + _checked(label).replace("'", "''") + "'"
    return as_double(number(label)) if isinstance(label, float) else str(label).upper()


def as_double(text: str) -> str:
    return f"CAST({text} AS DOUBLE PRECISION)"


def number(value: float) -> str:
    """Text that every engine reads as exactly this float.

    Without an exponent, DuckDB would read a decimal. SQLite rounds twice, so the digits must lie nearer to
    the float than usual, and it misreads extreme exponents.
    """
    if value and not 1e-250 < abs(value) < 1e290:
        factor = _SCALE if abs(value) > 1 else 1 / _SCALE
        return f"({as_double(number(value / factor))} * {number(factor)})"
    texts = (repr(value + 0.0), f"{value:.17g}", f"{value:.18g}")
    slack = math.ulp(value) * (0.499 if len(texts[0]) < 12 and "e" not in texts[0] else 0.25)
    text = next(text for text in texts if abs(Fraction(text) - Fraction(value)) <= slack)
    return text if "e" in text else text.removesuffix(".0") + "e0"


def expression(result: Sql, dialect: Dialect, names: Sequence[str]) -> str:
    """The text of `result`: plain if that is short, otherwise a subquery in stages.

    The stages' names avoid the columns' `names`.
    """
    pieces = in_order([result])
    sizes: dict[Sql, int] = {}
    depths: dict[Sql, int] = {}
    for piece in pieces:
        sizes[piece] = sum(map(len, piece.parts)) + sum(sizes[each] for each in piece.arguments)
        depths[piece] = 1 + max((depths[each] for each in piece.arguments), default=0)
    if sizes[result] <= _MOST_INLINE_CHARACTERS and depths[result] <= 1.5 * _MOST_DEPTH:
        return result.plain()
    prefix = "v"
    while any(name.casefold().startswith(prefix) for name in names):
        prefix += "_"
    return _staged(pieces, _worth_naming(pieces), prefix, dialect)


def _worth_naming(pieces: list[Sql]) -> set[Sql]:
    """Columns, which only the first stage reads; pieces used twice; and pieces nested too deep."""
    uses = Counter(argument for piece in pieces for argument in piece.arguments)
    named, depths = set(), dict[Sql, int]()
    for piece in pieces[:-1]:
        depths[piece] = 1 + max((depths[each] for each in piece.arguments), default=0)
        if piece.is_column or (piece.arguments and uses[piece] > 1) or depths[piece] > _MOST_DEPTH:
            named.add(piece)
            depths[piece] = 0
    return named


def _staged(pieces: list[Sql], named: set[Sql], prefix: str, dialect: Dialect) -> str:
    texts: dict[Sql, str] = {}
    reads: dict[Sql, set[str]] = {}  # the names in each piece's text
    made: dict[str, tuple[int, str]] = {}  # each name's stage and definition
    last_read: dict[str, int] = {}
    for piece in pieces:
        texts[piece] = piece.text([texts[each] for each in piece.arguments])
        reads[piece] = set().union(*(reads[each] for each in piece.arguments))
        if piece in named or piece is pieces[-1]:
            stage = 1 + max((made[name][0] for name in reads[piece]), default=0)
            last_read |= {name: max(stage, last_read.get(name, 0)) for name in reads[piece]}
        if piece in named:
            name = f"{prefix}{len(made) + 1}"
            made[name] = stage, f"{texts[piece]} AS {name}"
            texts[piece], reads[piece] = name, {name}
    stages = []
    for at in range(1, stage):
        columns = (
            text if first == at else name
            for name, (first, text) in made.items()
            if first <= at < last_read[name]
        )
        source = f" FROM stage{at - 1}" if at > 1 else ""
        keyword = "AS MATERIALIZED" if dialect.materialize else "AS"
        stages.append(f"stage{at} {keyword} (SELECT {', '.join(columns)}{source})")
    return "(WITH\n  " + ",\n  ".join(stages) + f"\n  SELECT {texts[pieces[-1]]} FROM stage{stage - 1})"


def _checked(text: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold the NUL character in {text!r}. Rename it.")
    return text
