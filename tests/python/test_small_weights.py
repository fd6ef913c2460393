"""Weights of 2 to 16 bits: the answers beside ONNX Runtime's, and that they are never expanded."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx_models import expect_as_onnx_runtime, floats, load, parse
from test_model_memory import growth

import swath as sw

PASSES = ["keep_weights_small", "keep_folded_weights_small"]
NAMES = {np.float32: "float", np.float16: "float16"}
TOLERANCES = {np.float32: 1e-5, np.float16: 3e-3}
INT4, UINT4 = ml_dtypes.int4, ml_dtypes.uint4


def model_of(nodes, inputs="float[M, K] x", **constants):
    model = parse(f"({inputs}) => (y) {{ {nodes} }}", **constants)
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return model


def levels(shape, dtype=np.uint8):
    limits = ml_dtypes.iinfo(dtype)
    return np.random.default_rng(1).integers(limits.min, limits.max + 1, shape).astype(dtype)


def rows(depth, dtype=np.float32):
    return [{"x": floats(count, depth).astype(dtype)} for count in (1, 3, 9, 40)]


def kernels(model, feeds):
    return " ".join(layer.kernel for layer in model.profile(feeds))


def expect_small(model, samples, kernel, rtol=1e-5, **options):
    """The same answers with the weights expanded, and in a kernel of that name."""
    expect_as_onnx_runtime(model, *samples, rtol=rtol, disabled_passes=PASSES, **options)
    ours = expect_as_onnx_runtime(model, *samples, rtol=rtol, **options)
    assert all(f"small_weights.{kernel}" in kernels(ours, feeds) for feeds in samples)
    return ours


def nbits(depth, columns, bits=4, block=32, zeros=None, dtype=np.float32, after="", **attributes):
    blocks = -(-depth // block)
    constants = {
        "w": levels((columns, blocks, block * bits // 8)),
        "s": (floats(columns, blocks) / 2**bits).astype(dtype),
        "b": floats(columns, seed=2).astype(dtype),
    }
    if zeros == "packed":
        constants["z"] = levels((columns, -(-blocks * bits // 8)))
    elif zeros == "float":
        constants["z"] = (2 ** (bits - 1) + floats(columns, blocks, seed=3)).astype(dtype)
    attributes = {"K": depth, "N": columns, "bits": bits, "block_size": block} | attributes
    spelled = ", ".join(f"{name}={value}" for name, value in attributes.items())
    operands = "x, w, s, " + ("z" if zeros else '""') + ', "", b'
    node = f"{'p' if after else 'y'} = com.microsoft.MatMulNBits<{spelled}>({operands}) {after}"
    return model_of(node, f"{NAMES[dtype]}[M, K] x", **constants)


@pytest.mark.parametrize("dtype", NAMES)
@pytest.mark.parametrize(
    ("bits", "zeros"),
    [(2, None), (2, "packed"), (4, None), (4, "packed"), (4, "float"), (8, None), (8, "packed")],
)
@pytest.mark.parametrize(("depth", "block"), [(96, 32), (300, 128)])
def test_matmul_nbits(depth, block, bits, zeros, dtype):
    model = nbits(depth, 70, bits, block, zeros, dtype)
    expect_small(model, rows(depth, dtype), "", TOLERANCES[dtype])


@pytest.mark.parametrize(
    ("bits", "block", "zeros"), [(4, 32, None), (4, 128, "packed"), (4, 16, None), (8, 32, None)]
)
def test_only_accuracy_level_4_rounds_the_rows(context, bits, block, zeros):
    samples = rows(256)
    model = nbits(256, 40, bits, block, zeros, accuracy_level=4)
    # A product that is nearly a tie may round the other way.
    ours = expect_as_onnx_runtime(model, *samples, rtol=1e-3, context=context)
    assert f"u{bits}_by_i8" in kernels(ours, samples[0])
    exact = load(nbits(256, 40, bits, block, zeros), context=context).run(samples[0])["y"]
    for level in (1, 2, 3):
        other = load(nbits(256, 40, bits, block, zeros, accuracy_level=level), context=context)
        np.testing.assert_array_equal(other.run(samples[0])["y"], exact)


def test_what_follows_a_product_is_fused():
    model = nbits(64, 64, after="q = Mul(p, b) r = Add(q, x) y = Relu(r)")
    assert len(expect_small(model, rows(64), "").profile(rows(64)[0])) == 1


@pytest.mark.parametrize("shape", [(64,), (0, 64), (2, 1, 3, 64)])
def test_rows_of_any_rank(shape):
    model = nbits(64, 20)
    model.graph.input[0].type.tensor_type.ClearField("shape")
    expect_as_onnx_runtime(model, {"x": floats(*shape)})


def test_weights_that_are_fed():
    model = nbits(64, 20, zeros="packed")
    weights = model.graph.initializer.pop(0)
    model.graph.input.append(helper.make_tensor_value_info("w", weights.data_type, weights.dims))
    expect_as_onnx_runtime(model, {"x": floats(2, 64), "w": numpy_helper.to_array(weights)})


@pytest.mark.parametrize("dtype", NAMES)
@pytest.mark.parametrize("kind", [0, 1])
@pytest.mark.parametrize(("depth", "block"), [(128, 64), (96, 64), (37, 16)])
def test_matmul_bnb4(depth, block, kind, dtype):
    count = 35 * depth
    constants = {"w": levels(-(-count // 2)), "s": floats(-(-count // block)).astype(dtype)}
    node = "y = com.microsoft.MatMulBnb4<K={}, N=35, block_size={}, quant_type={}>(x, w, s)"
    model = model_of(node.format(depth, block, kind), f"{NAMES[dtype]}[M, K] x", **constants)
    ours = expect_as_onnx_runtime(model, *rows(depth, dtype), rtol=TOLERANCES[dtype])
    assert ("table4" in kernels(ours, rows(depth, dtype)[0])) == (depth % 8 == 0)


IDS = [{"x": np.array([[3, 0, 40], [-1, 17, 3]])}, {"x": np.array([[5]])}]


@pytest.mark.parametrize("dtype", NAMES)
@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize(("kind", "bits"), [(INT4, 4), (UINT4, 4), (np.uint8, 4), (np.uint8, 8)])
def test_gather_block_quantized(kind, bits, has_zeros, dtype):
    per_byte = 8 // bits if kind == np.uint8 else 1
    constants = {"w": levels((41, 80 // per_byte), kind), "s": floats(41, 3).astype(dtype)}
    if has_zeros:
        constants["z"] = levels((41, -(-3 // per_byte)), kind)
    operands = "w, x, s, z" if has_zeros else "w, x, s"
    node = f"y = com.microsoft.GatherBlockQuantized<bits={bits}, block_size=32>({operands})"
    for passes in ([], PASSES):
        model = model_of(node, "int64[A, B] x", **constants)
        expect_as_onnx_runtime(model, *IDS, rtol=0, disabled_passes=passes)


@pytest.mark.parametrize(
    ("shape", "scales", "axes"),
    [((41, 45), (3, 45), (1, 0)), ((41, 45), (3, 45), (0, 0)), ((41, 2, 33), (41, 2, 3), (0, 2))],
)
def test_gather_block_quantized_along_other_axes(shape, scales, axes):
    node = "y = com.microsoft.GatherBlockQuantized<block_size=16, gather_axis={}, quantize_axis={}>"
    constants = {"w": levels(shape, INT4), "s": floats(*scales), "z": levels(scales, INT4)}
    model = model_of(node.format(*axes) + "(w, x, s, z)", "int64[A, B] x", **constants)
    expect_as_onnx_runtime(model, *IDS, rtol=0)


@pytest.mark.parametrize("kind", [INT4, UINT4, np.int8, np.uint8])
@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize(
    ("shape", "scales", "attributes", "product", "stays_small"),
    [
        ((75, 41), (3, 41), "axis=0, block_size=32", "y = MatMul(x, v)", True),
        ((41, 75), (41, 4), "axis=1, block_size=24", "y = Gemm<transB=1>(x, v)", True),
        ((41, 75), (41, 5), "block_size=16", "t = Transpose(v) y = MatMul(x, t)", True),
        ((75, 41), (41,), "axis=1", "y = MatMul(x, v)", True),
        ((75, 41), (), "axis=1", "y = MatMul(x, v)", True),
        ((75, 41), (15, 41), "axis=0, block_size=5", "y = MatMul(x, v)", False),
        ((75, 41), (75, 3), "axis=1, block_size=16", "y = MatMul(x, v)", False),
        ((75, 41), (75,), "axis=0", "y = MatMul(x, v)", False),
    ],
)
def test_dequantize_before_a_product(
    shape, scales, attributes, product, stays_small, has_zeros, kind
):
    constants = {"w": levels(shape, kind), "s": floats(*scales), "z": levels(scales, kind)}
    operands = "w, s, z" if has_zeros else "w, s"
    model = model_of(f"v = DequantizeLinear<{attributes}>({operands}) {product}", **constants)
    ours = expect_as_onnx_runtime(model, *rows(75))
    assert ("small_weights" in kernels(ours, rows(75)[0])) == stays_small


@pytest.mark.parametrize("dtype", NAMES)
def test_dequantize_before_a_gather(dtype):
    nodes = "v = DequantizeLinear<block_size=16>(w, s, z) y = Gather(v, x)"
    scales = floats(41, 3).astype(dtype)
    constants = {"w": levels((41, 45), INT4), "s": scales, "z": levels((41, 3), INT4)}
    expect_as_onnx_runtime(model_of(nodes, "int64[A, B] x", **constants), *IDS, rtol=0)


@pytest.mark.parametrize(
    ("nodes", "dtype"),
    [
        ("y = MatMul(x, w)", np.float16),
        ("v = Cast<to=1>(w) y = MatMul(x, v)", np.float32),
        ("v = Cast<to=1>(w) t = Transpose(v) y = Gemm<transB=1>(x, t)", np.float32),
        ("v = Neg(w) y = MatMul(x, v)", np.float16),
    ],
)
def test_float16_weights(nodes, dtype):
    model = model_of(nodes, f"{NAMES[dtype]}[M, K] x", w=floats(300, 70).astype(np.float16))
    expect_small(model, rows(300, dtype), "f16", TOLERANCES[dtype])


@pytest.mark.parametrize(("narrow", "kernel"), [(np.float16, "f16"), (ml_dtypes.bfloat16, "bf16")])
def test_float32_is_narrowed_only_if_no_bit_is_lost(narrow, kernel):
    weights = floats(300, 256).astype(narrow).astype(np.float32)
    ours = expect_small(model_of("y = MatMul(x, w)", w=weights), rows(300), kernel)
    np.testing.assert_array_equal(ours.run(rows(300)[0], outputs=["w"])["w"], weights)
    weights[-1, -1] = np.nextafter(weights[-1, -1], np.inf)
    assert "16" not in kernels(load(model_of("y = MatMul(x, w)", w=weights)), rows(300)[0])


LOOK_UP = "c = Cast<to=7>(x) i = Squeeze(c, zero) "


def tied(table):
    nodes = LOOK_UP + "e = Gather(w, i) t = Transpose(w) y = MatMul(e, t)"
    return model_of(nodes, "float[1, N] x", w=table, zero=[0])


def tied_in_4_bits(count, depth):
    nodes = LOOK_UP + (
        "t = Reshape(w, flat) e = com.microsoft.GatherBlockQuantized<block_size=32>(t, i, s) "
        f"y = com.microsoft.MatMulNBits<K={depth}, N={count}, block_size=32>(e, w, s)"
    )
    constants = {"w": levels((count, depth // 32, 16)), "s": floats(count, depth // 32)}
    return model_of(nodes, "float[1, N] x", flat=[count, -1], zero=[0], **constants)


@pytest.mark.parametrize("make", [lambda n, k: tied(floats(n, k)), tied_in_4_bits])
def test_a_tied_table_is_right_after_its_pages_are_given_back(make, tmp_path):
    model = make(9000, 256)
    feeds = {"x": np.array([[0, 4500, 8999]], np.float32)}
    ours = expect_as_onnx_runtime(model, feeds)
    stored = next(tensor for tensor in model.graph.initializer if tensor.name == "w")
    np.testing.assert_array_equal(
        ours.run(feeds, outputs=["w"])["w"], numpy_helper.to_array(stored)
    )


def in_a_branch():
    branch = "g () => (float[1, 8192] z) { v = Cast<to=1>(w) z = Gemm<transB=1>(x, v) }"
    nodes = f"y = If<then_branch={branch}, else_branch={branch}>(yes)"
    return model_of(nodes, w=np.ones((8192, 2048), np.float16), yes=True)


LARGE = {
    "tied": (lambda: tied(floats(8192, 1024)), 1),
    "tied in 4 bits": (lambda: tied_in_4_bits(32768, 2048), 1),
    "nbits": (lambda: nbits(4096, 16384, zeros="packed"), 4096),
    "int4": (
        lambda: model_of(
            "v = DequantizeLinear<block_size=32>(w, s) y = Gemm<transB=1>(x, v)",
            w=np.zeros((16384, 4096), INT4),
            s=floats(16384, 128),
        ),
        4096,
    ),
    "cast in a branch": (in_a_branch, 2048),
}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[] if "in " in name else pytest.mark.full) for name in LARGE]
)
def test_a_model_takes_little_more_memory_than_its_file(name, tmp_path):
    make, depth = LARGE[name]
    model = make()
    megabytes = growth(tmp_path, model, ([1, depth], None), ([1, depth], ["y"]))
    assert megabytes < 1.3 * model.ByteSize() / 2**20


def with_g_idx():
    model = nbits(64, 8)
    model.graph.node[0].input[4] = "g"
    model.graph.initializer.append(numpy_helper.from_array(np.zeros(64, np.int32), "g"))
    return model


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (with_g_idx(), "g_idx is not supported"),
        (nbits(64, 8, bits=3), "bits is 3"),
        (nbits(64, 8, accuracy_level=5), "accuracy_level is 5"),
        (nbits(64, 8, N=9), "B is uint8"),
        (nbits(64, 8, K=-1), "K is -1"),
        (nbits(64, 8, block_size=64), "scales is float32"),
        (
            model_of(
                "q = QuantizeLinear(x, s, z) y = DequantizeLinear(q, s, z)", s=floats(), z=INT4(0)
            ),
            "int4 for QuantizeLinear",
        ),
    ],
)
def test_refusals_are_foreseen(model, words, tmp_path):
    with pytest.raises(sw.Error, match=words):
        load(model).run({"x": floats(1, 64)})
    onnx.save(model, tmp_path / "model.onnx")
    assert words in " ".join(sw.inspect(tmp_path / "model.onnx").problems)


def test_an_index_outside_a_table_is_refused():
    with pytest.raises(sw.Error, match="an index is 64"):
        load(tied_in_4_bits(64, 32)).run({"x": np.array([[64]], np.float32)})
