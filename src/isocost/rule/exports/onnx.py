"""A rule as an ONNX model."""

from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

from isocost.base.atomic import FilePath, atomic_write
from isocost.base.errors import Option, check_choice
from isocost.program.onnx import onnx_of
from isocost.rule.exports.program import program_of
from isocost.rule.rule import Rule

if TYPE_CHECKING:
    from onnx import ModelProto

InputType: TypeAlias = Literal["float64", "float32"]


def to_onnx(rule: Rule, path: FilePath | None = None, *, input_type: InputType = "float64") -> "ModelProto":
    """An ONNX model that decides as ``rule.predict`` does. It needs the extra ``isocost[onnx]``.

    The input "scores" has a column for each of ``rule.classes``, or the rule's one column. If costs vary by
    row, "data" has a column for each of ``rule.data_columns``. The outputs are "decision" and "index", its
    position in ``rule.actions``. A row that ``predict`` would refuse gets the index -1, and a decision that
    is empty text, NaN or the lowest int64.

    Parameters
    ----------
    rule : Rule
    path : str or path, optional
        Where to save the model as well.
    input_type : {"float64", "float32"}
        The type of the inputs. The arithmetic is always in float64.

    Examples
    --------
    >>> import isocost
    >>> rule = isocost.tune([0, 0, 1, 1], [0.1, 0.2, 0.3, 0.4], method="exact")
    >>> [output.name for output in to_onnx(rule).graph.output]
    ['decision', 'index']
    """
    check_choice(Option("input_type"), input_type, get_args(InputType))
    program = program_of(rule)
    facts = {"classes": rule.classes, "actions": rule.actions}
    facts |= {"data_columns": rule.stage.reads.numbers, "key_columns": rule.stage.reads.keys}
    model = onnx_of(program, input_type, facts)
    if path is not None:
        with atomic_write(path) as stream:
            stream.write(model.SerializeToString())
    return model
