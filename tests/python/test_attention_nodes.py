"""ONNX Runtime's attention operators, compared with ONNX Runtime."""

import numpy as np
import pytest
from onnx import helper, numpy_helper
from onnx_models import expect_as_onnx_runtime, floats, load, steps

import swath as sw

HEADS, DEPTH = 4, 16
WIDTH = HEADS * DEPTH


def node_model(op, inputs, outputs=1, constants=(), **attributes):
    """A model of one node, and its feeds. An input that is None is absent."""
    names = ["" if value is None else f"in{i}" for i, value in enumerate(inputs)]
    given = {name: np.asarray(value) for name, value in zip(names, inputs, strict=True) if name}
    fixed = [numpy_helper.from_array(given.pop(names[i]), names[i]) for i in constants]
    results = [f"out{i}" for i in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(op, names, results, domain="com.microsoft", **attributes)],
        "main",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in given.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in results],
        fixed,
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), given


def compare(*arguments, rtol=1e-5, **options):
    model, feeds = node_model(*arguments, **options)
    return expect_as_onnx_runtime(model, feeds, rtol=rtol), feeds


def answer(*arguments, **options):
    model, feeds = node_model(*arguments, **options)
    return load(model).run(feeds)["out0"]


def padding(kind, queries, keys):
    """For a batch of two."""
    random = np.random.default_rng(1)
    masks = {
        "none": None,
        "ends": [keys, keys - 2],
        "ends and starts": [keys, keys - 1, 0, 1],
        "keys": (random.random((2, keys)) < 0.7) | (np.arange(keys) == 0),
        "scores": (random.random((2, queries, keys)) < 0.7) | (np.arange(keys) == 0),
    }
    return None if kind == "none" else np.array(masks[kind], np.int32)


@pytest.mark.parametrize("mask", ["none", "ends", "ends and starts", "keys", "scores"])
@pytest.mark.parametrize(("queries", "past"), [(9, 0), (1, 6), (4, 3)])
@pytest.mark.parametrize("causal", [0, 1])
def test_attention(mask, queries, past, causal):
    if causal and mask == "ends and starts":
        mask = "ends"  # a first query that sees only masked keys has no meaningful answer
    inputs = [
        floats(2, queries, 24),
        floats(24, 3 * WIDTH, seed=1) / 5,
        floats(3 * WIDTH, seed=2),
        padding(mask, queries, past + queries),
        floats(2, 2, HEADS, past, DEPTH, seed=3) if past else None,
    ]
    model, feeds = compare("Attention", inputs, 2, (1, 2), num_heads=HEADS, unidirectional=causal)
    assert steps(model, feeds)[0] == "MatMul+Add"


def test_attention_with_a_bias_on_scores_and_narrower_values():
    inputs = [floats(2, 9, 24), floats(24, 160, seed=1) / 5, floats(160, seed=2)]
    inputs += [padding("keys", 9, 9), None, floats(1, HEADS, 9, 9, seed=4)]
    compare("Attention", inputs, num_heads=HEADS, qkv_hidden_sizes=[64, 64, 32], scale=0.4)


def test_quantized_attention():
    random = np.random.default_rng(0)
    inputs = [
        random.integers(0, 256, (2, 9, WIDTH), np.uint8),
        random.integers(-60, 60, (WIDTH, 3 * WIDTH), np.int8),
        floats(3 * WIDTH),
        np.float32(0.01),
        np.linspace(0.002, 0.004, 3 * WIDTH, dtype=np.float32),
        padding("ends", 9, 9),
        np.uint8(120),
        np.zeros(3 * WIDTH, np.int8),
    ]
    compare("QAttention", inputs, 1, (1, 2, 4, 7), num_heads=HEADS)


@pytest.mark.parametrize("mask", ["none", "ends", "keys", "scores"])
@pytest.mark.parametrize(
    ("queries", "fresh", "past", "causal"),
    [(9, 12, 0, 0), (9, 9, 0, 1), (1, 1, 6, 1), (3, 3, 5, 1)],
)
def test_multi_head_attention(mask, queries, fresh, past, causal):
    keys = past + fresh
    inputs = [floats(2, count, WIDTH, seed=i) for i, count in enumerate([queries, fresh, fresh])]
    inputs += [floats(3 * WIDTH, seed=3), padding(mask, queries, keys)]
    inputs += [floats(2, 1, queries, keys, seed=4)]
    inputs += [floats(2, HEADS, past, DEPTH, seed=seed) for seed in (5, 6) if past]
    compare("MultiHeadAttention", inputs, 3, num_heads=HEADS, unidirectional=causal)


def test_multi_head_attention_to_cached_keys():
    cached = [floats(2, HEADS, 20, DEPTH, seed=seed) for seed in (1, 2)]
    compare(
        "MultiHeadAttention", [floats(2, 2, WIDTH), *cached, floats(3 * WIDTH)], num_heads=HEADS
    )
    compare("MultiHeadAttention", [floats(2, 2, WIDTH), *cached], num_heads=HEADS, scale=0.1)


def test_packed_inputs_of_multi_head_attention():
    """ONNX Runtime takes these only on a GPU."""
    packed = floats(2, 9, HEADS, 3, DEPTH)
    q, k, v = (packed[:, :, :, i].reshape(2, 9, WIDTH) for i in range(3))
    expected = answer("MultiHeadAttention", [q, k, v], num_heads=HEADS)
    for inputs in ([packed], [q, packed[:, :, :, 1:]]):
        assert np.array_equal(answer("MultiHeadAttention", inputs, num_heads=HEADS), expected)


