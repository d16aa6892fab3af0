"""A classifier's ONNX graph, made ready for a rule to follow it."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

from isocost.base.errors import InputError, Option
from isocost.base.text import listing
from isocost.inputs.labels import Label, LabelIndex, distinct_labels
from isocost.program.onnx import OPSETS, Upstream, import_onnx
from isocost.rule.rule import Rule

_PREFIX = "model_"
_PASSING = ("Identity", "Cast", "Mul", "Normalizer", "ZipMap")
_CLASSES = Option("after_classes", ...)


def upstream_of(rule: Rule, after: Any, output: str | None, classes: Sequence[Label] | None) -> Upstream:
    onnx, model = import_onnx(), _loaded(after)
    if 0 < max((each.version for each in model.opset_import if not each.domain), default=0) < OPSETS[""]:
        model = onnx.version_converter.convert_version(model, OPSETS[""])
    model = onnx.compose.add_prefix(model, _PREFIX, rename_inputs=False)
    makers = {name: node for node in model.graph.node for name in node.output}
    scores, width = _scores(model, makers, output)
    if rule.format.kind == "logit" and _are_probabilities(scores, makers):
        raise InputError(
            "The rule reads logits, but the model gives probabilities. Convert the model so that it gives "
            "raw scores, or tune the rule on its probabilities."
        )
    names = _class_names(model) if classes is None else distinct_labels(classes, "after_classes")
    return Upstream(model, scores, _columns(rule, names, width))


def _loaded(after: Any) -> Any:
    onnx = import_onnx()
    if isinstance(after, onnx.ModelProto):
        return after
    if not isinstance(after, str | PathLike):
        raise InputError(
            Option("after"),
            f" takes an ONNX model or its file; got {type(after).__name__}. Convert the classifier first, as "
            "skl2onnx.to_onnx does.",
        )
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

    try:
        return onnx.load(after, format="protobuf")
    except DecodeError:
        raise InputError(f"{after} is not an ONNX model. Name the classifier's .onnx file.") from None


def _scores(model: Any, makers: dict[str, Any], chosen: str | None) -> tuple[str, int | None]:
    """The table of scores, and its width if that is stated. Converters often wrap it in a list of maps."""
    types, found = import_onnx().TensorProto, dict[str, tuple[str, int | None]]()
    for output in model.graph.output:
        name, tensor = output.name.removeprefix(_PREFIX), output.type.tensor_type
        maker, dims = makers.get(output.name), tensor.shape.dim
        while maker is not None and maker.op_type == "Identity":
            maker = makers.get(maker.input[0])
        if maker is not None and maker.op_type == "ZipMap":
            found[name] = maker.input[0], None
        elif tensor.elem_type in (types.FLOAT, types.DOUBLE, types.FLOAT16) and len(dims) <= 2:
            found[name] = output.name, 1 if len(dims) == 1 else dims[1].dim_value or None if dims else None
    if chosen in found or (chosen is None and len(found) == 1):
        return found[chosen or next(iter(found))]
    if not found:
        raise InputError("The model has no output that holds scores. Convert it so that it gives them.")
    raise InputError("Pass ", Option("after_output"), f" with the model's scores: one of {listing(found)}.")


def _are_probabilities(scores: str, makers: dict[str, Any]) -> bool:
    maker = makers.get(scores)
    while maker is not None and maker.op_type in _PASSING:
        maker = makers.get(maker.input[0])
    if maker is None:
        return False
    transform = next((each.s for each in maker.attribute if each.name == "post_transform"), b"NONE")
    return maker.op_type in ("Softmax", "Sigmoid") or transform != b"NONE"


def _class_names(model: Any) -> Sequence[Label]:
    """From the last operator that has them, or from where skl2onnx stores them. Empty if unknown."""
    onnx, graph = import_onnx(), model.graph
    stated = [
        (node.op_type, each)
        for node in graph.node
        for each in node.attribute
        if each.name.startswith("classlabels_")
    ]
    stored = [each for each in graph.initializer if each.name == f"{_PREFIX}classes"]
    if stored and not (stated and stated[-1][0] == "ZipMap"):
        names = onnx.numpy_helper.to_array(stored[0]).ravel().tolist()
    else:
        names = onnx.helper.get_attribute_value(stated[-1][1]) if stated else []
    return [name.decode() if isinstance(name, bytes) else name for name in names]


def _columns(rule: Rule, names: Sequence[Label], width: int | None) -> tuple[int, ...] | None:
    """Which of the model's columns the rule reads, in order. None if it gives just the rule's one score."""
    format, index = rule.format, LabelIndex(names)
    if format.single and width == 1:
        return None
    if width is not None and names and width != len(names):
        raise InputError(
            f"The model gives {width} scores for the classes {listing(names)}. Name them in ", _CLASSES, "."
        )
    places = [place for name in rule.classes if (place := index.find(name)) is not None]
    if len(places) < len(rule.classes):
        # Numbered columns could follow the rule's order or the sorted one. If those agree, so do we.
        numbered = list(names) == list(range(len(names))) and list(format.declared) == sorted(format.declared)
        in_order = (numbered or not (names or format.single)) and (len(names) or width) == len(rule.classes)
        if not in_order:
            raise InputError(
                f"The rule's classes are {listing(rule.classes)}, and the model's are "
                f"{listing(names) or 'not stated'}. Pass ",
                _CLASSES,
                " with the class of each of the model's columns.",
            )
        places = list(range(len(rule.classes)))
    if len(names) > len(places) or (format.single and len(places) > 2):
        raise InputError(
            f"The model scores each of {listing(names)}, but the rule was tuned on other scores."
        )
    return tuple(places[-1:] if format.single else places)
