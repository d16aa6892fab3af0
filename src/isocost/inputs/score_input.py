"""The boundary for scores: from what users pass to checked `Scores`."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, cast, get_args

import narwhals as nw
import numpy as np
from msgspec import structs

from isocost.base.arrays import Floats, Ints
from isocost.base.errors import InputError, Option, RowError, Words, check_choice
from isocost.base.text import counted, listing
from isocost.inputs.aliases import Direction
from isocost.inputs.frames import as_floats, as_frame, as_series, check_length
from isocost.inputs.labels import (
    MAX_CLASSES,
    Label,
    LabelIndex,
    as_label,
    distinct_labels,
    encode_labels,
    label_text,
    recode,
    sort_labels,
)
from isocost.inputs.score_columns import columns_for, match_columns
from isocost.inputs.scores import Kind, ScoreFormat, Scores

HIGHEST_PROBABILITY = 1.001  # allows for rounding, even in float16
_CLASSES = Option("classes", ...)
_YES_NO = [("0", "1"), ("0.0", "1.0"), ("False", "True"), ("false", "true"), ("FALSE", "TRUE")]
_PROBABILITY_OF_NO = re.compile(r"\.?(p|pred|prob|proba|probability)[_.]?(0|false)", re.IGNORECASE)


def read_labelled(
    y: Any,
    scores: Any,
    *,
    classes: Any = None,
    positive: Any = None,
    kind: str | None = "probability",
    direction: str = "higher",
) -> tuple[Ints, Scores]:
    """Work out what the scores' columns mean, check them, and give each row's class as a code.

    A `kind` of None is for callers that only rank: one column is then raw, and several are probabilities.
    """
    check_choice(Option("kind"), kind or "raw", get_args(Kind))
    check_choice(Option("direction"), direction, get_args(Direction))
    if direction == "lower":
        codes, checked = read_labelled(y, scores, classes=classes, positive=positive, kind="raw")
        return codes, Scores(structs.replace(checked.format, direction="lower"), -checked.values)
    seen, codes = encode_labels(y)
    declared = None if classes is None else distinct_labels(classes, "classes")
    positive = None if positive is None else as_label(positive)
    frame = as_frame(scores)
    if frame is not None and len(frame.columns) > 1:
        names, columns = _frame_classes(frame.columns, seen, declared)
        values = _frame_values(frame, columns)
        format = _format(typed_like(names, seen), columns, False, positive, kind or "probability")
    else:
        values, series = _array_values(scores), as_series(scores)
        name = None if series is None or not series.name else str(series.name)
        format = _array_format(values.shape[1:], name, kind, positive, len(seen), *seen, *declared or ())
    check_length(values, "scores", len(codes))
    return class_codes(seen, codes, format.classes), _checked(format, values, _declared_order(format))


@lru_cache(maxsize=32, typed=True)
def _array_format(
    width: tuple[int, ...],
    name: str | None,
    kind: str | None,
    positive: Label | None,
    count: int,
    *labels: Label,
) -> ScoreFormat:
    """`labels` are the `count` seen, then those declared: spread out, so that the cache tells 1 from True."""
    seen, declared = labels[:count], labels[count:] or None
    names = _array_classes(width, seen, declared, kind or "probability")
    kind = kind or ("probability" if width else "raw")
    return _format(typed_like(names, seen), [name] if name else [], not width, positive, kind)


def read_scores(scores: Any, format: ScoreFormat) -> Scores:
    """Check new scores against a rule's format. A frame's columns are matched by name."""
    if (frame := as_frame(scores)) is not None:
        values = _frame_values(frame, columns_for(format, frame.columns))
        return _checked(format, values, tuple(range(len(format.classes))))
    values = _array_values(scores)
    width = 1 if format.single else len(format.classes)
    if not len(values):
        values = np.empty((0,) if format.single else (0, width))
    if (1 if values.ndim == 1 else values.shape[1]) != width:
        names = listing(format.classes[code] for code in format.declared)
        need = "one score for each row" if format.single else f"{width} columns, for {names} in that order"
        hint = " Put a single row in a list: [row]." if values.ndim == 1 else ""
        raise InputError(f"The rule needs {need}; got shape {values.shape}.{hint}")
    return _checked(format, values, _declared_order(format))


def class_codes(seen: Sequence[Label], codes: Ints, classes: Sequence[Label]) -> Ints:
    """Turn codes among the labels `seen` into codes among `classes`."""
    if seen == classes:
        return codes
    index = LabelIndex(classes)
    places = [index.find(label) for label in seen]
    if None in places:
        unknown = places.index(None)
        raise RowError(
            int((codes == unknown).argmax()),
            f"the label {seen[unknown]!r} is not one of the classes {listing(classes)}. "
            "Correct it, or give that class a score column.",
        )
    return recode(codes, cast(list[int], places), len(classes))


def _declared_order(format: ScoreFormat) -> tuple[int, ...]:
    return tuple(sorted(range(len(format.declared)), key=format.declared.__getitem__))


def _array_values(scores: Any) -> Floats:
    if isinstance(scores, np.ma.MaskedArray):  # a masked score is a missing one
        scores = np.where(np.ma.getmaskarray(scores), np.nan, scores)
    series = as_series(scores)
    try:
        values = np.asarray(scores) if series is None else series.to_numpy()
    except ValueError:
        raise InputError(
            "The rows of scores differ in length. Give every row one score for each class."
        ) from None
    if values.ndim not in (1, 2):
        got = f"shape {values.shape}" if values.ndim else type(scores).__name__
        raise InputError(f"scores must be one column, or a table with a column for each class; got {got}.")
    values = as_floats(values[:, 0] if values.shape[1:] == (1,) else values, "a score")
    return values.astype(np.float32) if values.dtype == np.float16 else values


def _frame_values(frame: nw.DataFrame[Any], columns: Sequence[Any]) -> Floats:
    parts = [as_floats(frame.get_column(name).to_numpy(), f"the score in {name!r}") for name in columns]
    return _array_values(parts[0] if len(parts) == 1 else np.array(parts).T)


def _frame_classes(
    columns: list[Any], seen: Sequence[Label], declared: tuple[Label, ...] | None
) -> tuple[tuple[Label, ...], list[Any]]:
    """The classes that a frame has scores for, and the column of each."""
    match = match_columns(columns, declared or seen)
    if declared is not None:
        if match:
            return declared, match[1]
        numbered = list(columns) == list(range(len(columns)))
        if len(columns) == len(declared) and (
            numbered or not set(map(str, columns)) & set(map(str, declared))
        ):
            return declared, columns
    elif match:
        prefix, labels = match[0], dict(zip(match[1], seen, strict=True))
        if strays := [name for name in columns if not str(name).casefold().startswith(prefix.casefold())]:
            raise InputError(
                f"The columns {listing(strays)} are not scores. Drop them, or pass ", _CLASSES, "."
            )
        names = [labels.get(name, str(name)[len(prefix) :]) for name in columns]
        return distinct_labels(names, "The score columns"), columns
    raise InputError(
        f"The score columns {listing(columns)} do not name all of the classes {listing(declared or seen)}. "
        "Name one column after each class, or pass ",
        _CLASSES,
        " with a name for each column in order.",
    )


def _array_classes(
    width: tuple[int, ...], seen: tuple[Label, ...], declared: tuple[Label, ...] | None, kind: str
) -> tuple[Label, ...]:
    if width and width[0] > MAX_CLASSES:
        raise InputError(
            f"scores has {width[0]:,} columns; the limit is {MAX_CLASSES:,}. Give a row for each case."
        )
    if width:
        numbered = LabelIndex(range(width[0]))
        if declared is None and any(numbered.find(label) is None for label in seen):
            raise InputError(
                f"The labels are {listing(seen)}, so the order of the score columns is unknown. Pass ",
                _CLASSES,
                " with a name for each column, such as the model's classes.",
            )
        if declared is not None and len(declared) != width[0]:
            raise InputError(f"classes has {counted(len(declared), 'name')} for {width[0]} score columns.")
        return declared or tuple(numbered.labels)
    names = declared or _yes_no(seen) or seen
    if len(names) > 2 and kind != "raw":
        raise InputError(
            f"One score column cannot decide among the {len(names)} classes {listing(names)}. Give a column "
            "for each class or, for ordered classes on one scale, pass ",
            Option("kind", "raw"),
            ".",
        )
    if len(names) > 2 and declared is None and any(isinstance(name, str) for name in names):
        raise InputError("Pass ", _CLASSES, f" with {listing(names)} in order, from low scores to high.")
    return names


def _yes_no(labels: Sequence[Label]) -> tuple[Label, ...] | None:
    """The pair (no, yes), if the labels are 0/1 or booleans."""
    texts = set(map(label_text, labels))
    pair = next((pair for pair in _YES_NO if texts <= set(pair)), None)
    return pair and typed_like(pair, labels)


def typed_like(names: Sequence[Label], seen: Sequence[Label]) -> tuple[Label, ...]:
    """Give class names the type of the labels, whether or not a row has that class."""
    index, kinds = LabelIndex(seen), set(map(type, seen))

    def typed(name: Label) -> Label:
        if (place := index.find(name)) is not None:
            return seen[place]
        text = label_text(name)
        if kinds == {bool}:
            return {"0": False, "false": False, "1": True, "true": True}.get(text.lower(), name)
        if kinds in ({int}, {float}) and re.fullmatch(r"-?(0|[1-9][0-9]{0,17})", text):
            return int(text) if kinds == {int} else float(text)
        return text if kinds == {str} else name

    return distinct_labels(map(typed, names), "classes")


def _format(
    names: tuple[Label, ...], columns: list[Any], single: bool, positive: Label | None, kind: str
) -> ScoreFormat:
    if len(names) < 2:
        raise InputError(f"There is only the class {listing(names)}. Name at least two in ", _CLASSES, ".")
    if kind == "raw" and not single:
        raise InputError(
            Option("kind", "raw"),
            " and ",
            Option("direction", "lower"),
            " take one column. For a column for each class, use ",
            Option("kind", "logit"),
            ".",
        )
    classes = sort_labels(names)
    index = LabelIndex(classes)
    declared = tuple(index.require(name, "A class") for name in names)
    if positive is None and len(names) == 2 and (pair := _yes_no(names)):
        misleading = single and columns and _PROBABILITY_OF_NO.fullmatch(str(columns[0]))
        positive = None if misleading else pair[1]
    code = None if positive is None else index.require(positive, "positive")
    if single and len(names) == 2:
        if code is None:
            raise InputError(
                "With one score column, say which class high scores point to: set ",
                Option("positive"),
                f" to {classes[0]!r} or {classes[1]!r}.",
            )
        declared = (1 - code, code)
    in_order = columns if single or not columns else [columns[place] for place in np.argsort(declared)]
    return ScoreFormat(classes, declared, cast(Kind, kind), single, code, tuple(map(str, in_order)) or None)


def _checked(format: ScoreFormat, values: Floats, order: tuple[int, ...]) -> Scores:
    if values.size:
        _check_values(values, format.kind)
    return Scores(format, -values if format.direction == "lower" else values, order)


def _check_values(values: Floats, kind: Kind) -> None:
    def refuse(bad: Any, problem: str, *advice: Words) -> None:
        if bad.any():
            place = np.unravel_index(bad.argmax(), bad.shape)
            raise RowError(int(place[0]), problem.format(value=values[place]), *advice)

    low = values.min()
    if low != low:
        refuse(np.isnan(values), "a score is missing (NaN). Fill it in or drop the row.")
    if kind == "probability" and (low < 0 or values.max() > HIGHEST_PROBABILITY):
        refuse(
            (values < 0) | (values > HIGHEST_PROBABILITY),
            "the score {value:g} is not a probability. Set ",
            Option("kind"),
            ' to "logit" for log-scale scores, or to "raw" for one column on any scale.',
        )
    if values.ndim == 2 and kind == "logit" and values.max() == np.inf:
        refuse(values == np.inf, "a log score is +inf. Use a large finite number.")
    zero = 0.0 if kind == "probability" else -np.inf
    if values.ndim == 2 and low == zero:
        refuse(~(values > zero).any(axis=1), "every class has probability zero. Correct or drop the row.")
