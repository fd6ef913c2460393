"""Sessions, and the plans that serve a decoder's runs of every length."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx_models import floats, load, parse, steps

import swath as sw

SIGNATURE = """(int64[batch, new] ids, int64[batch, total] mask,
    float[batch, 2, past, {depth}] "past_key_values.k",
    float[batch, 2, past, {depth}] "past_key_values.v")
    => (float[batch, new, 64] y,
    float[batch, 2, total, 16] "present.k", float[batch, 2, total, 16] "present.v")"""

# As PyTorch exports it: the mask is built from the lengths, and each head is repeated.
SPELLED = (
    SIGNATURE.format(depth=16)
    + """{
    x = Gather(table, ids)
    past_shape = Shape("past_key_values.k")
    past = Gather(past_shape, two)
    ids_shape = Shape(ids)
    new = Gather(ids_shape, one)
    total = Add(past, new)
    positions = Range(past, total, one)
    placed = Gather(places, positions)
    h = Add(x, placed)
    keys = Range(zero, total, one)
    rows = Unsqueeze(positions, at1)
    causal = LessOrEqual(keys, rows)
    flags = Cast<to = 9>(mask)
    by_key = Unsqueeze(flags, at12)
    seen = And(causal, by_key)
    added = Where(seen, nought, hidden)

    all = MatMul(h, weights)
    split = Reshape(all, by_head)
    heads = Transpose<perm = [0, 2, 1, 3]>(split)
    q, k, v = Split<axis = 1>(heads, parts)
    "present.k" = Concat<axis = -2>("past_key_values.k", k)
    "present.v" = Concat<axis = -2>("past_key_values.v", v)
    batch = Shape<end = 1>("present.k")
    rest = Shape<start = 2>("present.k")
    wide = Concat<axis = 0>(batch, twice, rest)
    merged = Concat<axis = 0>(batch, four, rest)
    k5 = Unsqueeze("present.k", at2)
    v5 = Unsqueeze("present.v", at2)
    k_wide = Expand(k5, wide)
    v_wide = Expand(v5, wide)
    k4 = Reshape(k_wide, merged)
    v4 = Reshape(v_wide, merged)
    turned = Transpose<perm = [0, 1, 3, 2]>(k4)
    products = MatMul(q, turned)
    scores = Add(products, added)
    p = Softmax(scores)
    broken = IsNaN(p)
    kept = Where(broken, nought, p)
    mixed = MatMul(kept, v4)
    back = Transpose<perm = [0, 2, 1, 3]>(mixed)
    y = Reshape(back, flat)
}"""
)

# As onnxruntime-genai's builder writes it, which leaves the depth of the cache free.
FUSED = (
    SIGNATURE.format(depth="depth")
    + """{
    x = Gather(table, ids)
    count = ReduceSum<keepdims = 0>(mask, at1)
    last = Sub(count, one)
    lasts = Cast<to = 6>(last)
    mask_shape = Shape(mask)
    length = Gather(mask_shape, one)
    total = Cast<to = 6>(length)
    all = MatMul(x, weights)
    y, "present.k", "present.v" = com.microsoft.GroupQueryAttention
        <num_heads = 4, kv_num_heads = 2, do_rotary = 1>
        (all, "", "", "past_key_values.k", "past_key_values.v", lasts, total, cos, sin)
}"""
)
STYLES = pytest.mark.parametrize("text", [SPELLED, FUSED], ids=["spelled", "fused"])


def decoder(text, context=700):
    angles = floats(context, 8, seed=3)
    integers = {"zero": 0, "one": 1, "two": 2, "at1": [1], "at2": [2], "at12": [1, 2], "four": [4]}
    integers |= {"twice": [2, 2], "parts": [4, 2, 2], "by_head": [0, 0, 8, 16], "flat": [0, 0, 64]}
    return parse(
        text,
        table=floats(50, 24),
        places=floats(context, 24, seed=1),
        weights=floats(24, 128, seed=2) / 8,
        cos=np.cos(angles),
        sin=np.sin(angles),
        minus_one=np.int64([-1]),
        far=np.int64([2**63 - 1]),
        unit=np.float32([1]),
        nought=np.float32([0]),
        hidden=np.float32([-np.inf]),
        **{name: np.int64(value) for name, value in integers.items()},
    )


def tokens(past, new, batch=1):
    ids = np.random.default_rng(past).integers(0, 50, (batch, new))
    return {"ids": ids, "mask": np.ones((batch, past + new), np.int64)}


def fed_back(run, counts, batch=1):
    """Yields each run's feeds and `y`, carrying the cache by hand."""
    k = v = np.zeros((batch, 2, 0, 16), np.float32)
    for new in counts:
        feeds = tokens(k.shape[2], new, batch)
        y, k, v = run({**feeds, "past_key_values.k": k, "past_key_values.v": v})
        yield feeds, y


