"""Models as ONNX Runtime's quantizer writes them, and the passes that keep them in integers."""

import re

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx_models import expect_as_onnx_runtime, floats, load, parse, steps
from onnxruntime.quantization import QuantFormat, QuantType, quantize_dynamic
from quantized import quantize_static
from trained_models import cached, image_batch, photo

import swath as sw

PASSES = [name for name in sw.pass_names() if "quantized" in name]
MOVERS = {"MaxPool", "Reshape", "Transpose", "Pad", "Resize", "Gather", "Slice", "Split", "Flatten"}


def distance(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def float_steps(model, feeds):
    integer = re.compile(r"QLinear|QGemm|(Q|Deq)uantizeLinear")
    return [op for op in steps(model, feeds) if not integer.search(op) and op not in MOVERS]


def network():
    """Every operator that the quantizer has an integer form for."""
    graph = """(float[1, 3, 20, 20] x) => (float[1, 10] y) {
        c0 = Conv <pads = [1, 1, 1, 1]> (x, w0, b0)
        r0 = Relu(c0)
        p = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (r0)
        c1 = Conv <pads = [1, 1, 1, 1], group = 24> (p, w1, b0)
        r1 = Clip(c1, zero, six)
        c2 = Conv(r1, w2)
        sum = Add(c2, p)
        leaky = LeakyRelu <alpha = 0.1> (sum)
        mean = GlobalAveragePool(leaky)
        gate = Sigmoid(mean)
        gated = Mul(leaky, gate)
        joined = Concat <axis = 1> (gated, p)
        small = AveragePool <kernel_shape = [3, 3], strides = [3, 3]> (joined)
        rows = Reshape(small, shape)
        scores = MatMul(rows, w3)
        shares = Softmax(scores)
        flat = Flatten(shares)
        y = Gemm <transB = 1> (flat, w4, b4)
    }"""
    shapes = {"w0": (24, 3, 3, 3), "b0": (24,), "w1": (24, 1, 3, 3), "w2": (24, 24, 1, 1)}
    shapes |= {"w3": (9, 5), "w4": (10, 240), "b4": (10,)}
    weights = {name: floats(*shape, seed=len(shape)) / 4 for name, shape in shapes.items()}
    bounds = {"zero": np.float32(0), "six": np.float32(6)}
    return parse(graph, opset=17, shape=[1, 48, 9], **bounds, **weights)


# Enough that a few ties which round the other way do not decide a distance.
SAMPLES = [{"x": floats(1, 3, 20, 20, seed=seed)} for seed in range(32)]


def expect_as_close_as_onnx_runtime(ours, source, path, samples, slack):
    def answers(run):
        return np.concatenate([run(feeds) for feeds in samples])

    original, peer = onnxruntime.InferenceSession(source), onnxruntime.InferenceSession(path)
    exact = answers(lambda feeds: original.run(None, feeds)[0])
    actual = answers(lambda feeds: next(iter(ours.run(feeds).values())))
    peers = answers(lambda feeds: peer.run(None, feeds)[0])
    assert distance(actual, exact) <= slack * distance(peers, exact)
    return actual


@pytest.fixture
def files(tmp_path):
    onnx.save(network(), tmp_path / "float.onnx")
    return tmp_path / "float.onnx", tmp_path / "quantized.onnx"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"per_channel": True, "activation_type": QuantType.QUInt8},
        {"activation_type": QuantType.QUInt8, "weight_type": QuantType.QUInt8},
        {"per_channel": True, "extra_options": {"ActivationSymmetric": True}},
        {"extra_options": {"AddQDQPairToWeight": True, "QuantizeBias": False}},
        {"extra_options": {"UseQDQContribOps": True}},
        {"quant_format": QuantFormat.QOperator},
        {"quant_format": QuantFormat.QOperator, "activation_type": QuantType.QUInt8},
        {"quant_format": QuantFormat.QOperator, "per_channel": True},
    ],
    ids=str,
)
def test_static_quantization_stays_in_integers(files, options):
    quantize_static(*files, SAMPLES, **options)
    ours = sw.Model(files[1])
    actual = expect_as_close_as_onnx_runtime(ours, *files, SAMPLES, 1.1)
    assert float_steps(ours, SAMPLES[0]) == []
    assert "QLinearConv+QLinearAdd" in steps(ours, SAMPLES[0])
    for tier in sw.cpu_info().tiers:
        other = sw.Model(files[1], context=sw.Context(threads=3, isa=tier))
        np.testing.assert_array_equal(other.run(SAMPLES[0])["y"], actual[:1])
    expect_as_close_as_onnx_runtime(
        sw.Model(files[1], disabled_passes=PASSES), *files, SAMPLES, 1.1
    )


