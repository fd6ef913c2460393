"""Corners of ONNX's text, and of the files that tools write, with the answers spelled out."""

import numpy as np
import pytest
from onnx import helper
from onnx_models import expect_as_onnx_runtime, floats, load, parse, steps

import swath as sw

LARGEST = np.finfo(np.float32).max


def run(graph, x, *, opset=21, context=None, **constants):
    (y,) = load(parse(graph, opset=opset, **constants), context=context).run({"x": x}).values()
    return y


def test_stft_takes_a_signal_without_an_axis_for_its_parts():
    model = parse("(float[1, 16] x) => (y) { y = STFT(x, step, window) }", step=4, window=floats(8))
    feeds = {"x": floats(1, 16)}
    assert expect_as_onnx_runtime(model, feeds).run(feeds)["y"].shape == (1, 3, 5, 2)


ONE_CHANNEL = dict(one=np.float32([1]), zero=np.float32([0]))


@pytest.mark.parametrize("before", ["Identity(x)", "Conv(x, w)"])
@pytest.mark.parametrize(
    ("opset", "node", "expected"),
    [
        (11, "y, a, b, c, d = BatchNormalization", [-1, 1]),
        (7, "y, a, b = BatchNormalization", [-1, 1]),
        (6, "y, a, b, c, d = BatchNormalization<is_test = 0>", [-1, 1]),
        (6, "y, a, b, c, d = BatchNormalization<is_test = 1>", [1, 3]),
        (11, 'y, "", "", "", "" = BatchNormalization', [1, 3]),
        (15, "y, a, b = BatchNormalization<training_mode = 1>", [-1, 1]),
        (15, "y, a, b = BatchNormalization", [1, 3]),
    ],
)
def test_batch_norm_with_outputs_that_nothing_reads(before, opset, node, expected):
    graph = f"(float[2, 1, 1] x) => (y) {{ t = {before}  {node}(t, one, zero, zero, one) }}"
    x, w = np.float32([[[1]], [[3]]]), np.float32([[[1]]])
    y = run(graph, x, opset=opset, w=w, **ONE_CHANNEL)
    np.testing.assert_allclose(y.ravel(), expected, atol=1e-4)


def test_batch_norm_takes_a_list_as_one_channel():
    graph = "(float[2] x) => (y) { y, a, b, c, d = BatchNormalization(x, one, zero, zero, one) }"
    y = run(graph, np.float32([1, 3]), opset=11, **ONE_CHANNEL)
    np.testing.assert_allclose(y, [-1, 1], atol=1e-4)


@pytest.mark.parametrize(
    ("node", "name"),
    [
        ("Conv<pads = [1, 1, 1, 1]>(x, w)", "auto_pad"),
        ("ConvTranspose(x, w)", "auto_pad"),
        ("MaxPool<kernel_shape = [2, 2]>(x)", "auto_pad"),
        ("Gelu(x)", "approximate"),
        ("DepthToSpace<blocksize = 2>(x)", "mode"),
        ('Resize(x, "", scales)', "mode"),
        ('Resize(x, "", scales)', "coordinate_transformation_mode"),
    ],
)
def test_an_empty_string_is_the_default(node, name):
    constants = dict(w=floats(4, 4, 3, 3), scales=np.float32([1, 1, 1.5, 2]))
    model = parse(f"(float[1, 4, 4, 4] x) => (y) {{ y = {node} }}", **constants)
    feeds = {"x": floats(1, 4, 4, 4)}
    expected = load(model).run(feeds)["y"]
    model.graph.node[0].attribute.append(helper.make_attribute(name, ""))
    np.testing.assert_array_equal(load(model).run(feeds)["y"], expected)


def test_an_empty_string_is_refused_where_there_is_no_default():
    with pytest.raises(sw.Error, match="direction is empty"):
        load('(uint8[1] x) => (y) { y = BitShift<direction = ""> (x, x) }')


@pytest.mark.parametrize(("opset", "attribute"), [(1, "consumed_inputs = [0]"), (21, "__own = 1")])
def test_attributes_that_onnx_gives_no_meaning(opset, attribute):
    graph = f"(float[2] x) => (y) {{ y = Relu<{attribute}>(x) }}"
    assert run(graph, np.float32([-1, 2]), opset=opset).tolist() == [0, 2]


@pytest.mark.parametrize(
    ("opset", "x", "scale", "attributes", "level"),
    [
        (23, np.float16, np.float16, "", 4),
        (23, np.float32, np.float16, "", 4),
        (23, np.float16, np.float16, "<precision = 1>", 5),
        (21, np.float16, np.float16, "", 5),
    ],
)
def test_quantize_divides_in_the_stated_type(opset, x, scale, attributes, level):
    graph = f"(x) => (y) {{ y = QuantizeLinear{attributes}(x, scale) }}"
    y = run(graph, np.full(40, np.float16(0.45), x), opset=opset, scale=scale(0.1))
    assert y.tolist() == [level] * 40