def on_peer(proto):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    peer = onnxruntime.InferenceSession(proto.SerializeToString(), options)
    return lambda feeds: peer.run(None, feeds)


@STYLES
@pytest.mark.parametrize(
    "counts", [[1] * 9, [12, 1, 1, 1, 9, 1, 1, 3, 3, 3, 3], [250] + [1] * 300], ids=["1", "2", "3"]
)
def test_sessions_and_plain_runs_decode_as_onnx_runtime_does(text, counts):
    proto = decoder(text)
    model = load(proto)
    session = model.session()
    assert [value.name for value in session.inputs + session.outputs] == ["ids", "mask", "y"]
    plain = fed_back(lambda feeds: model.run(feeds).values(), counts)
    for (feeds, expected), (_, y) in zip(fed_back(on_peer(proto), counts), plain, strict=True):
        np.testing.assert_allclose(y, expected, atol=2e-5)
        assert np.array_equal(session.run(feeds)["y"], y)
    assert session.length == sum(counts)


@STYLES
def test_a_reset_session_takes_another_batch(text):
    model = load(decoder(text))
    session = model.session()
    for batch in (2, 1, 3, 3):
        for feeds, y in fed_back(lambda given: model.run(given).values(), [5, 1, 1, 1], batch):
            assert np.array_equal(session.run(feeds)["y"], y)
        session.reset()
        assert session.length == 0


def test_keys_that_a_mask_hides_do_not_count():
    proto = decoder(SPELLED)
    session, peer = load(proto).session(), on_peer(proto)
    k = v = np.zeros((2, 2, 0, 16), np.float32)
    for new in (30, 1, 1, 1):
        feeds = tokens(session.length, new, 2)
        feeds["mask"][1, :20] = feeds["mask"][0, 7] = 0
        y, k, v = peer({**feeds, "past_key_values.k": k, "past_key_values.v": v})
        np.testing.assert_allclose(session.run(feeds)["y"], y, atol=2e-5)


