"""Finding the score column of each class by its name."""

from collections.abc import Sequence
from typing import Any

from isocost.base.errors import InputError, Words
from isocost.base.text import listing
from isocost.inputs.labels import Label, LabelIndex, label_text
from isocost.inputs.scores import ScoreFormat


def match_columns(names: Sequence[Any], classes: Sequence[Label]) -> tuple[str, list[Any]] | None:
    """The columns named after `classes` and their common prefix, such as ``p_``; None if there are none."""
    for fold in (str, str.casefold):
        texts = [fold(_text(name)) for name in names]
        places = LabelIndex(texts)
        spelled = [fold(label) if isinstance(label, str) else label for label in classes]
        matches = {}
        for prefix in _prefixes(texts, spelled[0]):
            found = [_find(places, prefix, label) for label in spelled]
            if None not in found and len(set(found)) == len(found):
                matches[prefix] = [place for place in found if place is not None]
        if "" in matches:
            matches = {"": matches[""]}
        if len(matches) > 1:
            raise InputError(
                f"Several sets of columns are named after the classes, with the prefixes {listing(matches)}. "
                "Give only one set."
            )
        for prefix, chosen in matches.items():
            if all(texts.count(texts[place]) == 1 for place in chosen):
                return _text(names[chosen[0]])[: len(prefix)], [names[place] for place in chosen]
    return None


def columns_for(
    format: ScoreFormat, names: Sequence[Any], advice: Sequence[Words] = ("Rename or select them",)
) -> list[Any]:
    """The columns among `names` that a rule with this format reads, in the order of its classes."""
    if format.columns and (saved := match_saved(names, format.columns)):
        return saved
    if format.single and len(names) == 1 and not format.columns:
        return list(names)
    comparable = not format.single or format.kind == "probability"
    if comparable and (match := match_columns(names, format.classes)):
        return [match[1][format.ladder[-1]]] if format.single else match[1]
    wanted = listing(format.columns or format.classes)
    need = "one score column" if format.single and not format.columns else f"the score columns {wanted}"
    raise InputError(f"The rule needs {need}, but the columns are {listing(names)}. ", *advice, ".")


def match_saved(names: Sequence[Any], wanted: Sequence[str]) -> list[Any] | None:
    """The columns called `wanted`, in any letter case where that is unambiguous; None if one is absent."""
    exact = {_text(name): name for name in names}
    folded: dict[str, list[Any]] = {}
    for text, name in exact.items():
        folded.setdefault(text.casefold(), []).append(name)
    found = [[exact[text]] if text in exact else folded.get(text.casefold(), []) for text in wanted]
    if any(len(candidates) != 1 for candidates in found) or len({one[0] for one in found}) < len(found):
        return None
    return [candidates[0] for candidates in found]


def _text(name: Any) -> str:
    return label_text(name) if isinstance(name, float) else str(name)


def _spellings(label: Label) -> list[str]:
    plain = [label_text(label), str(label)]
    return [*plain, str(label).lower(), str(label).upper()] if isinstance(label, bool) else plain


def _prefixes(texts: Sequence[str], label: Label) -> list[str]:
    ends = _spellings(label)
    return list(
        dict.fromkeys(["", *(text.removesuffix(e) for text in texts for e in ends if text.endswith(e))])
    )


def _find(places: LabelIndex, prefix: str, label: Label) -> int | None:
    found = (places.find(prefix + spelling) for spelling in _spellings(label))
    return next((place for place in found if place is not None), None)
