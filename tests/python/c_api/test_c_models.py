"""The C interface's contexts, models and sessions, called through ctypes."""

import ctypes
from ctypes import byref, c_char_p, c_int32, c_int64, c_size_t, c_void_p

import numpy as np
import pytest
from c_library import (
    DTYPES,
    PRODUCT,
    TOTAL,
    array_of,
    c,
    call,
    empty,
    given,
    info,
    inputs,
    listed,
    options,
    outputs,
    refusal,
)
from onnx_models import floats, parse

import swath as sw


def unpacked(results):
    arrays = {}
    for named in listed(c.named_view, c.results_tensors, results):
        described = named.view.info
        assert not named.view.strides
        data = ctypes.string_at(named.view.data, given(c_size_t, c.tensor_bytes, described).value)
        shape = described.shape[: described.rank]
        arrays[named.name.decode()] = np.frombuffer(data, DTYPES[described.dtype]).reshape(shape)
    return arrays


def expect_same(actual, expected):
    assert list(actual) == list(expected)
    for name in expected:
        np.testing.assert_array_equal(actual[name], expected[name], strict=True)


def test_contexts(make):
    tier = sw.cpu_info().tiers[0]
    context = make(c.context_create, options(c.context_options, threads=3, isa=tier.encode()))
    assert given(c_int32, c.context_threads, context).value == 3
    assert given(c_char_p, c.context_isa, context).value.decode() == tier
    default = make(c.context_create, None)
    assert given(c_int32, c.context_threads, default).value == sw.Context().threads

    handle = c_void_p(1)
    wrong = options(c.context_options, isa=b"mmx")
    assert "mmx" in refusal(c.REFUSED, c.context_create, wrong, byref(handle))
    assert not handle
    lent = options(c.context_options)
    lent.scheduler = type(lent.scheduler)(lambda *arguments: None)
    assert "threads" in refusal(c.INVALID_ARGUMENT, c.context_create, lent, byref(handle))


def described(values):
    return [
        (value.name, value.info.dtype, value.info.shape[:2], value.axis_names[:3])
        for value in values
    ]


def test_what_a_model_declares(load):
    model = load(PRODUCT)
    rows = (c.FLOAT32, [c.UNKNOWN, 2], [b"batch", b"", b""])
    assert described(listed(c.value_info, c.model_inputs, model)) == [(b"x", *rows)]
    assert described(listed(c.value_info, c.model_outputs, model)) == [
        (b"y", *rows),
        (b"places", c.INT64, [2, c.UNKNOWN], [b""] * 3),
    ]
    entries = listed(c.text_pair, c.model_metadata, model)
    assert [(entry.key.decode(), entry.value.decode()) for entry in entries] == [
        ("author", "nobody"),
        ("names", "caf\u00e9"),
    ]


def test_what_a_model_leaves_open(load):
    vague = parse(
        "(float[] x) => (float[] y, seq(float[]) z) { y = Neg(x) z = SequenceConstruct(x) }"
    )
    vague.graph.output[0].ClearField("type")
    y, z = listed(c.value_info, c.model_outputs, load(vague))
    assert (y.info.dtype, y.info.rank, y.is_sequence) == (c.UNKNOWN, c.UNKNOWN, 0)
    assert (z.is_sequence, z.is_optional) == (1, 0)


@pytest.mark.parametrize("precision", ["f32", "bf16", "f16"])
def test_a_model_answers_as_in_python(make, load, precision):
    model = load(PRODUCT, precision=getattr(c, f"PRECISION_{precision.upper()}"))
    peer = sw.Model(PRODUCT.SerializeToString(), precision=precision)
    in_use = given(c_int32, c.model_precision, model).value
    assert in_use == getattr(c, f"PRECISION_{peer.precision.upper()}")

    x = floats(2, 10).clip(0).T[::-2]
    expected = peer.run({"x": x})
    expect_same(unpacked(make(c.model_evaluate, model, *inputs(x=x), None, 0, None)), expected)
    y = empty(info(expected["y"]))
    call(c.model_run, model, *inputs(x=x), *outputs(y=y), None)
    np.testing.assert_array_equal(y, expected["y"])

    names = array_of(c_char_p, [b"y", b"inner"])
    results = make(c.model_evaluate, model, *inputs(x=x), *names, None)
    expect_same(unpacked(results), {"y": expected["y"], "inner": -x})


