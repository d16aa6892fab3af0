"""The apostrophe that keeps a spreadsheet from running a CSV cell as a formula."""

import polars as pl

# Numbers and a lone sign are harmless. Text that only looks guarded gets one more, so that nothing is lost.
_FORMULA = r"'*\s*(?:[=@].|[-+].*[\p{L}(|=*/^&])"


def guarded(text: pl.Series) -> pl.Series:
    """With an apostrophe before text that a spreadsheet would run."""
    risky = _is_formula(text)
    return ("'" + text).zip_with(risky, text).alias(text.name) if risky.any() else text


def unguarded(text: pl.Series) -> pl.Series:
    """The text that `guarded` was given."""
    marked = text.str.starts_with("'").fill_null(False)
    if not marked.any():
        return text
    rest = text.str.slice(1)
    return rest.zip_with(marked & _is_formula(rest), text)


def _is_formula(text: pl.Series) -> pl.Series:
    risky = text.str.contains(f"^{_FORMULA}").fill_null(False)
    return risky & text.cast(pl.Float64, strict=False).is_null() if risky.any() else risky