def test_a_stated_precision_survives_fusion():
    graph = """(uint8[1] x) => (y) {
        real = DequantizeLinear(x, step, zero)
        twice = Add(real, real)
        y = QuantizeLinear<precision = 10>(twice, scale, zero)
    }"""
    step, scale = np.float32(np.float16(0.225)), np.float32(np.float16(0.1))
    y = run(graph, np.uint8([1]), opset=23, step=step, scale=scale, zero=np.uint8(0))
    assert y.tolist() == [4]


@pytest.mark.parametrize("is_fused", [False, True])
@pytest.mark.parametrize(
    ("opset", "node", "expected"),
    [
        (21, "ThresholdedRelu(t)", [0, np.inf, 0]),
        (21, "Shrink(t)", [0, np.inf, -np.inf]),
        (21, "Gelu(t)", [np.nan, np.inf, np.nan]),
        (21, "Mish(t)", [np.nan, np.inf, np.nan]),
        (21, "Relu(t)", [np.nan, np.inf, 0]),
        (9, "Clip<min = 0.0>(t)", [np.nan, LARGEST, 0]),
        (9, "Clip(t)", [np.nan, LARGEST, -LARGEST]),
        (13, "Clip(t, zero)", [np.nan, LARGEST, 0]),
        (13, 'Clip(t, "", zero)', [np.nan, 0, -LARGEST]),
    ],
)
def test_activations_of_nan_and_infinities(opset, node, expected, is_fused, context):
    before = "Conv(x, w)" if is_fused else "Identity(x)"
    graph = f"(float[1, 1, 3] x) => (y) {{ t = {before}  y = {node} }}"
    constants = dict(w=np.float32([[[1]]]), zero=np.float32(0))
    model = load(parse(graph, opset=opset, **constants), context=context)
    feeds = {"x": np.float32([[[np.nan, np.inf, -np.inf]]])}
    assert len(steps(model, feeds)) == 1
    np.testing.assert_array_equal(model.run(feeds)["y"].ravel(), np.float32(expected))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("inputs", ["x", "x, low"])
def test_an_absent_bound_is_the_end_of_the_type(dtype, inputs):
    y = run(f"(x) => (y) {{ y = Clip({inputs}) }}", dtype([np.inf]), low=dtype(0))
    assert y.tolist() == [np.finfo(dtype).max]


@pytest.mark.parametrize(
    ("part", "dtype", "shape"),
    [
        ("Constant<value_ints = [1, 2]>()", np.int64, (0, 2)),
        ("Identity(i)", np.int64, (0,)),
        ("Shape(x)", np.int64, (0, 2)),
        ("Gather(x, i)", np.float32, (0, 3)),
        ("IsNaN(x)", np.bool_, (0, 0, 3)),
        ("NonZero(state)", np.int64, (0, 0, 0)),
    ],
)
@pytest.mark.parametrize("control", ['none, ""', '"", never'])
def test_a_loop_without_trips_gives_its_undeclared_outputs_their_form(control, part, dtype, shape):
    graph = f"""(float[n, 3] x) => (y) {{
        last, y = Loop({control}, x) <body = trip (i, more, state) => (again, next, part) {{
            again = Identity(more)
            next = Neg(state)
            part = {part}
        }}>
    }}"""
    y = run(graph, floats(0, 3), none=0, never=False)
    assert (y.dtype, y.shape) == (dtype, shape)


@pytest.mark.parametrize(
    ("opset", "node", "x", "shape"),
    [
        (21, "Scan<num_scan_inputs = 1, BODY>(x)", (0, 3), (0, 3)),
        (21, "Scan<num_scan_inputs = 1, scan_output_axes = [1], BODY>(x)", (0, 3), (3, 0)),
        (8, 'Scan<num_scan_inputs = 1, BODY>("", x)', (2, 0, 3), (2, 0, 3)),
        (8, 'Scan<num_scan_inputs = 1, BODY>("", x)', (0, 2, 3), (0, 2, 3)),
    ],
)
def test_a_scan_without_steps_gives_its_undeclared_outputs_their_form(opset, node, x, shape):
    node = node.replace("BODY", "body = step (row) => (part) { part = Cast<to = 6>(row) }")
    y = run(f"(x) => (y) {{ y = {node} }}", floats(*x), opset=opset)
    assert (y.dtype, y.shape) == (np.int32, shape)


def test_mapping_an_empty_sequence_gives_an_empty_one():
    graph = """(x) => (y) {
        rows = SplitToSequence(x)
        mapped = SequenceMap(rows) <body = each (row) => (part) { part = Shape(row) }>
        y = SequenceLength(mapped)
    }"""
    assert run(graph, floats(0, 3)) == 0


@pytest.mark.parametrize("inputs", ["none, x", "x, none", "none, x, none, x"])
def test_a_part_that_adds_nothing_to_a_concat_may_have_other_lengths(inputs):
    graph = f"(float[a, b] none, float[c, d] x) => (y) {{ y = Concat<axis = 0>({inputs}) }}"
    samples = ({"none": floats(0, width), "x": floats(2, 3)} for width in (0, 5))
    expect_as_onnx_runtime(parse(graph), *samples)
