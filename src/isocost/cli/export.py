"""``isocost export``."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from isocost.base.atomic import atomic_write
from isocost.base.errors import InputError
from isocost.cli.flags.building import text
from isocost.cli.flags.shared import Json, RuleFile
from isocost.cli.output import print_json


def export(
    rule_file: RuleFile,
    to: Annotated[Literal["sql", "onnx"], text("sql|onnx", "What to write.")],
    output: Annotated[
        Path | None, text("FILE", "Write here, not to standard output.", "--output", "-o")
    ] = None,
    dialect: Annotated[
        str | None, text("NAME", "For SQL: duckdb, postgresql or sqlite. The default runs on all three.")
    ] = None,
    rename: Annotated[
        list[str] | None, text("OLD=NEW", "For SQL: the table's name for a column. May be repeated.")
    ] = None,
    input_type: Annotated[
        Literal["float64", "float32"] | None, text("TYPE", "For ONNX: float64 (the default) or float32.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write a rule as one SQL expression or as an ONNX model, to run without Python."""
    from isocost.base.envelope import open_file
    from isocost.rule.exports.onnx import to_onnx
    from isocost.rule.exports.sql import to_sql
    from isocost.rule.rule import Rule
    from isocost.tables.destinations import check_outputs

    output = None if str(output) == "-" else output
    check_outputs([output], [rule_file])
    if input_type if to == "sql" else dialect or rename:
        raise InputError("--dialect and --rename go with --to sql, and --input-type with --to onnx.")
    if to == "onnx" and output is None:
        raise InputError("An ONNX model is not text. Name a file for it, as in -o rule.onnx.")
    rule = Rule.from_file(open_file(rule_file))
    result = {"to": to, "output": output and str(output)}
    if to == "onnx":
        to_onnx(rule, output, input_type=input_type or "float64")
    else:
        result["sql"] = sql = to_sql(rule, (dialect or "portable").lower(), rename=_renames(rename or []))
        if output is not None:
            with atomic_write(output) as stream:
                stream.write(f"{sql}\n".encode())
        elif not as_json:
            _print_exactly(sql)
    if as_json:
        print_json(result)


def _renames(entries: list[str]) -> dict[str, str]:
    if any("=" not in entry for entry in entries):
        raise InputError("--rename takes the rule's name for a column and the table's, as in score=p_fraud.")
    return {old: new for old, _, new in (entry.rpartition("=") for entry in entries)}


def _print_exactly(sql: str) -> None:
    """Spelling a character out would change the query, so one that could steer a terminal is refused."""
    if sys.stdout.isatty() and not sql.replace("\n", "").isprintable():
        raise InputError("The rule's names hold control characters. Write the SQL to a file with -o.")
    sys.stdout.buffer.write(f"{sql}\n".encode())