def tables(positions, pairs):
    angles = floats(positions, pairs, seed=9) * 3
    return [np.cos(angles), np.sin(angles)]


def grouped_inputs(counts, fresh, past, packed=False, dtype=np.float32):
    """`counts` has the keys of each item, with its fresh ones."""
    batch = len(counts)
    widths = [WIDTH, WIDTH // 2, WIDTH // 2]
    qkv = [floats(batch, fresh, width, seed=i).astype(dtype) for i, width in enumerate(widths)]
    pasts = [floats(batch, HEADS // 2, past, DEPTH, seed=seed).astype(dtype) for seed in (3, 4)]
    lengths = [np.array(counts, np.int32) - 1, np.int32(max(counts))]
    return [*([np.concatenate(qkv, 2), None, None] if packed else qkv), *pasts, *lengths]


GROUPED = {"num_heads": HEADS, "kv_num_heads": HEADS // 2}
# A prompt, a token, tokens of unequal items, more of a prompt, a past with room, and a long one.
STAGES = [
    ([11, 11], 11, 0),
    ([7], 1, 6),
    ([8, 5], 1, 7),
    ([15], 9, 6),
    ([5], 1, 9),
    ([601], 2, 599),
]


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"do_rotary": 1},
        {"do_rotary": 1, "rotary_interleaved": 1, "scale": 0.3},
        {"local_window_size": 3},
        {"softcap": 1.5},
        {"smooth_softmax": 1},
    ],
    ids=str,
)
def test_group_query_attention(stage, options):
    inputs = grouped_inputs(*stage, packed="scale" in options)
    inputs += tables(640, DEPTH // 2) if "do_rotary" in options else []
    compare("GroupQueryAttention", inputs, 3, **GROUPED, **options)


@pytest.mark.parametrize("stage", STAGES[:4])
def test_group_query_attention_with_positions_a_bias_and_sinks(stage):
    counts, fresh, _ = stage
    positions = np.tile(np.arange(3, 3 + fresh), (len(counts), 1))
    inputs = [*grouped_inputs(*stage), *tables(32, DEPTH // 2), positions]
    inputs += [floats(1, HEADS, fresh, max(counts), seed=5), floats(HEADS, seed=6)]
    compare("GroupQueryAttention", inputs, 3, **GROUPED, do_rotary=1)


@pytest.mark.parametrize("stage", STAGES[:2])
def test_group_query_attention_in_float16(stage):
    inputs = grouped_inputs(*stage, dtype=np.float16)
    inputs += [table.astype(np.float16) for table in tables(32, DEPTH // 2)]
    compare("GroupQueryAttention", inputs, 3, **GROUPED, do_rotary=1, rtol=4e-3)


def test_a_padded_prompt_gives_what_its_tokens_give_alone():
    padded = grouped_inputs([11, 4], 11, 0)
    alone = [x[1:, :4] for x in padded[:3]] + [None, None, np.int32([3]), np.int32(4)]
    np.testing.assert_allclose(
        answer("GroupQueryAttention", padded, **GROUPED)[1:, :4],
        answer("GroupQueryAttention", alone, **GROUPED),
        atol=1e-6,
    )


@pytest.mark.parametrize("positions", [[5], [[3, 9, 4], [0, 1, 2]]])
@pytest.mark.parametrize("shape", [(2, 3, WIDTH), (2, HEADS, 3, DEPTH)])
@pytest.mark.parametrize(
    "options", [{}, {"interleaved": 1}, {"rotary_embedding_dim": 8, "num_heads": HEADS}], ids=str
)
def test_rotary_embedding(positions, shape, options):
    pairs = options.get("rotary_embedding_dim", DEPTH) // 2
    compare("RotaryEmbedding", [floats(*shape), np.int64(positions), *tables(12, pairs)], **options)


@pytest.mark.parametrize(
    ("op", "inputs", "options", "words"),
    [
        ("GroupQueryAttention", grouped_inputs([9], 1, 6), GROUPED, "9 keys"),
        ("GroupQueryAttention", grouped_inputs([7, -3], 1, 6), GROUPED, "-3 keys"),
        ("GroupQueryAttention", grouped_inputs([2], 3, 0), GROUPED, "3 positions are new"),
        ("GroupQueryAttention", grouped_inputs([7], 1, 6), {**GROUPED, "num_heads": 3}, "multiple"),
        (
            "GroupQueryAttention",
            [*grouped_inputs([7], 1, 6), *tables(6, 8)],
            {**GROUPED, "do_rotary": 1},
            "position 6 is outside the model's context of 6",
        ),
        ("RotaryEmbedding", [floats(1, 3, 16), np.int64([-1]), *tables(6, 8)], {}, "position -1"),
        (
            "RotaryEmbedding",
            [floats(1, 3, 16), np.int64([1, 2]), *tables(6, 8)],
            {},
            "position_ids",
        ),
        ("MultiHeadAttention", [floats(2, 3, 8)], {"num_heads": 2}, "without the next"),
        (
            "MultiHeadAttention",
            [*[floats(2, 3, 8)] * 3, None, np.ones((2, 4), np.int32)],
            {"num_heads": 2},
            "the mask is",
        ),
    ],
)
def test_refusals(op, inputs, options, words):
    with pytest.raises(sw.Error, match=words):
        answer(op, inputs, **options)
