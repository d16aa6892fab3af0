"""A program as an ONNX model."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from isocost.base.arrays import Array
from isocost.base.errors import InputError
from isocost.base.version import VERSION
from isocost.inputs.labels import Label, label_text
from isocost.program.nodes import Node, Program, in_order

if TYPE_CHECKING:
    from onnx import ModelProto

OPSETS, _IR_VERSION = {"": 17, "ai.onnx.ml": 2}, 8  # old enough for most runtimes
_ML = "ai.onnx.ml"
_NO_INTEGER = np.iinfo(np.int64).min


@dataclass(frozen=True)
class Upstream:
    """A model whose tensor `scores` feeds a program. Only its inputs keep names that a program may use."""

    model: "ModelProto"
    scores: str
    columns: tuple[int, ...] | None  # those to read; None if it holds one score for each row


def onnx_of(program: Program, input_type: str, facts: dict[str, Any], after: Upstream | None) -> "ModelProto":
    """`facts` become the model's metadata."""
    if program.result.operation == "Ration":
        raise InputError(
            "A capacity depends on all the rows of a period, which an ONNX model does not see together. "
            "Export the rule to SQL or Python."
        )
    graph = _Graph(import_onnx(), program)
    inputs = {
        name: graph.port(name, object if name == "keys" else input_type, len(columns))
        for name, columns in program.inputs.items()
    }
    if after is not None:
        del inputs["scores"]
        own = {port.name: port for port in after.model.graph.input}
        if clashing := own.keys() & {*inputs, "decision", "valid" if program.many else "index"}:
            raise InputError(
                f"The rule needs the name of the model's input {clashing.pop()!r}. Rename that input."
            )
        inputs = own | inputs
        graph.follow(after)
    return graph.model(list(inputs.values()), graph.outputs(program), facts)


def import_onnx() -> ModuleType:
    try:
        import onnx
    except ImportError:
        raise InputError(
            "Exporting to ONNX needs the onnx package. Install it with: pip install onnx"
        ) from None
    return onnx


def _labels(actions: tuple[Label, ...]) -> Array:
    """The actions, then what stands for no decision. Booleans have nothing to spare, so they are 0 and 1."""
    if isinstance(actions[0], float):
        return np.array([*actions, np.nan])
    if all(isinstance(action, int) and abs(action) < 2**63 for action in actions):
        return np.array([*actions, _NO_INTEGER], dtype=np.int64)
    return np.array([*map(label_text, actions), ""], dtype=object)


def _needed(graph: Any, result: str) -> tuple[list[Any], set[str]]:
    """The nodes that lead to `result`, and the names that they read."""
    kept, names = [], {result}
    for node in reversed(graph.node):
        if names.intersection(node.output):
            kept.append(node)
            names |= _read_by(node)
    return kept[::-1], names


def _read_by(node: Any) -> set[str]:
    """The branches of an If or a Loop read names from outside."""
    inner = (each for attribute in node.attribute for each in attribute.g.node)
    return set(node.input).union(*map(_read_by, inner))


