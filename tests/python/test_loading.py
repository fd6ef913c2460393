"""Reading ONNX files: as exporters write them, as people keep them, and damaged."""

import os

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_models import function, load, parse

import swath as sw

X = np.array([1, 2, 3], np.float32)
SHIFT = "(float[3] x) => (float[3] y) { y = Add(x, w) }"


def shifts(model):
    return model.run({"x": X})["y"].tolist() == [11, 22, 33]


def save_with_external_data(path, location="weights.bin", **entries):
    """Writes the model alone. Its weights are the bytes of `X * 10`."""
    model = parse(SHIFT)
    tensor = model.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=[3])
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(model.SerializeToString())
    return path


def test_a_path_or_any_bytes_will_do(tmp_path):
    contents = parse(SHIFT, w=X * 10).SerializeToString()
    path = tmp_path / "größe" / "模型.onnx"
    path.parent.mkdir()
    path.write_bytes(contents)
    for source in (path, str(path), contents, bytearray(contents), memoryview(contents)):
        assert shifts(sw.Model(source))


def test_the_file_is_not_needed_after_loading(tmp_path):
    path = save_with_external_data(tmp_path / "net.onnx")
    (X * 10).tofile(tmp_path / "weights.bin")
    model = sw.Model(path)
    for file in tmp_path.iterdir():
        file.write_bytes(b"")
    assert shifts(model)


def test_outputs_need_no_type_and_versions_may_be_new():
    model = parse(SHIFT, opset=99, w=X * 10)
    model.graph.output[0].ClearField("type")
    model.ir_version = 99
    loaded = load(model)
    assert shifts(loaded)
    assert (loaded.outputs[0].dtype, loaded.outputs[0].shape) == (None, None)


def test_nodes_may_come_in_any_order():
    assert shifts(
        load(parse("(float[3] x) => (y) { y = Neg(a) a = Sub(b, w) b = Neg(x) }", w=X * 10))
    )


@pytest.mark.parametrize("raw", [True, False])
@pytest.mark.parametrize(
    "name",
    ["FLOAT", "FLOAT16", "BFLOAT16", "DOUBLE", "BOOL"]
    + [f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)],
)
def test_tensors_of_every_type_in_both_encodings(name, raw):
    code = getattr(TensorProto, name)
    dtype = helper.tensor_dtype_to_np_dtype(code)
    if dtype.kind in "iu":
        values = np.array([np.iinfo(dtype).min, 1, np.iinfo(dtype).max], dtype)
    else:
        values = np.array([0, -1.5, 3]).astype(dtype)
    model = parse("() => (y) { y = Identity(w) }")
    model.graph.initializer.append(
        numpy_helper.from_array(values, "w") if raw else helper.make_tensor("w", code, [3], values)
    )
    y = load(model).run({})["y"]
    assert y.dtype == dtype and y.tobytes() == values.tobytes()


def test_one_error_lists_everything_that_cannot_run():
    with pytest.raises(sw.Error) as error:
        load("""(float[2, 2] x, bool c, string[1] s) => (y, z) {
            a = ImageDecoder(x)
            b = ImageDecoder(a)
            d = local.Mystery(b, s)
            e = Relu<slope = 2.0>(d)
            f = Pad<mode = "mirror">(e)
            y = Cast<to = 17>(f)
            z = If(c) <then_branch = t () => (r) { r = RegexFullMatch(x) },
                       else_branch = e () => (r) { r = Identity(x) }>
        }""")
    lines = str(error.value).splitlines()[1:]
    expected = ["string", "float8e4m3fn", "'a' and 1 more", "mirror", "RegexFullMatch", "slope"]
    assert len(lines) == len(expected) + 1
    for line, words in zip(lines, [*expected, "local.Mystery"], strict=True):
        assert words in line


def test_an_unsupported_node_that_no_output_needs_is_no_obstacle():
    assert shifts(
        load(parse("(float[3] x) => (y) { y = Add(x, w) z = ImageDecoder(x) }", w=X * 10))
    )


