"""Graphs on which a pass, the placement of values or bands could change the answer."""

import time

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_models import expect_as_onnx_runtime, floats, load, parse, steps

import swath as sw

F32 = np.float32
LOWEST = np.finfo(F32).min


def run(model, **feeds):
    return list(load(model).run(feeds).values())


def expect_as_without_passes(model, rtol=1e-5, **feeds):
    plain = load(model, disabled_passes=sw.pass_names()).run(feeds).values()
    for actual, expected in zip(run(model, **feeds), plain, strict=True):
        assert actual.shape == expected.shape
        tolerance = rtol * np.abs(expected[np.isfinite(expected)]).max(initial=0)
        np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)


LEVELS = {"one": F32(1), "two": F32(2), "zero": np.uint8(0)}


def test_a_quantized_concat_leaves_its_parts_as_they_are():
    graph = """(float[2] x) => (uint8[4] y, uint8[2] q, uint8[6] z) {
        q = QuantizeLinear(x, one, zero)
        d = DequantizeLinear(q, one, zero)
        c = Concat <axis = 0> (d, d)
        y = QuantizeLinear(c, two, zero)
        e = DequantizeLinear(y, two, zero)
        f = Concat <axis = 0> (e, d)
        z = QuantizeLinear(f, one, zero)
    }"""
    y, q, z = run(parse(graph, **LEVELS), x=F32([8, 16]))
    assert (y.tolist(), q.tolist(), z.tolist()) == ([4, 8, 4, 8], [8, 16], [8, 16] * 3)


@pytest.mark.parametrize(
    "branch",
    [
        "b = Conv(a, v) t = Add(a, b)",
        "b = Conv(a, v) t = Concat <axis = 1> (b, a)",
        "b = MaxPool <kernel_shape = [1, 1]> (a) t = Mul(b, a)",
        "b = Conv(a, v) r = Transpose <perm = [0, 1, 3, 2]> (a) t = Sub(b, r)",
    ],
)
def test_bands_keep_a_value_that_a_branch_reads_twice(branch):
    graph = f"""(float[1, 8, 128, 128] x) => (y) {{
        size = Size(x)
        any = Greater(size, none)
        a = Conv(x, w)
        y = If <then_branch = g () => (t) {{ {branch} }},
                else_branch = h () => (e) {{ e = Identity(a) }}> (any)
    }}"""
    model = parse(graph, none=np.int64(0), w=floats(32, 8, 1, 1), v=floats(32, 32, 1, 1))
    expect_as_without_passes(model, x=floats(1, 8, 128, 128))


def test_bands_reach_into_a_branch_that_reads_a_value_once():
    graph = """(float[1, 8, 256, 256] x) => (y) {
        a = Conv(x, w)
        y = If <then_branch = g () => (t) { t = Conv(a, v) },
                else_branch = h () => (e) { e = Add(a, a) }> (yes)
    }"""
    model = parse(graph, yes=True, w=floats(32, 8, 1, 1), v=floats(8, 32, 1, 1))
    feeds = {"x": floats(1, 8, 256, 256)}
    assert steps(load(model, context=sw.Context(1)), feeds) == ["Conv > Conv"]
    expect_as_without_passes(model, **feeds)


@pytest.mark.parametrize("op", ["MatMul", "Gemm", "Conv", "ConvTranspose"])
@pytest.mark.parametrize(
    "after",
    [
        "y = Mul(p, lowest)",
        "y = Div(p, tiny)",
        "h = Mul(p, lowest) y = Mul(h, lowest)",
        "s = Mul(p, tiny) t = Mul(s, tiny) h = Mul(t, lowest) y = Mul(h, lowest)",
    ],
)
@pytest.mark.parametrize("x", [0, 1e-30])
def test_extreme_factors_do_not_overflow_by_being_folded(op, after, x):
    shape = [1, 1, 1, 1] if "Conv" in op else [1, 1]
    graph = f"(float{shape} x) => (y) {{ p = {op}(x, w) {after} }}"
    model = parse(graph, w=np.full(shape, 2, F32), lowest=LOWEST, tiny=F32(2e-39))
    feeds = {"x": np.full(shape, x, F32)}
    expect_as_without_passes(model, **feeds)
    assert x != 0 or run(model, **feeds)[0].item() == 0


