"""From a table on disk to labelled rows in memory: all of them, or a sample if they are too many."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from isocost.base.arrays import Floats
from isocost.base.errors import InputError
from isocost.goal.costs import Costs
from isocost.goal.search import read_seed
from isocost.inputs.labels import MAX_CLASSES, Label, LabelIndex
from isocost.inputs.score_columns import match_columns
from isocost.streaming.passes.census import Census, take_census
from isocost.streaming.passes.chunks import Chunks
from isocost.streaming.passes.sample import draw_sample, read_whole, sample_size
from isocost.tables.parsing.names import Columns
from isocost.tables.roles.scores import NoScoreColumnError, Roles, find_scores
from isocost.tables.table import Table, unlabelled_note


@dataclass(frozen=True, eq=False)
class Labelled:
    """If `table` is a sample, `stands_for` says how many rows each of its rows stands for."""

    roles: Roles
    census: Census
    table: Table
    stands_for: Floats | None
    notes: tuple[str, ...]

    @property
    def rows(self) -> int:
        return int(self.census.rows.sum())


def load_labelled(chunks: Chunks, roles: Roles, options: dict[str, Any]) -> Labelled:
    """Find the score columns that `roles` leaves open, and read the rows. `options` are those of `tune`."""
    first = chunks.first()
    roles = _resolved(roles, first.columns, options.get("objective"))
    if chunks.array_columns and not roles.scores:
        roles = replace(roles, scores=tuple(chunks.array_columns), by_position=True)
    likely = replace(roles, scores=roles.scores or _likely_scores(first, roles, options))
    chunks.expect(likely.names, likely.numeric)
    census = take_census(chunks, roles)
    try:
        roles = replace(roles, scores=roles.scores or _score_columns(first, census.classes, roles, options))
    except NoScoreColumnError as error:
        raise InputError(f"{census.where(error.label)}: ", *error.words) from None
    chunks.expect(roles.names, roles.numeric)
    size = sample_size(census.labelled, len(roles.scores))
    if size == census.labelled:
        table, stands_for = read_whole(chunks, roles), None
        table = table.filter(table.texts(str(roles.label)).is_not_null().to_numpy())
    else:
        table, stands_for = draw_sample(chunks, roles, census, size, read_seed(options.get("random_state")))
    notes = [*first.notes, *table.notes]
    if unlabelled := int(census.rows.sum()) - census.labelled:
        notes.append(unlabelled_note(unlabelled, census.where(None)))
    return Labelled(roles, census, table, stands_for, tuple(dict.fromkeys(notes)))


def _resolved(roles: Roles, columns: Columns, objective: Any) -> Roles:
    """Under the table's own names, with the columns that costs mention."""
    data = objective.columns if isinstance(objective, Costs) else []
    for name in data:
        if columns.find(name) is None:
            raise InputError(
                f"A cost cell mentions {name!r}, which is neither a number nor a column of the table."
            )
    label, weight, groups, time = (
        None if name is None else columns.require(name)
        for name in (roles.label, roles.weight, roles.groups, roles.time)
    )
    scores = tuple(dict.fromkeys(map(columns.require, roles.scores)))
    if label in scores:
        raise InputError(f"Column {label!r} cannot be both the label and a score.")
    return Roles(label, scores, tuple(data), weight, groups, time).with_weights_of(columns)


def _likely_scores(first: Table, roles: Roles, options: dict[str, Any]) -> tuple[str, ...]:
    """The score columns that the first chunk's labels suggest."""
    try:
        seen = first.keys(str(roles.label)).drop_nulls().unique().head(MAX_CLASSES).sort().to_list()
        return _score_columns(replace(first, notes=[]), seen, roles, options) if seen else ()
    except InputError:
        return ()


def _score_columns(first: Table, seen: list[Label], roles: Roles, options: dict[str, Any]) -> tuple[str, ...]:
    objective, declared = options.get("objective"), options.get("classes")
    stated = declared if declared is not None else objective.classes if isinstance(objective, Costs) else ()
    free = sorted(set(first.cells.columns) - set(roles.names))
    classes = _with_unseen(seen, list(stated))
    classes = classes if match_columns(free, classes) else seen
    return find_scores(
        first, classes, roles.names, options.get("kind", "probability"), options.get("positive")
    )


def _with_unseen(seen: list[Label], stated: Sequence[Label]) -> list[Label]:
    index = LabelIndex(seen)
    return [*seen, *(label for label in stated if index.find(label) is None)]