@pytest.mark.parametrize(
    ("graph", "words"),
    [
        ("(float x) => (y) { y = Add(x, z) z = Neg(y) }", "cycle"),
        ("(float x) => (y) { y = Neg(x) y = Abs(x) }", "'y' is defined twice"),
        ("(float x) => (y) { y = Add(x, z) }", "'z' is used but never defined"),
        ("(float x, float x) => (y) { y = Neg(x) }", "two inputs are called 'x'"),
        ("(float x) => () { y = Neg(x) }", "no outputs"),
        ("(float x) => (y) { y = Neg(x, x) }", "2 inputs"),
        ("(float x) => (y) { y = Concat(x) }", "axis is missing"),
        ("(float x) => (y) { y = Concat<axis = 1.0>(x) }", "axis must be an integer"),
    ],
)
def test_malformed_graphs_are_refused(graph, words):
    with pytest.raises(sw.Error, match=words):
        load(graph)


def test_an_operator_whose_meaning_has_changed_is_refused_in_its_old_version():
    with pytest.raises(sw.Error, match="Reshape: opset 4 is not supported; it must be 5 or later"):
        load(parse("(float x) => (y) { y = Reshape<shape = [1]>(x) }", opset=4))


def test_a_name_that_is_not_utf8_is_refused():
    contents = parse("(float abc) => (y) { y = Neg(abc) }").SerializeToString()
    with pytest.raises(sw.Error, match="UTF-8"):
        sw.Model(contents.replace(b"abc", b"a\xffc"))


def test_errors_about_text_that_is_not_utf8_are_still_errors(tmp_path):
    contents = parse('(float x) => (y) { y = Pad<mode = "abc">(x) }').SerializeToString()
    with pytest.raises(sw.Error, match="mode"):
        sw.Model(contents.replace(b"abc", b"a\xffc"))
    with pytest.raises(sw.Error, match="No such file"):
        sw.Model(tmp_path / os.fsdecode(b"gr\xf6\xdfe.onnx"))


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS"),
        (b"<!DOCTYPE html><html><body>Not found</body></html>", "not ONNX"),
        (b"PK\x03\x04\x00\x00\x08\x08" + bytes(40), "not ONNX"),
    ],
)
def test_other_files_are_refused_by_name(tmp_path, contents, words):
    (tmp_path / "net.onnx").write_bytes(contents)
    with pytest.raises(sw.Error, match=f"net.onnx.*{words}"):
        sw.Model(tmp_path / "net.onnx")


def test_what_is_no_file_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, words in [("missing", "No such file"), (".", "a folder"), ("pipe", "regular file")]:
        with pytest.raises(sw.Error, match=words):
            sw.Model(tmp_path / name)


def test_a_file_cut_short_anywhere_is_refused():
    model = parse(SHIFT, w=X * 10)
    del model.opset_import[1:]
    contents = model.SerializeToString()
    for length in range(len(contents)):
        with pytest.raises(sw.Error):
            sw.Model(contents[:length])


def test_external_data_as_onnx_writes_it(tmp_path):
    path = tmp_path / "net.onnx"
    model = parse("(float[3] x) => (y) { a = Add(x, v) y = Add(a, w) }", v=X * 4, w=X * 6)
    onnx.save(model, path, save_as_external_data=True, location="größe.bin", size_threshold=0)
    assert shifts(sw.Model(path))
    with pytest.raises(sw.Error, match="größe.bin, so the model must be loaded from a path"):
        sw.Model(path.read_bytes())


def test_external_data_outside_the_folder_is_refused(tmp_path):
    (X * 10).tofile(tmp_path / "x")
    (tmp_path / "model" / "inner").mkdir(parents=True)
    for location in ("../x", "inner/../../x", tmp_path / "x"):
        with pytest.raises(sw.Error, match="outside the model's folder"):
            sw.Model(save_with_external_data(tmp_path / "model" / "net.onnx", location))


def test_a_hugging_face_cache_of_links(tmp_path):
    save_with_external_data(tmp_path / "blobs" / "a1")
    (X * 10).tofile(tmp_path / "blobs" / "b2")
    snapshot = tmp_path / "snapshots" / "main"
    snapshot.mkdir(parents=True)
    (snapshot / "net.onnx").symlink_to("../../blobs/a1")
    (snapshot / "weights.bin").symlink_to("../../blobs/b2")
    assert shifts(sw.Model(snapshot / "net.onnx"))