@pytest.mark.parametrize(
    "after",
    ["y = BatchNormalization(p, one, zero, level, zero)", "d = Sub(p, level) y = Mul(d, large)"],
)
def test_a_constant_channel_still_cancels_its_mean(after):
    graph = f"(float[1, 1, 2, 2] x) => (y) {{ p = Conv(x, w) {after} }}"
    lists = {"one": F32([1]), "zero": F32([0]), "level": F32([255]), "large": F32([316.23])}
    model = parse(graph, w=np.ones((1, 1, 1, 1), F32), **lists)
    assert not run(model, x=np.full((1, 1, 2, 2), 255, F32))[0].any()


def test_extreme_factors_stay_where_they_are_in_attention():
    graph = """(float[2, 2] q, float[2, 2] k, float[2, 2] v) => (y) {
        a = Mul(q, tiny)
        b = Mul(k, tiny)
        s = MatMul(a, b)
        p = Softmax(s)
        y = MatMul(p, v)
    }"""
    q, k, v = (floats(2, 2, seed=seed) for seed in range(3))
    expect_as_without_passes(parse(graph, tiny=F32(1e-19)), q=q * F32(1e20), k=k * F32(1e20), v=v)


def layer_norm(shape, scale, bias, opset=13, lined_up=""):
    spread = "<broadcast = 1>" if opset < 7 else ""
    graph = f"""(float{shape} x) => (y) {{
        mean = ReduceMean <axes = [-1]> (x)
        centred = Sub {spread} (x, mean)
        squares = Mul(centred, centred)
        variance = ReduceMean <axes = [-1]> (squares)
        sum = Add {spread} (variance, epsilon)
        root = Sqrt(sum)
        ratio = Div {spread} (centred, root)
        scaled = Mul {lined_up or spread} (ratio, scale)
        y = Add {spread} (scaled, bias)
    }}"""
    return parse(graph, opset=opset, epsilon=F32(1e-5), scale=F32(scale), bias=F32(bias))


def test_a_layer_norm_whose_scale_or_bias_widens_it():
    assert run(layer_norm([1, 1], [2, 3], [10, 20]), x=F32([[5]]))[0].tolist() == [[10, 20]]
    assert run(layer_norm([2, 1], [2], [10, 20]), x=F32([[5], [6]]))[0].tolist() == [[10, 20]] * 2


def test_broadcasting_along_a_named_axis_is_not_taken_for_the_usual_kind():
    x = floats(2, 3, 3)
    model = layer_norm([2, 3, 3], [1, 2, 3], [0, 0, 0], 6, "<broadcast = 1, axis = 1>")
    centred = x - x.mean(-1, keepdims=True)
    expected = centred / np.sqrt(centred.var(-1, keepdims=True) + 1e-5) * F32([[1], [2], [3]])
    np.testing.assert_allclose(run(model, x=x)[0], expected, atol=1e-5)

    for nodes in [
        "s = MatMul(x, x) m = Add <broadcast = 1, axis = 1> (s, c) p = Softmax <axis = 2> (m)"
        " y = MatMul(p, x)",
        "p = MatMul(x, w) y = Mul <broadcast = 1, axis = 1> (p, c)",
        "p = MatMul(x, w) y = Add <broadcast = 1, axis = 1> (p, c)",
    ]:
        graph = f"(float[2, 3, 3] x) => (y) {{ {nodes} }}"
        expect_as_without_passes(parse(graph, opset=6, c=F32([1, 2, 3]), w=floats(3, 3)), x=x)


def test_a_power_near_two_is_no_square():
    graph = """(float16[1, 4] x) => (y) {
        mean = ReduceMean <axes = [-1]> (x)
        centred = Sub(x, mean)
        powers = Pow(centred, exponent)
        variance = ReduceMean <axes = [-1]> (powers)
        sum = Add(variance, one)
        root = Sqrt(sum)
        ratio = Div(centred, root)
        scaled = Mul(ratio, ones)
        y = Add(scaled, ones)
    }"""
    half = np.float16
    model = parse(graph, opset=13, exponent=half(2.002), one=half(1), ones=np.ones(4, half))
    assert np.isnan(run(model, x=half([[1, 2, 3, 4]]))[0]).all()


