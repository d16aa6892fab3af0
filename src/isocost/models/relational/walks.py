"""Walking paths: which rows each individual reaches. A path is walked once, and its walk is kept."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from isocost.base.arrays import Array, Flags, Ints
from isocost.base.errors import InputError
from isocost.models.relational.links import Link, Path, Step, end_table, path_name

MAX_VISITS = 120_000_000  # over all paths; a visit keeps up to 8 bytes, and needs about 20 more while in use


@dataclass(frozen=True)
class Visits:
    """The rows at the end of a path, once for each route, in order of the individuals who reach them."""

    owners: Ints
    rows: Ints


@dataclass(frozen=True)
class _Walk:
    starts: Ints  # individual i makes the visits from starts[i] up to starts[i + 1]
    rows: Ints
    sources: Ints | None  # the visit before each, in the walk one step shorter; None if they pair off

    def from_sources(self, earlier: Array) -> Array:
        return earlier if self.sources is None else earlier[self.sources]


class Walker:
    """The links of one database, resolved to row numbers."""

    def __init__(self, root: str, sizes: Mapping[str, int], parents: Mapping[Link, Ints]) -> None:
        self._root, self._sizes, self._parents = root, sizes, parents
        every = np.arange(sizes[root] + 1, dtype=np.int32)
        self._walks: dict[Path, _Walk] = {(): _Walk(every, every[:-1], None)}
        self._children: dict[Link, tuple[Ints, Ints]] = {}

    def prepare(self, paths: Mapping[Path, str], depth: int) -> None:
        """Walk the paths that are new, unless all of them together are too long. Shorter ones come first."""
        total = 0
        for path in paths:
            walk = self._walks.get(path)
            total += self._most_visits(path) if walk is None else len(walk.rows)
            if total > MAX_VISITS:
                name = path_name(path, list(self._parents))
                raise InputError(
                    f"depth={depth} would exhaust memory: with the path {name!r}, rows are visited {total:,} "
                    f"times, and the limit is {MAX_VISITS:,}. Use depth={len(path) - 1}, or skip=[{name!r}]."
                )
            if walk is None:
                self._walks[path] = self._extend(path)

    def visits(self, path: Path, individuals: Ints, allowed: Flags | None = None) -> Visits:
        """The visits of these rows of the root table. Owners are positions in `individuals`."""
        walk = self._walks[path]
        owners, places = _ranges(walk.starts, individuals)
        if allowed is not None:
            kept = allowed[places]
            owners, places = owners[kept], places[kept]
        return Visits(owners, walk.rows[places])

    def visit_counts(self, path: Path, individuals: Ints) -> Ints:
        starts = self._walks[path].starts
        return starts[individuals + 1] - starts[individuals]

    def allowed_visits(self, paths: Mapping[Path, str], individuals: Ints) -> dict[Path, Flags | None]:
        """For training on `individuals`: the visits whose route avoids the other individuals and their rows.

        None stands for all. Only a step into the root table, or down after one up, can stray to another's.
        """
        allowed: dict[Path, Flags | None] = dict.fromkeys(paths)
        visible = None
        for path in list(paths)[1:]:
            walk, earlier, step = self._walks[path], allowed[path[:-1]], path[-1]
            kept = None if earlier is None else walk.from_sources(earlier)
            if step.end == self._root or (not step.up and any(before.up for before in path)):
                visible = visible or self._visible_rows(individuals)
                kept = visible[step.end][walk.rows] & (True if kept is None else kept)
            allowed[path] = kept
        return allowed

    def _visible_rows(self, individuals: Ints) -> dict[str, Flags]:
        """The rows of each table, but for those that belong only to other individuals."""
        chosen = np.zeros(self._sizes[self._root], np.bool_)
        chosen[individuals] = True
        ours, theirs = self._belongings(chosen), self._belongings(~chosen)
        return {table: ours[table] | ~theirs[table] for table in self._sizes}

    def _belongings(self, chosen: Flags) -> dict[str, Flags]:
        """The rows whose foreign keys lead to a chosen individual."""
        owned = {table: np.zeros(size, np.bool_) for table, size in self._sizes.items()} | {
            self._root: chosen
        }
        stale = {self._root}
        while stale:
            parent = stale.pop()
            for link in self._parents:
                if link.parent == parent and link.table != self._root:
                    found = np.append(owned[parent], False)[self._parents[link]]
                    if (found > owned[link.table]).any():
                        owned[link.table] |= found
                        stale.add(link.table)
        return owned

    def _most_visits(self, path: Path) -> int:
        rows = self._walks[path[:-1]].rows
        return len(rows) if path[-1].up else int(np.diff(self._children_of(path[-1].link)[0])[rows].sum())

    def _extend(self, path: Path) -> _Walk:
        before = self._walks[path[:-1]]
        sources, rows = self._follow(path[-1], before.rows)
        kept = rows >= 0
        if len(path) > 1 and path[-1].end == end_table(self._root, path[:-2]):
            just_left = before.from_sources(self._walks[path[:-2]].rows)
            kept &= rows != just_left[sources]
        if not kept.all():
            sources, rows = sources[kept], rows[kept]
        elif path[-1].up:
            return _Walk(before.starts, rows, None)
        return _Walk(np.searchsorted(sources, before.starts).astype(np.int32), rows, sources)

    def _follow(self, step: Step, rows: Ints) -> tuple[Ints, Ints]:
        """Where the step leads from each of `rows`: positions in `rows`, and the rows reached or -1."""
        if step.up:
            return np.arange(len(rows), dtype=np.int32), self._parents[step.link][rows]
        starts, children = self._children_of(step.link)
        sources, places = _ranges(starts, rows)
        return sources, children[places]

    def _children_of(self, link: Link) -> tuple[Ints, Ints]:
        """The rows that name each parent, as the starts of the parents' stretches in one list."""
        if link not in self._children:
            from scipy import sparse

            parents = self._parents[link]
            starts = np.zeros(len(parents) + 1, np.int32)
            np.cumsum(parents >= 0, out=starts[1:])
            entries = np.ones(starts[-1], np.bool_), parents[parents >= 0], starts
            by_parent = sparse.csr_array(entries, shape=(len(parents), self._sizes[link.parent])).tocsc()
            self._children[link] = by_parent.indptr, by_parent.indices
        return self._children[link]


def _ranges(starts: Ints, picks: Ints) -> tuple[Ints, Ints]:
    """Join ``range(starts[pick], starts[pick + 1])`` for all picks: each number's pick, and the number."""
    lengths = starts[picks + 1] - starts[picks]
    owners = np.repeat(np.arange(len(picks), dtype=np.int32), lengths)
    places = np.repeat(starts[picks] - (np.cumsum(lengths) - lengths), lengths)
    places += np.arange(len(places), dtype=np.int32)
    return owners, places