@pytest.mark.parametrize("dtype", DTYPES.values(), ids=str)
def test_every_type(make, load, dtype):
    name = {"float32": "float", "float64": "double"}.get(dtype.name, dtype.name)
    model = load(parse(f"({name}[2, 3] x) => ({name}[3, 2] y) {{ y = Transpose(x) }}"))
    x = np.arange(6).reshape(2, 3).astype(dtype)
    expect_same(unpacked(make(c.model_evaluate, model, *inputs(x=x), None, 0, None)), {"y": x.T})


LOOP = parse(
    """(int64 trips, float[n] x) => (float[n] y) {
        y = Loop(trips, , x) <body = body (int64 i, bool go, float[n] a) => (bool on, float[n] b) {
            on = Identity(go)
            b = Neg(a)
        }>
    }"""
)
LIMITS = {
    "max_nesting": ("nesting", -1),
    "max_tensor_bytes": ("tensor_bytes", 1000),
    "max_loop_trips": ("loop_trips", 5),
    "max_nodes": ("nodes", 1),
    "max_run_bytes": ("run_bytes", 1000),
    "max_run_seconds": ("run_seconds", 1e-9),
}


def test_an_unknown_device_is_refused(context):
    file, settings = PRODUCT.SerializeToString(), options(c.model_options, device=b"cuda")
    arguments = context, file, len(file), settings, byref(c_void_p())
    assert "device is 'cuda'" in refusal(c.REFUSED, c.model_load_bytes, *arguments)


@pytest.mark.opencl
def test_a_model_on_a_device_fills_its_cache(load, make, tmp_path):
    model = load(PRODUCT, device=b"opencl", cache_folder=bytes(tmp_path), tune=1)
    results = make(c.model_evaluate, model, *inputs(x=np.float32([[1, -1]])), None, 0, None)
    assert unpacked(results)["y"].tolist() == [[-2, -2]]
    assert any(tmp_path.iterdir())


@pytest.mark.parametrize("member", LIMITS)
def test_limits_are_refused_as_in_python(load, member):
    name, limit = LIMITS[member]
    feeds = {"trips": np.array(100), "x": floats(1000)}
    with pytest.raises(sw.Error) as expected:
        sw.Model(LOOP.SerializeToString(), limits=sw.ModelLimits(**{name: limit})).run(feeds)
    with pytest.raises(AssertionError):
        model = load(LOOP, **{member: limit})
        call(c.model_run, model, *inputs(**feeds), *outputs(y=floats(1000)), None)
    assert c.last_error().decode() == str(expected.value)


def test_cancelling_inside_a_loop(load):
    answers = iter([0] * 20 + [1])
    impatient = options(c.run_options)
    impatient.cancelled = type(impatient.cancelled)(lambda data: next(answers))
    feeds = inputs(trips=np.array(100), x=floats(3))
    message = refusal(
        c.CANCELLED, c.model_run, load(LOOP), *feeds, *outputs(y=floats(3)), impatient
    )
    assert message == "swath_model_run: the run was cancelled"


def test_a_session_answers_as_in_python(make, load):
    session = make(c.session_create, load(TOTAL), None)
    peer = sw.Model(TOTAL.SerializeToString()).session()
    assert [value.name for value in listed(c.value_info, c.session_inputs, session)] == [b"token"]
    assert [value.name for value in listed(c.value_info, c.session_outputs, session)] == [b"total"]
    for seed, count in enumerate([5, 1, 1]):
        token = floats(1, count, seed=seed)
        results = make(c.session_evaluate, session, *inputs(token=token), None)
        expect_same(unpacked(results), peer.run({"token": token}))
        assert given(c_int64, c.session_length, session).value == peer.length


def test_a_session_carries_what_it_is_told(make, load):
    model = load(
        parse("(float[1] x, float[1] a) => (float[1] y, float[1] b) { b = Add(x, a) y = Neg(b) }")
    )

    def carrying(*pairs):
        carry, count = array_of(c.text_pair, pairs)
        return options(c.session_options, carry=carry, carry_count=count)

    session = make(c.session_create, model, carrying((b"b", b"a")))
    y = floats(1)
    for _ in range(3):
        call(c.session_run, session, *inputs(x=np.float32([2])), *outputs(y=y), None)
    assert y == -6
    for pairs, fault in [([(b"b", b"a"), (b"b", b"x")], "repeats"), ([(b"b", None)], "null")]:
        arguments = model, carrying(*pairs), byref(c_void_p())
        assert fault in refusal(c.INVALID_ARGUMENT, c.session_create, *arguments)