@pytest.mark.parametrize("form", [QuantFormat.QDQ, QuantFormat.QOperator])
def test_inner_tensors_take_the_type_that_the_kernels_read(files, form):
    changed = []
    for kind in [QuantType.QInt8, QuantType.QUInt8]:
        quantize_static(*files, SAMPLES, quant_format=form, activation_type=kind)
        chosen = sw.Model(files[1])
        saved = sw.Model(files[1], disabled_passes=["choose_quantized_types"])
        np.testing.assert_array_equal(chosen.run(SAMPLES[0])["y"], saved.run(SAMPLES[0])["y"])
        pairs = zip(chosen.profile(SAMPLES[0]), saved.profile(SAMPLES[0]), strict=True)
        changed.append(any(str(a.output) != str(b.output) for a, b in pairs))
    assert sorted(changed) == [False, True]


def test_sixteen_bit_activations_run_as_floats(files):
    quantize_static(*files, SAMPLES, activation_type=QuantType.QUInt16)
    expect_as_close_as_onnx_runtime(sw.Model(files[1]), *files, SAMPLES, 1.1)


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("weight_type", [QuantType.QInt8, QuantType.QUInt8])
def test_dynamic_quantization(files, per_channel, weight_type):
    quantize_dynamic(*files, per_channel=per_channel, weight_type=weight_type)
    fused = sw.Model(files[1])
    apart = sw.Model(files[1], disabled_passes=["fuse_dynamic_quantized"])
    expect_as_close_as_onnx_runtime(fused, *files, SAMPLES, 1.1)
    np.testing.assert_array_equal(fused.run(SAMPLES[0])["y"], apart.run(SAMPLES[0])["y"])
    assert {"ConvInteger", "MatMulInteger"} <= set(steps(apart, SAMPLES[0]))
    left = set(steps(fused, SAMPLES[0]))
    assert {"QLinearConv+Add", "QLinearMatMul+Add"} <= left
    assert not left & {"ConvInteger", "MatMulInteger", "Cast"}


def between_quantizers(nodes, scale, dtype):
    """`nodes` make `r` from `a` and `b`, which stand for the inputs. `y` is `r` quantized."""
    name = np.dtype(dtype).name
    graph = f"""({name}[2, 4, 5, 6] p, {name}[2, 4, 5, 6] q) => ({name} y) {{
        a = DequantizeLinear(p, sa, za)
        b = DequantizeLinear(q, sb, zb)
        w = DequantizeLinear <axis = 0> (levels, scales, zeros)
        m = DequantizeLinear <axis = -1> (matrix, scales, zeros)
        bias = DequantizeLinear <axis = 0> (steps, scales)
        {nodes}
        y = QuantizeLinear(r, sy, zy)
    }}"""
    random = np.random.default_rng(1)
    middle = np.iinfo(dtype).max - 127
    return parse(
        graph,
        sa=np.float32(scale),
        sb=np.float32(0.017),
        sy=np.float32(0.029),
        za=dtype(middle - 20),
        zb=dtype(middle + 9),
        zy=dtype(middle - 3),
        levels=random.integers(-128, 128, (4, 4, 3, 3), np.int8),
        matrix=random.integers(-128, 128, (6, 4), np.int8),
        scales=np.float32([0.0011, -0.0023, 0.0037, 0.0009]),
        zeros=np.int8([0, 5, -7, 0]),
        steps=np.int32([100, -200, 300, 0]),
        gain=np.float32([0.7, -1.3, 0, 2.1]),
        shift=np.float32([0.1, 0.4, -0.6, 0]),
        variance=np.float32([1.1, 0.3, 2, 4]),
        low=np.float32(-1),
        high=np.float32(0.5),
        pads=[0, 0, 1, 2, 0, 0, 2, 1],
        twice=np.float32([1, 1, 2, 2]),
        picks=[3, 0],
        flat=[40, 6],
        deep=np.full((1, 1, 1, 1, 1), 0.3, np.float32),
        mask=random.random((5, 1)) < 0.5,
    )