def test_external_data_past_4_gib(tmp_path):
    offset = (5 << 30) + 1
    with open(tmp_path / "weights.bin", "wb") as sparse:
        sparse.seek(offset)
        sparse.write((X * 10).tobytes())
    assert shifts(sw.Model(save_with_external_data(tmp_path / "net.onnx", offset=offset)))


@pytest.mark.parametrize(
    ("entries", "words"),
    [
        ({"location": "other.bin"}, "other.bin: No such file"),
        ({"offset": 4}, "has only 12"),
        ({"offset": 2**64 - 1}, "has only 12"),
        ({"offset": -1}, "not a number"),
        ({"length": 8}, "needs 12"),
    ],
)
def test_external_data_that_does_not_fit_is_refused(tmp_path, entries, words):
    X.tofile(tmp_path / "weights.bin")
    with pytest.raises(sw.Error, match=f"tensor 'w'.*{words}"):
        sw.Model(save_with_external_data(tmp_path / "net.onnx", **entries))


def test_functions_with_attributes_defaults_and_absent_inputs():
    model = load(
        """(float[3] x) => (y, z, same) {
            a = local.Leaky<slope = 0.25>(x)
            y = local.Leaky(a)
            limit = Constant<value_float = -1.5>()
            z, same = local.Outer<amount = 2.0>(x, limit)
        }"""
        + function("""Leaky<slope: float = 0.5>(x, low) => (y) {
            a = LeakyRelu<alpha: float = @slope>(x)
            y = Clip(a, low)
        }""")
        + function("""Outer<amount>(x, low) => (y, x) {
            y = local.Leaky<slope: float = @amount>(x, low)
        }""")
    )
    outputs = model.run({"x": np.array([-8, -0.5, 1], np.float32)})
    assert {name: y.tolist() for name, y in outputs.items()} == {
        "y": [-1, -0.0625, 1],
        "z": [-1.5, -1, 1],
        "same": [-8, -0.5, 1],
    }


def test_functions_that_never_end_are_refused():
    main = "(float x) => (y) { y = local.F0(x) }"
    with pytest.raises(sw.Error, match="nest past the limit of 32"):
        load(main + function("F0(x) => (y) { y = local.F0(x) }"))
    doubling = "F{0}(x) => (y) {{ a = local.F{1}(x) y = local.F{1}(a) }}"
    with pytest.raises(sw.Error, match="past the limit of 1000000 nodes"):
        load(main + "".join(function(doubling.format(i, i + 1)) for i in range(30)))


def test_the_limits_of_loading_can_be_changed():
    nested = "r0 = Neg(x)"
    for depth in range(3):
        nested = f"""r{depth + 1} = If(c) <then_branch = t () => (r{depth}) {{ {nested} }},
                                           else_branch = e () => (e) {{ e = Abs(w) }}>"""
    model = parse(f"(float[3] x, bool c) => (r3) {{ {nested} }}", w=X)
    enough = {"nesting": 3, "nodes": 7, "tensor_bytes": 12}
    outputs = load(model, limits=sw.ModelLimits(**enough)).run({"x": X, "c": True})
    assert outputs["r3"].tolist() == [-1, -2, -3]
    for name, value in enough.items():
        with pytest.raises(sw.Error, match=f"past the limit of {value - 1}"):
            load(model, limits=sw.ModelLimits(**{name: value - 1}))


@pytest.mark.parametrize(
    ("dims", "words"),
    [([1] * 9, "9 axes"), ([-1], "negative"), ([2**40], "limit"), ([2**29], "has 4 bytes of data")],
)
def test_a_tensor_that_claims_too_much_is_refused(dims, words):
    model = parse(SHIFT, w=np.float32(1))
    model.graph.initializer[0].dims.extend(dims)
    with pytest.raises(sw.Error, match=words):
        load(model)


def test_a_hundred_thousand_nodes():
    """bench/loading.py shows that the time is linear."""
    model = parse("(float[3] v0) => (v100000) {}", one=np.float32(1))
    for i in reversed(range(100_000)):
        model.graph.node.add(op_type="Add", input=[f"v{i}", "one"], output=[f"v{i + 1}"])
    assert load(model).run({"v0": X})["v100000"].tolist() == [100_001, 100_002, 100_003]