SCALED_BY_THE_DEPTH = """
    q_shape = Shape(q) last = Slice(q_shape, minus_one, far) depth = Cast<to = 1>(last)
    root = Sqrt(depth) inverse = Div(unit, root) factor = Sqrt(inverse)
    small_q = Mul(q, factor) small_k = Mul(turned, factor) products = MatMul(small_q, small_k)"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""),
        ("products = MatMul(q, turned)", SCALED_BY_THE_DEPTH),
        ("kept = Where(broken, nought, p)", "same = Cast<to = 1>(p) kept = Cast<to = 1>(same)"),
    ],
    ids=["guarded", "scaled", "cast"],
)
def test_only_attention_reads_the_whole_cache(old, new):
    proto = decoder(SPELLED.replace(old, new))
    session = load(proto).session()
    for feeds, y in fed_back(on_peer(proto), [10, 1, 1]):
        np.testing.assert_allclose(session.run(feeds)["y"], y, atol=2e-5)
    whole = [step.op for step in session.profile(tokens(12, 1)) if "13, 16]" in step.output]
    ops = [step.output for step in session.profile(tokens(13, 1)) if ", 4, " in step.output]
    assert whole == ["Concat", "Concat"] and set(ops) == {"float32[1, 4, 1, 16]"}


def test_a_softmax_that_is_also_an_output_keeps_its_scores():
    text = SPELLED.replace("products = MatMul(q, turned)", SCALED_BY_THE_DEPTH)
    empty = np.zeros((1, 2, 0, 16), np.float32)
    feeds = {**tokens(0, 3), "past_key_values.k": empty, "past_key_values.v": empty}
    model = load(decoder(text))
    assert np.array_equal(model.run(feeds, ["y", "p"])["p"], model.run(feeds, ["p"])["p"])


def test_large_results_outlive_the_next_run():
    """They are written straight into the memory that is returned."""
    model = load("(float[n] x, float[1] s) => (float[n] y, float[1] t) {y = Add(x, s) t = Exp(s)}")
    x, session = floats(1 << 20), model.session({"t": "s"})
    results = [model.run({"x": x, "s": [s]})["y"] for s in (0, 1)]
    results += [session.run({"x": x})["y"] for _ in range(2)]
    results += [model.run({"x": x, "s": [0]}, out={"y": np.empty_like(x)})["y"]]
    for y, s in zip(results, [0, 1, 0, 1, 0], strict=True):
        assert np.array_equal(y, x + np.float32(s))


@STYLES
def test_a_run_that_fails_keeps_the_state(text):
    model = load(decoder(text, context=9))
    session = model.session()
    wrong = [
        (lambda n: {**tokens(n, 1), "ids": np.int64([1])}, "The model expects"),
        (lambda n: {"ids": tokens(n, 1)["ids"]}, "'mask' is missing"),
        (lambda n: {**tokens(n, 1), "past_key_values.k": 0}, "takes no input"),
        (lambda n: tokens(n, 1, batch=2), "cannot"),
        (lambda n: tokens(n - 1, 1), "add none|broadcast"),
        (lambda n: tokens(n - 1, 2), "positions follow|broadcast"),
        (lambda n: tokens(n + 1, 1), "positions follow|broadcast"),
        (lambda n: {**tokens(n, 1), "ids": [[50]]}, "index is 50"),
        (lambda n: tokens(n, 10 - n), "context of 9|index is 9"),
    ]
    for feeds, y in fed_back(lambda given: model.run(given).values(), [3, 1, 1, 1, 1]):
        assert np.array_equal(session.run(feeds)["y"], y)
        for make, words in wrong:
            with pytest.raises(sw.Error, match=words):
                session.run(make(session.length))
        with pytest.raises(sw.Error):
            session.run(tokens(session.length, 1), out={"y": np.empty((1, 2, 64), np.float32)})
    assert session.length == 7


@STYLES
def test_max_context(text):
    session = load(decoder(text)).session(max_context=8)
    session.run(tokens(0, 4))
    with pytest.raises(sw.Error, match="holds 4 positions.* 9, past its max_context of 8"):
        session.run(tokens(4, 5))
    for past in range(4, 8):
        session.run(tokens(past, 1))
    with pytest.raises(sw.Error, match="max_context"):
        session.run(tokens(8, 1))
    assert session.length == 8


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ("c = Equal(n, seven) y = Cast<to = 7>(c)", lambda n: n == 7),
        ("c = Less(n, seven) y = Cast<to = 7>(c)", lambda n: n < 7),
        ("y = Mul(n, n)", lambda n: n * n),
        ("y = Div(n, seven)", lambda n: n // 7),
        ("y = Mod(n, seven)", lambda n: n % 7),
        ("y = Min(n, seven)", lambda n: min(n, 7)),
        ("y = Gather(spike, n)", lambda n: n == 9),
        ("d = Sub(n, seven) c = Cast<to = 9>(d) y = Cast<to = 7>(c)", lambda n: n != 7),
        ("e = Add(n, seven) s = Slice(spike, n, e) y = ReduceSum(s)", lambda n: 3 <= n <= 9),
        ("s = Slice(all, zero, seven) y = Shape(s)", lambda n: min(n, 7)),
        ("s = ConstantOfShape<value = int64[1] {2}>(n) y = ReduceSum(s)", lambda n: 2 * n),
        ("s = Tile(seven, n) y = ReduceSum(s)", lambda n: 7 * n),
    ],
)
def test_whatever_follows_from_a_length_is_right_in_every_run(nodes, expected):
    proto = parse(
        f"""(float[1] x, float[past] old) => (int64[1] y, float[total] all) {{
            all = Concat<axis = 0>(old, x) n = Shape(all) {nodes} }}""",
        zero=np.int64([0]),
        seven=np.int64([7]),
        spike=np.int64(np.arange(1000) == 9),
    )
    model = load(proto)
    session, old = model.session({"all": "old"}), np.float32([])
    for n in range(1, 25):
        y, old = model.run({"x": [n], "old": old}).values()
        assert session.run({"x": [n]})["y"] == y == expected(n)
        assert old.tolist() == list(range(1, n + 1))


def test_recurrent_states_start_at_zero_and_may_change_places():
    session = load("""(float[n, 2] x, float[?, 2] a, float[?, 2] b)
        => (float[n, 2] y, float[?, 2] next_a, float[?, 2] next_b) {
        next_a = Identity(b) sum = Add(a, b) next_b = Add(sum, x) y = Neg(a)
    }""").session({"next_a": "a", "next_b": "b"})
    for batch in (3, 1):
        a = b = np.zeros((batch, 2), np.float32)
        for seed in range(5):
            x = floats(batch, 2, seed=seed)
            assert np.array_equal(session.run({"x": x})["y"], -a)
            a, b = b, a + b + x
        session.reset()


def test_a_sliding_window():
    text = """(float[1, n] x, float[1, past] old) => (float[1, 1] y, float[1, kept] new) {
        all = Concat<axis = 1>(old, x) y = ReduceSum(all) new = Slice(all, start, end, axis)
    }"""
    proto = parse(text, start=np.int64([-3]), end=np.int64([1 << 40]), axis=np.int64([1]))
    session = load(proto).session({"new": "old"})
    sums = [session.run({"x": [[2**i]]})["y"].item() for i in range(7)]
    assert sums == [1, 3, 7, 15, 30, 60, 120]


def test_a_decoder_whose_input_chooses_a_branch():
    """As Optimum merges two exports. Later runs give an empty tensor for what the first found."""
    text = """(float[1, 1] x, bool[1] later, float[1, past] old, float[1, size] found)
        => (float[1, 1] y, float[1, total] all, float[1, size] kept) {
        y, all, kept = If(later) <
            then_branch = g () => (y1, all1, kept1) {
                all1 = Concat<axis = 1>(old, x)
                scaled = Mul(all1, found)
                y1 = ReduceSum(scaled)
                kept1 = Identity(nothing)
            },
            else_branch = g () => (y2, all2, kept2) {
                all2 = Identity(x) y2 = Neg(x) kept2 = Add(x, x)
            }>
    }"""
    model = load(parse(text, nothing=np.zeros((1, 0), np.float32)))
    session = model.session({"all": "old", "kept": "found"})
    for first in (1, 5):
        sums = [session.run({"x": [[first + i]], "later": [i > 0]})["y"].item() for i in range(5)]
        assert sums == [-first] + [2 * first * sum(range(first, first + n)) for n in range(2, 6)]
        assert "If" not in steps(session, {"x": [[0]], "later": [True]})
        session.reset()


def test_refusals():
    model = load(
        "(float[1] x, float[1] s) => (float[1] y, int64[1] n) {y = Add(x, s) n = Shape(x)}"
    )
    for options, words in [
        ({}, "carry must say what is fed back"),
        ({"carry": {"z": "s"}}, "no output 'z'"),
        ({"carry": {"y": "z"}}, "no input 'z'"),
        ({"carry": {"y": "s", "n": "s"}}, "two outputs"),
        ({"carry": {"y": "s"}, "max_context": 0}, "must be positive"),
    ]:
        with pytest.raises(sw.Error, match=words):
            model.session(**options)
    with pytest.raises(sw.Error, match=r"int64\[1\], which cannot be carried to s"):
        model.session({"n": "s"}).run({"x": [1]})


def test_a_float16_cache_is_not_converted():
    proto = decoder(SPELLED)
    expected = [y for _, y in fed_back(on_peer(proto), [9, 1, 1, 1])]
    for value in [*proto.graph.input[2:], *proto.graph.output]:
        value.type.tensor_type.elem_type = onnx.TensorProto.FLOAT16
    for tensor in proto.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            halves = onnx.numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(onnx.numpy_helper.from_array(halves, tensor.name))
    session = load(proto).session()
    for y in expected:
        feeds = tokens(session.length, y.shape[1])
        np.testing.assert_allclose(session.run(feeds)["y"], y, atol=0.03)
    whole = [step.op for step in session.profile(tokens(12, 1)) if "13, 16]" in step.output]
    assert whole == ["Concat", "Concat"]