@pytest.mark.parametrize(
    ("op", "x_shape", "w_shape"),
    [
        ("MatMul", [1, 40_000], [40_000, 1]),
        ("Gemm", [1, 40_000], [40_000, 1]),
        ("Conv", [1, 10_000, 2, 2], [1, 10_000, 2, 2]),
    ],
)
@pytest.mark.parametrize("fed", [False, True])
@pytest.mark.parametrize("quantizes", [False, True])
def test_sums_too_long_for_32_bits_run_in_floats(op, x_shape, w_shape, fed, quantizes):
    end = "q = QuantizeLinear(p, wide, zero) y = DequantizeLinear(q, wide, zero)"
    graph = f"""(uint8{x_shape} x {f", uint8{w_shape} w" * fed}) => (y) {{
        a = DequantizeLinear(x, one, zero)
        b = DequantizeLinear(w, one, zero)
        p = {op}(a, b)
        {end if quantizes else "y = Identity(p)"}
    }}"""
    w = {"w": np.full(w_shape, 250, np.uint8)}
    model = parse(graph, wide=F32(1e5), **LEVELS, **({} if fed else w))
    (y,) = run(model, x=np.ones(x_shape, np.uint8), **(w if fed else {}))
    assert y.item() == 10_000_000


@pytest.mark.parametrize(
    ("middle", "scale"),
    [
        ("s = Add(a, a) p = Clip(s, nan, two)", 1),
        ("s = Mul(a, a) p = Clip(s, one, nan)", 1),
        ("p = Softmax(a)", 1e-11),
    ],
)
def test_what_an_integer_form_cannot_hold_runs_in_floats(middle, scale):
    graph = f"""(uint8[1, 3] x) => (y) {{
        a = DequantizeLinear(x, one, zero)
        {middle}
        y = QuantizeLinear(p, scale, zero)
    }}"""
    model = parse(graph, nan=F32("nan"), scale=F32(scale), **LEVELS)
    expect_as_without_passes(model, x=np.uint8([[0, 3, 200]]))


def test_a_file_cannot_name_a_fused_node_type():
    model = parse("(float[2, 2] x) => (y) { y = swath.MatMul(x, x) }")
    model.opset_import.append(helper.make_opsetid("swath", 1))
    with pytest.raises(sw.Error, match="swath.MatMul: the operator is not supported"):
        load(model)


def test_a_loop_does_not_carry_what_it_passes_on_unchanged():
    graph = """(float[2, 8] x, float[2, 8] shift, int64 trips) => (y, same, also, piled) {
        y, same, also, piled = Loop(trips, yes, x, w, shift) <body = g (
            int64 i, bool go, float[2, 8] state, float[8, 8] weights, float[2, 8] added
        ) => (go_on, next, kept, added, part) {
            go_on = Identity(go)
            product = MatMul(state, weights)
            sum = Add(product, added)
            next = Tanh(sum)
            copy = Identity(weights)
            kept = Identity(copy)
            part = Identity(next)
        }>
    }"""
    model = parse(graph, yes=True, w=floats(8, 8))
    samples = [
        {"x": floats(2, 8), "shift": floats(2, 8, seed=1), "trips": np.array(trips)}
        for trips in (3, 1)
    ]
    ours = expect_as_onnx_runtime(model, *samples)
    layers = ours.profile(samples[0])
    assert [(layer.op, layer.depth) for layer in layers] == [("Loop", 0), ("MatMul+Add+Tanh", 1)]
    assert layers[1].flops == 3 * 2 * 2 * 8 * 8
    assert 0 < layers[1].seconds < layers[0].seconds


def test_steps_after_a_shape_that_depends_on_data_are_planned():
    graph = """(float[1, 8, 300, 256] x, int64[1] end) => (y) {
        cut = Slice(x, start, end, rows)
        a = Conv(cut, w)
        y = Conv(a, v)
    }"""
    model = parse(graph, start=[0], rows=[2], w=floats(32, 8, 1, 1), v=floats(8, 32, 1, 1))
    samples = [{"x": floats(1, 8, 300, 256), "end": np.array([end])} for end in (290, 7, 290)]
    ours = expect_as_onnx_runtime(model, *samples, context=sw.Context(1))
    assert steps(ours, samples[0]) == ["Slice", "Conv > Conv"]


def test_any_number_of_shapes_may_depend_on_data():
    cuts = " ".join(f"n{i} = Neg(x{i}) x{i + 1} = Slice(n{i}, start, end)" for i in range(40))
    model = parse(f"(float[100] x0, int64[1] end) => (x40, x20) {{ {cuts} }}", start=[0])
    expect_as_onnx_runtime(model, *({"x0": floats(100), "end": np.array([n])} for n in (-1, -2)))


