"""A rule as an ONNX model."""

import json
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from isocost.base.arrays import Array
from isocost.base.atomic import FilePath, atomic_write
from isocost.base.errors import InputError, check_choice
from isocost.base.version import VERSION
from isocost.inputs.labels import label_text
from isocost.program.steps import Step, in_order
from isocost.rule.exports.program import Program, program_of, uniform_actions
from isocost.rule.rule import Rule

if TYPE_CHECKING:
    from onnx import ModelProto

_OPSET, _IR_VERSION = 17, 8  # old enough for most runtimes
_NO_INTEGER = np.iinfo(np.int64).min


def to_onnx(rule: Rule, path: FilePath | None = None, *, input_type: str = "float64") -> "ModelProto":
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
    check_choice("input_type", input_type, ("float64", "float32"))
    program, graph = program_of(rule), _Graph(_import_onnx())
    labels = _labels(rule)
    index = graph.index(program)
    graph.node("Identity", index, name="index")
    graph.node("Gather", graph.constant(labels), index, name="decision")  # -1 takes the last
    widths = {"scores": 1 if rule.format.single else len(rule.classes), "data": len(rule.data_columns)}
    model = graph.model(
        [graph.port(name, np.dtype(input_type), width) for name, width in widths.items() if width],
        [graph.port("decision", labels.dtype), graph.port("index", np.dtype(np.int64))],
        {"classes": rule.classes, "actions": rule.actions, "data_columns": rule.data_columns},
    )
    if path is not None:
        with atomic_write(path) as stream:
            stream.write(model.SerializeToString())
    return model


def _import_onnx() -> ModuleType:
    try:
        import onnx
    except ImportError:
        raise InputError(
            "Exporting to ONNX needs the onnx package. Install it with: pip install onnx"
        ) from None
    return onnx


def _labels(rule: Rule) -> Array:
    """The actions, then what stands for no decision. Booleans have nothing to spare, so they are 0 and 1."""
    actions = uniform_actions(rule)
    if isinstance(actions[0], float):
        return np.array([*actions, np.nan])
    if all(isinstance(action, int) and abs(action) < 2**63 for action in actions):
        return np.array([*actions, _NO_INTEGER], dtype=np.int64)
    return np.array([*map(label_text, actions), ""], dtype=object)


class _Graph:
    """Collects nodes and constants. Methods return the name of what they add."""

    def __init__(self, onnx: ModuleType) -> None:
        self._onnx = onnx
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._types = onnx.TensorProto

    def node(self, operation: str, *inputs: str, name: str | None = None, **attributes: Any) -> str:
        name = name or f"isocost_{len(self._nodes)}"
        self._nodes.append(self._onnx.helper.make_node(operation, inputs, [name], **attributes))
        return name

    def constant(self, values: Any) -> str:
        name = f"isocost_constant_{len(self._constants)}"
        self._constants.append(self._onnx.numpy_helper.from_array(np.asarray(values), name))
        return name

    def port(self, name: str, dtype: np.dtype[Any], *width: int) -> Any:
        helper = self._onnx.helper
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), ["rows", *width])

    def index(self, program: Program) -> str:
        """Each row's choice, or -1: the first true column of [refused, the tests, accepted]."""
        checks = [*program.input_checks, *program.cost_checks]
        tests = [] if program.tests is None else [program.tests]
        names: dict[Step, str] = {}
        for step in in_order([*checks, *tests]):
            names[step] = self._translate(step, [names[argument] for argument in step.arguments])
        passed = self._across("ReduceMin", self.node("Concat", *map(names.__getitem__, checks), axis=1))
        passed = self.node("Cast", passed, to=self._types.BOOL)
        flags = self.node("Concat", self.node("Not", passed), *map(names.__getitem__, tests), passed, axis=1)
        first = self.node("ArgMax", self.node("Cast", flags, to=self._types.INT32), axis=1, keepdims=0)
        return self.node("Gather", self.constant([-1, *program.choices]), first)

    def _translate(self, step: Step, inputs: list[str]) -> str:
        match step.operation:
            case "Input":
                return self.node("Cast", step.value, to=self._types.DOUBLE)
            case "Constant":
                return self.constant(step.value)
            case "Columns":
                return self.node("Gather", *inputs, self.constant(step.value), axis=1)
            case "Concat":
                return self.node("Concat", *inputs, axis=1)
            case "MatMul":
                return self.node("MatMul", *inputs, self.constant(step.value))
            case "ReduceSum":
                return self.node("ReduceSum", *inputs, self.constant([1]))
            case "ReduceMax":
                return self.node("ReduceMax", *inputs, axes=[1])
            case "Any":
                return self.node("Cast", self._across("ReduceMax", *inputs), to=self._types.BOOL)
        return self.node(step.operation, *inputs)

    def _across(self, reduction: str, flags: str) -> str:
        return self.node(reduction, self.node("Cast", flags, to=self._types.INT32), axes=[1])

    def model(self, inputs: list[Any], outputs: list[Any], facts: dict[str, Any]) -> "ModelProto":
        helper = self._onnx.helper
        model: ModelProto = helper.make_model(
            helper.make_graph(self._nodes, "isocost rule", inputs, outputs, self._constants),
            opset_imports=[helper.make_opsetid("", _OPSET)],
            ir_version=_IR_VERSION,
            producer_name="isocost",
            producer_version=VERSION,
        )
        helper.set_model_props(model, {name: json.dumps(value) for name, value in facts.items()})
        return model