IN_INTEGERS = [
    "r = Conv <pads = [1, 0, 2, 1], strides = [2, 1]> (a, w, bias)",
    "c = Conv(a, w) r = Clip(c, low, high)",
    "r = MatMul(a, m)",
    "t = Transpose <perm = [0, 1, 3, 2]> (b) r = MatMul(a, t)",
    "f = Reshape(a, flat) r = Gemm <alpha = 0.5> (f, m, bias)",
    "f = Reshape(a, flat) g = Reshape(b, flat) r = Gemm <transA = 1, alpha = 0.1> (f, g)",
    "s = Add(a, b) r = Relu(s)",
    "r = BatchNormalization(a, gain, shift, scales, variance)",
    "n = BatchNormalization <epsilon = 0.5> (a, gain, shift, shift, variance) r = Relu(n)",
    "r = BatchNormalization(a, gain, shift, shift, gain)",  # one variance is negative
    "r = Sub(a, b)",
    "r = Mul(a, a)",
    "r = Concat <axis = -2> (a, b, a)",
    "r = Where(mask, a, b)",
    "r = Softmax <axis = 1> (a)",
    "r = HardSwish(a)",
    "r = Clip(a, low, high)",
    "r = Pad(a, pads)",
    'r = Resize <mode = "nearest"> (a, "", twice)',
    "r = Gather <axis = 2> (a, picks)",
    "s, t = Split <axis = 1, num_outputs = 2> (a) r = Add(s, t)",
    "s = Shape(a) r = Reshape(b, s)",
    "s = Sigmoid(a) r = Mul(a, s)",
    "d = Div(a, high) e = Erf(d) s = Sub(low, e) r = Mul(s, a)",
    "r = Add(deep, a)",
]
WITH_POSITIVE_SCALES = [
    "r = MaxPool <kernel_shape = [2, 2]> (a)",
    "r = AveragePool <kernel_shape = [2, 3], pads = [1, 1, 0, 1], count_include_pad = 1> (a)",
    "r = GlobalAveragePool(a)",
]
IN_FLOATS = [
    "r = Pad(a, pads, high)",
    'r = Resize <mode = "linear"> (a, "", twice)',
    "s = Add(a, b) r = Mul(s, s)",
    "s = Sigmoid(a) r = Mul(b, s)",
    "c = Conv(a, w) d = Relu(c) r = Add(c, d)",
    "t = Transpose <perm = [1, 0, 2, 3]> (w) r = Conv(a, t)",
    "f = Reshape(a, flat) r = Gemm <beta = 2.0> (f, m, bias)",
]


@pytest.mark.parametrize("nodes", IN_INTEGERS + WITH_POSITIVE_SCALES + IN_FLOATS)
@pytest.mark.parametrize(
    ("scale", "dtype"), [(0.021, np.uint8), (0.021, np.int8), (-0.021, np.int8)]
)
def test_one_fused_operator_is_within_a_step_of_the_floats(nodes, scale, dtype, rng):
    model = between_quantizers(nodes, scale, dtype)
    feeds = {name: rng.integers(0, 256, (2, 4, 5, 6)).astype(dtype) for name in "pq"}
    fused = load(model)
    actual = fused.run(feeds)["y"]
    expected = load(model, disabled_passes=PASSES).run(feeds)["y"]
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert len(np.unique(expected)) > 4
    apart = np.abs(actual.astype(int) - expected)
    assert apart.max() <= 1
    assert apart.mean() < 0.05
    stays = nodes in IN_INTEGERS or (nodes in WITH_POSITIVE_SCALES and scale > 0)
    assert ("QuantizeLinear" not in steps(fused, feeds)) == stays


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_a_chain_from_one_tensor_becomes_one_table(dtype, context, rng):
    nodes = """g = Sigmoid(a) levels_g = QuantizeLinear(g, sb, zb)
        gate = DequantizeLinear(levels_g, sb, zb)
        s = Mul(a, gate) levels_s = QuantizeLinear(s, sy, za)
        silu = DequantizeLinear(levels_s, sy, za)
        r = Div(silu, high)"""
    model = between_quantizers(nodes, 0.021, dtype)
    feeds = {name: rng.integers(0, 256, (2, 4, 5, 6)).astype(dtype) for name in "pq"}
    fused = load(model, context=context)
    apart = load(model, disabled_passes=["tabulate_quantized"])
    np.testing.assert_array_equal(fused.run(feeds)["y"], apart.run(feeds)["y"])
    assert steps(fused, feeds) == ["swath.QLinearTable"]
    assert "Div" in steps(apart, feeds)


