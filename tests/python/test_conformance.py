"""The node cases of the `onnx` package. SWATH_CASES=pattern runs those whose names match it."""

import contextlib
import copy
import os
import re
import warnings

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.reference import ReferenceEvaluator

import swath as sw
from swath import onnx_backend

TYPES = {
    getattr(TensorProto, name)
    for name in ["FLOAT", "FLOAT16", "BFLOAT16", "DOUBLE", "BOOL"]
    + [f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
}
# A case's random numbers are those of one generator, so test_random_nodes.py has these instead.
LEFT_OUT = re.compile("Random.*|Bernoulli|Multinomial|.*Loss|ImageDecoder|TfIdfVectorizer")
OPERATORS = {
    schema.name
    for schema in onnx.defs.get_all_schemas_with_history()
    if schema.domain == "" and schema.since_version <= 26 and not LEFT_OUT.fullmatch(schema.name)
}
# Training, and losses and random numbers that are spelled out in other operators.
LEFT_OUT_CASES = re.compile("test_(training_|sce_|nllloss_|bernoulli).*|.*_training_mode")

# Cases in scope that do not pass. docs/onnx-operators.md gives the reasons.
MISSES = re.compile(
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
    "|test_maxunpool_export_4d"
    "|test_attention_4d_causal_fp16_expanded"
    "|test_geglu_float16_expanded"
)
# These pass once log-softmax is recognized. Constants are folded before that, node by node.
NEED_RECOGNITION = re.compile("test_logsoftmax_small_log_probability_.*_expanded.*")


def nodes_of(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from nodes_of(attribute.g)


def element_type(declared):
    kind = declared.WhichOneof("value")
    inner = getattr(declared, kind or "tensor_type")
    is_container = kind in ("sequence_type", "optional_type")
    return element_type(inner.elem_type) if is_container else declared.tensor_type.elem_type


def in_scope(case):
    graph = case.model.graph
    return (
        not LEFT_OUT_CASES.fullmatch(case.name)
        and all(element_type(v.type) in TYPES for v in [*graph.input, *graph.output])
        and all(n.domain in ("", "ai.onnx") and n.op_type in OPERATORS for n in nodes_of(graph))
    )


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the cases overflow on purpose as they are made
        return [case for case in collect_testcases(None) if in_scope(case)]


def as_array(value):
    """A sequence becomes a list of arrays, and an empty optional stays None."""
    if value is None or isinstance(value, list):
        return value and [as_array(item) for item in value]
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


def as_published(model, feeds):
    return model, feeds


def with_constants(model, feeds, fed=1):
    """All inputs after the first become initializers, as weights and shapes are in a network."""
    model = copy.deepcopy(model)
    tensors = [value.name for value in model.graph.input if value.type.HasField("tensor_type")]
    for name in tensors[fed:]:
        model.graph.initializer.append(numpy_helper.from_array(feeds[name], name))
    return model, {name: x for name, x in feeds.items() if name not in tensors[fed:]}


def folded(model, feeds):
    return with_constants(model, feeds, fed=0)


def with_strides(model, feeds):
    """Each input reaches its node as a view: axis 1 innermost, and axis 0 running backwards."""
    model = copy.deepcopy(model)
    graph = model.graph
    # A function has an operator set of its own, so that this suits a case of any age.
    model.functions.append(onnx.parser.parse_function(VIEW))
    model.opset_import.add(domain="local", version=1)
    stored = dict(feeds)
    for value in graph.input:
        name, x = value.name, feeds[value.name]
        if not value.type.HasField("tensor_type") or x.ndim == 0:
            continue
        order = [0, *range(2, x.ndim), 1][: x.ndim]
        value.name = f"stored {name}"
        value.ClearField("type")
        stored[value.name] = stored.pop(name).transpose(order)[::-1]
        undo = np.argsort(order).tolist()
        graph.node.append(helper.make_node("View", [value.name], [name], domain="local", perm=undo))
    return model, stored


VIEW = """<domain: "local", opset_import: ["": 21]> View<perm>(x) => (y) {
    first = Constant<value_ints = [0]>()
    back = Constant<value_ints = [-1]>()
    end = Constant<value_ints = [-1000000]>()
    flipped = Slice(x, back, end, first, back)
    y = Transpose<perm: ints = @perm>(flipped)
}"""


def feeds_of(case, inputs):
    return {
        value.name: as_array(x) for value, x in zip(case.model.graph.input, inputs, strict=True)
    }


def compare(case, actual, expected):
    """As ONNX's own runner does, with the case's tolerances, but integers exactly."""
    assert type(actual) is type(expected)
    if expected is None or isinstance(expected, list):
        for pair in zip(actual or [], expected or [], strict=True):
            compare(case, *pair)
        return
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind in "iub":
        np.testing.assert_array_equal(actual, expected)
        return
    rtol = max(case.rtol, 2**-6) if expected.dtype.name == "bfloat16" else case.rtol
    wide = [array.astype(np.float64) for array in (actual, expected)]
    np.testing.assert_allclose(*wide, rtol=rtol, atol=case.atol)


def check(case, context, form):
    for inputs, outputs in case.data_sets:
        model, feeds = form(case.model, feeds_of(case, inputs))
        results = onnx_backend.prepare(model, context=context).run(feeds)
        compare(case, list(results), as_array(list(outputs)))


def expect_of_each(cases, check_one):
    failures = []
    for case in cases:
        if not re.search(os.environ.get("SWATH_CASES", ""), case.name):
            continue
        try:
            check_one(case)
        except (AssertionError, sw.Error) as error:
            failures.append(f"{case.name}: {' '.join(str(error).split())[:300]}")
    if failures:
        pytest.fail("\n".join([f"{len(failures)} of {len(cases)}:", *failures]), pytrace=False)


def passing(cases):
    return [case for case in cases if not MISSES.fullmatch(case.name)]


def test_99_percent_are_held_to_pass(cases):
    assert len(cases) >= 1300
    assert len(passing(cases)) >= 0.99 * len(cases)


def test_node_cases(cases, context):
    expect_of_each(passing(cases), lambda case: check(case, context, as_published))


@pytest.mark.parametrize("form", [with_constants, folded, with_strides])
def test_node_cases_in_other_forms(cases, form):
    if form is folded:
        cases = [case for case in cases if not NEED_RECOGNITION.fullmatch(case.name)]
    expect_of_each(passing(cases), lambda case: check(case, None, form))


def check_without_elements(case):
    """If ONNX's own evaluator can take a batch of none, Swath gives outputs of the same shapes."""
    feeds = feeds_of(case, case.data_sets[0][0])
    name, first = next(iter(feeds.items()), (None, np.empty(())))
    graph = case.model.graph
    if not all(value.type.HasField("tensor_type") for value in [*graph.input, *graph.output]):
        return
    if first.ndim < 2 or case.name == "test_reversesequence_time":  # axis 0 is no batch
        return
    model = copy.deepcopy(case.model)
    for value in [*model.graph.input, *model.graph.output]:
        value.type.tensor_type.ClearField("shape")
    ours = onnx_backend.prepare(model)
    # Which other inputs have a batch is a guess, and the evaluator accepts some wrong guesses.
    alike = {k: x[:0] if x.shape[:1] == first.shape[:1] else x for k, x in feeds.items()}
    verdicts = []
    for guess in (alike, {**feeds, name: first[:0]}):
        try:
            actual = [y.shape for y in ours.run(guess)]
        except sw.Error as error:
            actual = str(error)
        with contextlib.suppress(Exception):
            expected = ReferenceEvaluator(model).run(None, guess)
            if all(y.size == 0 for y in expected):
                verdicts.append((actual, [y.shape for y in expected]))
    assert not verdicts or any(actual == expected for actual, expected in verdicts), verdicts


@pytest.mark.filterwarnings("ignore")
def test_tensors_without_elements(cases):
    single_nodes = [case for case in passing(cases) if len(case.model.graph.node) == 1]
    expect_of_each(single_nodes, check_without_elements)