def seconds_to_load_subtractions(count):
    nodes = []
    for i in range(count):
        nodes += [
            helper.make_node("DequantizeLinear", [f"q{i}", "one", "zero"], [f"d{i}"]),
            helper.make_node("Sub", [f"d{i}", "d0"], [f"s{i}"]),
            helper.make_node("QuantizeLinear", [f"s{i}", "one", "zero"], [f"q{i + 1}"]),
        ]
    graph = helper.make_graph(
        nodes,
        "long",
        [helper.make_tensor_value_info("q0", TensorProto.UINT8, [1])],
        [helper.make_empty_tensor_value_info(f"q{count}")],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in LEVELS.items()],
    )
    contents = onnx.helper.make_model(graph).SerializeToString()
    start = time.process_time()
    sw.Model(contents, context=sw.Context(1))
    return time.process_time() - start


def test_loading_takes_linear_time_when_nodes_share_a_scale():
    # Twenty times the nodes would take 400 times as long if the time were quadratic.
    assert seconds_to_load_subtractions(20_000) < 100 * seconds_to_load_subtractions(1_000)


def spelled_out_atan2(inputs, nodes="", half_turn=np.pi, **constants):
    return parse(
        f"""({inputs}) => (phase) {{ {nodes}
            slope = Div(y, x)  angle = Atan(slope)
            up = Add(angle, pi)  down = Sub(angle, pi)
            above = Greater(y, zero)  left = Less(x, zero)
            behind = Where(above, up, down)  phase = Where(left, behind, angle)
        }}""",
        pi=F32(half_turn),
        zero=F32(0),
        **constants,
    )


def test_the_spelled_out_atan2_is_the_real_one():
    x = np.array([0, -0.0, 2, -3, np.inf, np.nan], F32)
    y = x[:, None]
    expected = np.where((x == 0) & (y == 0), 0, np.arctan2(y, x))
    inputs = "float[n, 1] y, float[n] x"
    np.testing.assert_allclose(run(spelled_out_atan2(inputs), y=y, x=x)[0], expected, rtol=1e-6)
    expect_as_without_passes(spelled_out_atan2(inputs, half_turn=3.14), y=y, x=x)


@pytest.mark.parametrize("length", [16, 20, 22, 400])
def test_the_phase_of_a_real_bin_is_zero_or_pi(length):
    """As in PyTorch. An imaginary part of -0, or a rounding error, would give -pi."""
    nodes = """bins = STFT(sound, step, "", length)
        x = Gather<axis = 3>(bins, real)  y = Gather<axis = 3>(bins, imaginary)"""
    numbers = {"step": 5, "length": length, "real": 0, "imaginary": 1}
    model = spelled_out_atan2("float[1, 2000] sound", nodes, **numbers)
    sound = floats(1, 2000) * (np.arange(2000) < 1500)
    (phase,) = run(model, sound=sound)
    assert set(phase[..., [0, -1]].ravel()) == {0, F32(np.pi)}
    assert not phase[0, -1].any()


def test_an_adaptive_norm_and_a_snake_are_one_step_each():
    model = parse(
        """(float[2, 3, n] x, float[2, 3, 1] scale, float[2, 3, 1] shift) => (y) {
            mean = ReduceMean(x, axes)  centred = Sub(x, mean)  squares = Mul(centred, centred)
            variance = ReduceMean(squares, axes)  sum = Add(variance, epsilon)  spread = Sqrt(sum)
            plain = Div(centred, spread)  scaled = Mul(scale, plain)  t = Add(scaled, shift)
            angle = Mul(a, t)  wave = Sin(angle)  square = Pow(wave, two)  bump = Mul(b, square)
            y = Add(t, bump)
        }""",
        **{"axes": [2], "epsilon": F32(1e-5), "two": F32(2)},
        **{"a": floats(1, 3, 1, seed=1), "b": floats(3, 1, seed=2)},
    )
    feeds = {"x": floats(2, 3, 50), "scale": floats(2, 3, 1), "shift": floats(2, 3, 1, seed=3)}
    assert steps(expect_as_onnx_runtime(model, feeds), feeds) == ["Standardization", "Snake"]