def test_a_tensor_that_fusion_removes_can_be_asked_for(rng):
    model = between_quantizers("c = Conv(a, w) r = Relu(c)", 0.02, np.uint8)
    feeds = {name: rng.integers(0, 256, (2, 4, 5, 6), np.uint8) for name in "pq"}
    actual = load(model).run(feeds, outputs=["a", "c", "y"])
    expected = load(model, disabled_passes=PASSES).run(feeds, outputs=["a", "c", "y"])
    np.testing.assert_array_equal(actual["a"], expected["a"])
    assert distance(actual["c"], expected["c"]) < 1e-6


@pytest.mark.parametrize(
    "node",
    [
        "QLinearWhere(mask, x, s, z, x, t, z, t, z)",
        "QLinearGlobalAveragePool <channels_last = 1> (x, s, z, t, z)",
        "QLinearAveragePool <channels_last = 1, kernel_shape = [3, 1]> (x, s, z, t, z)",
        "QLinearAdd(x, s, z, x, t, z, s)",
    ],
)
def test_rarer_forms_of_onnx_runtimes_operators(node, rng):
    model = parse(
        f"(uint8[2, 3, 5, 4] x) => (uint8[?, ?, ?, ?] y) {{ y = com.microsoft.{node} }}",
        s=np.float32(0.0213),
        t=np.float32(0.0371),
        z=np.uint8(77),
        mask=rng.random((5, 4)) < 0.5,
    )
    expect_as_onnx_runtime(model, {"x": rng.integers(0, 256, (2, 3, 5, 4), np.uint8)})


def test_zero_points_for_each_row_and_column(rng):
    a, b = rng.integers(0, 256, (2, 3, 9), np.uint8), rng.integers(-128, 128, (9, 4), np.int8)
    rows, columns = np.uint8([1, 200, 30]), np.int8([0, -5, 9, 127])
    graph = "(uint8[2, 3, 9] a) => (int32 y) { y = MatMulInteger(a, b, rows, columns) }"
    actual = load(parse(graph, b=b, rows=rows, columns=columns)).run({"a": a})["y"]
    expected = (a.astype(int) - rows[:, None]) @ (b.astype(int) - columns)
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        ("MatMulInteger(x, w, signed)", "must have its tensor's type"),
        ("MatMulInteger(x, w, three)", "must have one element"),
        ("MatMulInteger(x, x)", "cannot multiply"),
        ("MatMulInteger(one, w)", "cannot multiply"),
        ("QLinearMatMul(x, one, z, w, one, signed, nought, z)", "scale of the output is 0"),
        ("QLinearMatMul(x, one, z, w, one, signed, one, one)", "zero point is float32"),
        ("QLinearMatMul(x)", "input 3 is missing"),
        ("ConvInteger(x, w)", "two channel axes"),
        ("DequantizeLinear(x, one, signed)", "must have its tensor's type"),
        ("com.microsoft.QLinearAdd(x, one, z, x, z, z, one, z)", "a scale must be a float"),
        ("com.microsoft.QLinearConcat <axis = 0> (one, z, x)", "three for each part"),
    ],
)
def test_refusals(node, cause):
    constants = {"w": np.ones((3, 2), np.int8), "three": np.uint8([1, 2, 3]), "z": np.uint8(0)}
    constants |= {"signed": np.int8(0), "one": np.float32(1), "nought": np.float32(0)}
    model = parse(f"(uint8[2, 3] x) => (int32 y) {{ y = {node} }}", **constants)
    with pytest.raises(sw.Error, match=cause):
        load(model).run({"x": np.ones((2, 3), np.uint8)})


@pytest.mark.full
def test_a_trained_resnet_is_as_close_to_its_floats_as_in_onnx_runtime(tmp_path):
    def export(path):
        import timm
        import torch

        trained = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
        example = (torch.zeros(1, 3, 224, 224),)
        torch.onnx.export(trained, example, path, input_names=["x"], opset_version=17, dynamo=False)

    mean, deviation = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    names = ["chelsea", "coffee", "rocket", "astronaut", "camera", "coins", "brick", "grass"]
    images = [((image_batch([photo(n)], 224, 224) + 1) / 2 - mean) / deviation for n in names]
    source, path = cached("resnet18.a1_in1k.onnx", export), tmp_path / "quantized.onnx"
    quantize_static(source, path, [{"x": x} for x in images], per_channel=True)
    samples = [{"x": x} for x in images] + [{"x": x[..., ::-1].copy()} for x in images]

    ours = sw.Model(path)
    scores = expect_as_close_as_onnx_runtime(ours, source, path, samples, 1.02)
    assert 281 <= scores[0].argmax() <= 285  # ImageNet's cats
    assert float_steps(ours, samples[0]) == []
