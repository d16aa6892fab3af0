"""Related tables, of which one holds the individuals to classify."""

import copy
import logging
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NoReturn, Self

import numpy as np

from isocost.base.arrays import Array, Floats, Ints
from isocost.base.errors import InputError
from isocost.base.text import counted, listing, printable
from isocost.inputs.frames import as_column, as_frame
from isocost.models.columns.encoding import (
    Category,
    ColumnType,
    InputTable,
    checked_type,
    inferred_type,
    learn_category,
)
from isocost.models.relational.keys import looks_like_a_key, parent_rows
from isocost.models.relational.links import Link, parse_link
from isocost.models.relational.walks import Walker


class Database:
    """Named frames, the links between them, and a root table whose rows are the individuals.

    It is indexed by individual, like an array: ``database[:100]`` holds the first hundred. Such a part shares
    the tables and the walked paths, so scikit-learn's cross-validation takes a database as ``X``.

    Parameters
    ----------
    tables : dict
        pandas, polars or Arrow frames, by name. They must not be changed afterwards.
    root : str
        The table of individuals.
    links : list of str
        Foreign keys, such as ``"orders.customer_id -> customers.id"``. A blank key names no row.
    column_types : dict, optional
        Maps ``"table.column"``, or a root column's bare name, to ``"number"``, ``"category"``, ``"ignore"``
        or the list of its values in order.
    label : str, optional
        The root table's column of classes. It is never an input, and `y` gives it.

    Notes
    -----
    Keys are never inputs. They are the columns in `links`, and any undeclared column that differs in every
    row and is named like ``id`` or ``order_id``.

    Examples
    --------
    >>> import polars as pl
    >>> customers = pl.DataFrame({"id": [1, 2], "left": ["no", "yes"]})
    >>> orders = pl.DataFrame({"customer_id": [1, 2, 2], "late": [False, True, True]})
    >>> links = ["orders.customer_id -> customers.id"]
    >>> Database({"customers": customers, "orders": orders}, root="customers", links=links, label="left")
    Database of 2 individuals in customers
      customers (2 rows): no inputs
      orders (3 rows): late
      orders.customer_id -> customers.id
    """

    def __init__(
        self,
        tables: Mapping[str, Any],
        root: str,
        links: Iterable[str] = (),
        *,
        column_types: Mapping[str, Any] | None = None,
        label: str | None = None,
    ) -> None:
        self._tables = _checked_tables(tables)
        self.tables = dict(tables)
        self._check_columns(root, (), "root")
        self._check_columns(root, () if label is None else [label], "label")
        self.root, self.label = root, label
        self.links = self._checked_links(links)
        self._declared = self._checked_types(column_types)
        self.individuals: Ints = np.arange(self._tables[root].rows, dtype=np.int32)
        parents = {k: parent_rows(k, self._tables[k.table], self._tables[k.parent]) for k in self.links}
        self.walker = Walker(root, {name: table.rows for name, table in self._tables.items()}, parents)
        # What has been read so far. Parts share these, so that each column is read once.
        self._inputs: dict[str, dict[str, ColumnType]] = {}
        self._numbers: dict[tuple[str, str], Floats] = {}
        self._categories: dict[tuple[str, str], tuple[Category, Ints]] = {}
        linked = {root} | {table for link in self.links for table in (link.table, link.parent)}
        if unlinked := [name for name in tables if name not in linked]:
            logging.getLogger("isocost").warning("No link leads to %s, so it is not used.", listing(unlinked))

    def __len__(self) -> int:
        return len(self.individuals)

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    def __getitem__(self, rows: Any) -> Self:
        """Some individuals: by position, slice, positions or flags."""
        if isinstance(rows, str):
            raise InputError(f"A Database is indexed by individual. For a table, use .tables[{rows!r}].")
        part = copy.copy(self)
        part.individuals = self.individuals[rows].reshape(-1)
        return part

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        raise InputError("A Database is not one table. Use RelationalBayes, or give its root_frame().")

    @property
    def y(self) -> Array:
        """The individuals' classes, from the column `label`."""
        if self.label is None:
            raise InputError("This Database has no label. Name its column with label=..., or give y.")
        return as_column(self._tables[self.root].cells(self.label)[self.individuals], self.label)

    def root_frame(self) -> Any:
        """The individuals' rows of the root table, in the library that it came in."""
        frame: Any = as_frame(self.tables[self.root])
        return frame[self.individuals].to_native()

    def inputs(self, table: str) -> dict[str, ColumnType]:
        """The type of each column of a table that is neither a key, nor the label, nor ignored."""
        if table not in self._inputs:
            barred = {(self.root, self.label)}
            for link in self.links:
                barred |= {(link.table, name) for name in link.columns}
                barred |= {(link.parent, name) for name in link.keys}
            names = [name for name in sorted(self._tables[table].names) if (table, name) not in barred]
            types = {name: self._type(table, name) for name in names}
            self._inputs[table] = {name: kind for name, kind in types.items() if kind != "ignore"}
        return self._inputs[table]

    def numbers(self, table: str, column: str) -> Floats:
        """A whole column as float64."""
        if (table, column) not in self._numbers:
            with self._reading(table, column) as source:
                self._numbers[table, column] = source.numbers([column])[:, 0]
        return self._numbers[table, column]

    def categories(self, table: str, column: str) -> tuple[Category, Ints]:
        """A whole column's values, and each row's position among them."""
        if (table, column) not in self._categories:
            with self._reading(table, column) as source:
                kind = self._declared.get((table, column), "category")
                self._categories[table, column] = learn_category(source.cells(column), column, kind)
        return self._categories[table, column]

    def is_declared(self, table: str, column: str) -> bool:
        return (table, column) in self._declared

    def __repr__(self) -> str:
        lines = [f"Database of {counted(len(self), 'individual')} in {self.root}"]
        for name, table in self._tables.items():
            lines.append(
                f"  {name} ({counted(table.rows, 'row')}): {', '.join(self.inputs(name)) or 'no inputs'}"
            )
        return "\n".join(map(printable, lines + [f"  {link}" for link in self.links]))

    @contextmanager
    def _reading(self, table: str, column: str) -> Iterator[InputTable]:
        self._check_columns(table, [column], "The model")
        try:
            yield self._tables[table]
        except InputError as error:
            raise InputError(f"Table {table!r}: {error}") from None

    def _type(self, table: str, column: str) -> ColumnType:
        if (table, column) in self._declared:
            return self._declared[table, column]
        source = self._tables[table]
        return "ignore" if looks_like_a_key(column, source) else inferred_type(source.cells(column))

    def _check_columns(self, table: Any, columns: Iterable[str], what: str) -> None:
        if not isinstance(table, str) or table not in self._tables:
            raise InputError(
                f"{what} names the unknown table {table!r}. The tables are {listing(self._tables)}."
            )
        names = self._tables[table].names
        if absent := [column for column in columns if column not in names]:
            raise InputError(
                f"{what} names the column {absent[0]!r}, which table {table!r} lacks. "
                f"It has {listing(names)}."
            )

    def _checked_links(self, texts: Iterable[str]) -> tuple[Link, ...]:
        if not isinstance(texts, Iterable):
            raise InputError(f"links must be a list such as ['orders.buyer -> people.id']; got {texts!r}.")
        links = sorted({parse_link(text) for text in ([texts] if isinstance(texts, str) else texts)})
        for link in links:
            self._check_columns(link.table, link.columns, f"The link {str(link)!r}")
            self._check_columns(link.parent, link.keys, f"The link {str(link)!r}")
            if (link.table, link.columns) == (link.parent, link.keys):
                raise InputError(
                    f"The link {str(link)!r} joins a key to itself. Start it at the foreign key."
                )
        return tuple(links)

    def _checked_types(self, column_types: Mapping[str, Any] | None) -> dict[tuple[str, str], ColumnType]:
        names, declared = {name: table.names for name, table in self._tables.items()}, {}
        for name, kind in flat_types(column_types).items():
            table, column = split_name(name, self.root, names)
            self._check_columns(table, [column], "column_types")
            declared[table, column] = checked_type(kind, name)
        return declared