class _Graph:
    """Collects nodes and constants. Methods return the name of what they add."""

    def __init__(self, onnx: ModuleType, program: Program) -> None:
        self._onnx, self._inputs = onnx, program.inputs
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._types = onnx.TensorProto
        self._sources = {name: name for name in program.inputs}
        self._opsets = dict(OPSETS)
        self._model = onnx.ModelProto(ir_version=_IR_VERSION)

    def follow(self, after: Upstream) -> None:
        """Start from those nodes of the model that its scores need."""
        self._model.CopyFrom(after.model)
        self._model.ir_version = max(after.model.ir_version, _IR_VERSION)
        for each in after.model.opset_import:
            self._opsets[each.domain] = max(each.version, self._opsets.get(each.domain, 0))
        self._nodes, needed = _needed(after.model.graph, after.scores)
        needed |= {port.name for port in after.model.graph.input}
        self._constants = [each for each in after.model.graph.initializer if each.name in needed]
        if after.columns is None:
            self._sources["scores"] = self.node("Reshape", after.scores, self.constant([-1, 1]))
        else:
            self._sources["scores"] = self.node("Gather", after.scores, self.constant(after.columns), axis=1)

    def node(self, operation: str, *inputs: str, name: str | None = None, **attributes: Any) -> str:
        name = name or f"isocost_{len(self._nodes)}"
        self._nodes.append(self._onnx.helper.make_node(operation, inputs, [name], **attributes))
        return name

    def constant(self, values: Any) -> str:
        name = f"isocost_constant_{len(self._constants)}"
        self._constants.append(self._onnx.numpy_helper.from_array(np.asarray(values), name))
        return name

    def port(self, name: str, dtype: Any, *width: int) -> Any:
        helper = self._onnx.helper
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return helper.make_tensor_value_info(name, kind, ["rows", *width])

    def outputs(self, program: Program) -> list[Any]:
        checks = [*program.input_checks, *program.checks]
        names: dict[Node, str] = {}
        for node in in_order([*checks, program.result]):
            names[node] = self._translate(node, [names[argument] for argument in node.arguments])
        passed = self._across("ReduceMin", self.node("Concat", *map(names.__getitem__, checks), axis=1))
        if program.many:
            self.node("And", names[program.result], passed, name="decision")
            self.node("Squeeze", passed, self.constant([1]), name="valid")
            return [self.port("decision", bool, len(program.names)), self.port("valid", bool)]
        index = self._whole(self.node("Where", passed, names[program.result], self.constant(-1.0)))
        labels = _labels(program.uniform_names)
        self.node("Squeeze", index, self.constant([1]), name="index")
        self.node("Gather", self.constant(labels), "index", name="decision")  # -1 takes the last
        return [self.port("decision", labels.dtype), self.port("index", np.int64)]

    def _translate(self, node: Node, inputs: list[str]) -> str:
        match node.operation:
            case "Input":
                return self.node("Cast", self._sources[node.value], to=self._types.DOUBLE)
            case "Constant":
                return self.constant(node.value)
            case "Columns":
                return self.node("Gather", *inputs, self.constant(node.value), axis=1)
            case "Concat":
                return self.node("Concat", *inputs, axis=1)
            case "MatMul":
                return self.node("MatMul", *inputs, self.constant(node.value))
            case "ReduceSum":
                return self.node("ReduceSum", *inputs, self.constant([1]))
            case "ReduceMax":
                return self._extreme("ReduceMax", *inputs)
            case "Clip":
                return self.node("Min", self.node("Max", *inputs[:2]), inputs[2])
            case "Any":
                return self._across("ReduceMax", *inputs)
            case "Key":
                return self.node(
                    "Gather", "keys", self.constant([self._inputs["keys"].index(node.value)]), axis=1
                )
            case "Find":
                return self._find(inputs[0], *node.value, text=node.arguments[0].operation == "Key")
            case "Take":
                place = self.node("Squeeze", self._whole(*inputs), self.constant([1]))
                return self.node("Gather", self.constant(node.value), place)
            case "RankInRow":
                return self.node("Cast", self._order(self._order(inputs[0], 1), 0), to=self._types.DOUBLE)
            case "First":
                return self._first(*inputs, fixed=node.arguments[1].operation == "Constant")
        return self.node(node.operation, *inputs)

    def _first(self, tests: str, values: str, *, fixed: bool) -> str:
        flags = self.node("Concat", tests, self.node("Not", self._across("ReduceMax", tests)), axis=1)
        first = self.node("ArgMax", self.node("Cast", flags, to=self._types.INT32), axis=1)
        return self.node("Gather" if fixed else "GatherElements", values, first, axis=0 if fixed else 1)

    def _find(self, values: str, places: Mapping[Any, int], other: int, *, text: bool) -> str:
        places = places or {"" if text else -1: other}  # the operator needs an entry
        keys = {"keys_strings" if text else "keys_int64s": list(places)}
        table: dict[str, Any] = keys | {"values_int64s": list(places.values()), "default_int64": other}
        found = self.node("LabelEncoder", values if text else self._whole(values), domain=_ML, **table)
        return self.node("Cast", found, to=self._types.DOUBLE)

    def _order(self, values: str, falling: int) -> str:
        """The positions that sort each row. Of equal values, the first comes first."""
        sorted_ = self.node("TopK", values, self.node("Shape", values, start=1), largest=falling)
        self._nodes[-1].output.append(f"{sorted_}_positions")
        return f"{sorted_}_positions"

    def _whole(self, numbers: str) -> str:
        return self.node("Cast", numbers, to=self._types.INT64)

    def _extreme(self, reduction: str, values: str) -> str:
        if self._opsets[""] < 18:
            return self.node(reduction, values, axes=[1])
        return self.node(reduction, values, self.constant([1]))

    def _across(self, reduction: str, flags: str) -> str:
        reduced = self._extreme(reduction, self.node("Cast", flags, to=self._types.INT32))
        return self.node("Cast", reduced, to=self._types.BOOL)

    def model(self, inputs: list[Any], outputs: list[Any], facts: dict[str, Any]) -> "ModelProto":
        helper, own = self._onnx.helper, self._model
        domains = sorted({each.domain for each in (*self._nodes, *own.opset_import)})
        model: ModelProto = helper.make_model(
            helper.make_graph(self._nodes, "isocost rule", inputs, outputs, self._constants),
            opset_imports=[helper.make_opsetid(name, self._opsets[name]) for name in domains],
            functions=own.functions,
            ir_version=own.ir_version,
            producer_name="isocost",
            producer_version=VERSION,
        )
        kept = {each.key: each.value for each in own.metadata_props}
        helper.set_model_props(model, kept | {name: json.dumps(value) for name, value in facts.items()})
        return model
