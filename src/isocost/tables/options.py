"""What a user can state about a file, where the reader would otherwise find it out or ask."""

from dataclasses import dataclass, replace

from isocost.base.errors import InputError, Option, check_choice


@dataclass(frozen=True)
class ReadOptions:
    """How to read a table. Whatever is left as None is found from the file.

    Attributes
    ----------
    encoding : str
        Any encoding that Python knows, such as ``"cp1252"``.
    separator : str
        The character between cells.
    decimal : {".", ","}
        The decimal mark, which settles numbers such as ``1,234``.
    date_order : {"dmy", "mdy", "ymd"}
        Settles dates such as ``01/02/2024``.
    sheet : str
        The name of a workbook's sheet.
    keep_case : bool
        Accept labels that differ only by letter case as different classes.
    header : bool
        Whether a CSV file or a sheet names its columns. If not, they are numbered from 0.
    every_row : bool
        Keep empty rows and a last row of totals, so that results line up with the file row for row.

    Examples
    --------
    >>> ReadOptions(decimal=",").decimal
    ','
    """

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    sheet: str | None = None
    keep_case: bool = False
    header: bool | None = None
    every_row: bool = False

    def for_other_file(self) -> "ReadOptions":
        """For a cost file or list that comes with the table: it has a layout of its own."""
        return replace(self, separator=None, sheet=None, header=None, every_row=False)

    def __post_init__(self) -> None:
        if self.decimal is not None:
            check_choice(Option("decimal"), self.decimal, (".", ","))
        if self.date_order is not None:
            check_choice(Option("date_order"), self.date_order, ("dmy", "mdy", "ymd"))
        if self.separator is not None and (len(self.separator.encode()) != 1 or self.separator in '"\r\n'):
            raise InputError(
                Option("separator"), f" must be one character, such as ';'; got {self.separator!r}."
            )
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except (LookupError, UnicodeError):
                raise InputError(
                    Option("encoding"), f" {self.encoding!r} is unknown. Give a name such as utf-8 or cp1252."
                ) from None