def split_name(name: str, root: str, tables: Mapping[str, Collection[str]]) -> tuple[str, str]:
    """The table and column that "table.column", or a root column's bare name, stands for."""
    splits = [(table, name[len(table) + 1 :]) for table in tables if name.startswith(f"{table}.")]
    splits.append((root, name))
    found = next((split for split in splits if split[1] in tables[split[0]]), None)
    if found is None and len(splits) == 1 and "." in name:
        raise InputError(f"The column {name!r} is in no known table. The tables are {listing(tables)}.")
    return found or splits[0]


def flat_types(column_types: Mapping[str, Any] | None) -> dict[str, Any]:
    """Take ``{"table": {"column": type}}`` to mean ``{"table.column": type}``, as TOML does."""
    if not isinstance(column_types, Mapping | None):
        raise InputError(f"column_types must map 'table.column' to a type; got {column_types!r}.")
    flat: dict[str, Any] = {}
    for name, kind in (column_types or {}).items():
        if isinstance(kind, Mapping):
            flat |= {f"{name}.{column}": kind[column] for column in kind}
        else:
            flat[str(name)] = kind
    return flat


def _checked_tables(tables: Mapping[str, Any]) -> dict[str, InputTable]:
    if not isinstance(tables, Mapping):
        raise InputError(f"tables must be a dictionary of frames, by name; got {type(tables).__name__}.")
    for name, frame in tables.items():
        if not isinstance(name, str) or as_frame(frame) is None:
            raise InputError(
                f"Table {name!r} must be a pandas, polars or Arrow frame, named by text; "
                f"got {type(frame).__name__}."
            )
    return {name: InputTable(frame) for name, frame in tables.items()}
