"""The C interface from C, C++14 and ctypes, and that it stays as it was released."""

import ctypes
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from ctypes import POINTER, byref, c_char_p, c_double, c_int32, c_int64, c_size_t, c_void_p, pointer
from pathlib import Path

import c_header
import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx_models import floats, parse

import swath as sw

ROOT = Path(__file__).resolve().parents[2]
HEADER = ROOT / "include/swath/c_api.h"
LIBRARY = Path(shutil.which("swath")).parents[1] / "src/libswath.so"
DECLARED = c_header.declarations(HEADER)
FUNCTIONS = {name: parts for name, (kind, parts) in DECLARED.items() if kind == "function"}
# Oldest first.
RELEASES = sorted(
    (ROOT / "tests/c_api/released").iterdir(), key=lambda path: [*map(int, path.name.split("."))]
)

c = c_header.bind(HEADER, ctypes.CDLL(LIBRARY))
DTYPES = {
    getattr(c, np.dtype(dtype).name.upper()): np.dtype(dtype)
    for dtype in [*"efdbhilBHIL?", ml_dtypes.bfloat16]
}

PRODUCT = parse(
    """(float[batch, 2] x) => (float[batch, 2] y, int64[2, ?] places) {
        y = MatMul(x, weights)
        inner = Neg(x)
        places = NonZero(inner)
    }""",
    weights=np.float32([[1, 2], [3, 4]]),
)
onnx.helper.set_model_props(PRODUCT, {"names": "caf\u00e9", "author": "nobody"})
TOTAL = parse(
    """(float[1, n] token, float[1, p] "past_key_values.0")
        => (float[1, 1] total, float[1, t] "present.0") {
        "present.0" = Concat<axis = 1>("past_key_values.0", token)
        total = ReduceSum("present.0")
    }"""
)


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


# ---- Compatibility ----


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_what_was_released_has_not_changed(release):
    for name, (kind, meaning) in c_header.declarations(release / "swath/c_api.h").items():
        kind_now, now = DECLARED[name]
        if kind == "struct" and meaning[0] == "uint32_t struct_size" and now != meaning:
            # It may grow at its end, if its size does too.
            old = c_header.bind(release / "swath/c_api.h", ctypes.CDLL(LIBRARY))
            added = getattr(getattr(c, name[6:]), c_header.name_of(now[len(meaning)]))
            assert added.offset >= ctypes.sizeof(getattr(old, name[6:])), name
            now = now[: len(meaning)]
        assert (kind_now, now) == (kind, meaning), name


def test_the_record_of_this_release_is_whole():
    """After an addition, copy the header's declarations to the record of the coming release."""
    assert c_header.declarations(RELEASES[-1] / "swath/c_api.h") == DECLARED


def test_the_library_exports_what_is_declared():
    symbols = run("nm", "--dynamic", "--defined-only", LIBRARY)
    assert set(re.findall(r" T (\w+)@@SWATH_C$", symbols, re.MULTILINE)) == set(FUNCTIONS)
    assert re.search(r"SONAME +libswath\.so\.1\n", run("objdump", "-p", LIBRARY))


def test_every_name_is_documented():
    lines = HEADER.read_text().splitlines()
    named = r"SWATH_API |typedef |  (SWATH_\w+ =|\w.*;)"
    for above, line in zip(lines, lines[1:], strict=False):
        assert not re.match(named, line) or "///<" in line or above.lstrip().startswith("///"), line


COMPILERS = {
    "C99": ["cc", "-std=c99"],
    "C++14": ["c++", "-std=c++14", "-fno-exceptions", "-fno-rtti", "-x", "c++"],
    **{path.name: ["cc", "-std=c99", f"-I{path}"] for path in RELEASES},
}


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_program(compiler, tmp_path):
    strict = ["-pedantic", "-Wall", "-Wextra", "-Wno-missing-field-initializers", "-Werror"]
    link = [f"-L{LIBRARY.parent}", f"-Wl,-rpath,{LIBRARY.parent}", "-lswath"]
    source = [f"-I{ROOT}/include", ROOT / "tests/c_api/program.c"]
    run(*COMPILERS[compiler], *strict, *source, *link, "-o", tmp_path / "program")
    models = [tmp_path / "product.onnx", tmp_path / "total.onnx"]
    for model, path in zip([PRODUCT, TOTAL], models, strict=True):
        onnx.save(model, path)
    assert run(tmp_path / "program", *models) == f"{sw.__version__}\n"


@pytest.mark.parametrize("flags", ["-std=c++17", "-std=c++20 -fno-exceptions"])
def test_cpp_headers_point_to_the_c_interface(flags):
    compiler = ["c++", *flags.split(), f"-I{ROOT}/include", "-fsyntax-only", "-x", "c++"]
    done = subprocess.run([*compiler, HEADER.with_name("swath.h")], capture_output=True, text=True)
    (error,) = re.findall(r"error: .*", done.stderr)
    assert "C++20 with exceptions" in error and "swath/c_api.h" in error


def test_every_cpp_header_reaches_the_one_with_that_error():
    def reaches(name):
        included = re.findall(r'#include "swath/(.*)"', HEADER.with_name(name).read_text())
        return name == "error.h" or any(map(reaches, included))

    others = {path.name for path in HEADER.parent.iterdir() if not reaches(path.name)}
    assert others == {"c_api.h", "export.h"}


# ---- Through ctypes ----


def call(function, *arguments):
    assert function(*arguments) == c.OK, c.last_error()


def refusal(status, function, *arguments):
    assert function(*arguments) == status, c.last_error()
    return c.last_error().decode()


def given(kind, function, *arguments):
    """What a function writes through its last argument."""
    result = kind()
    call(function, *arguments, byref(result))
    return result


def listed(kind, function, handle):
    first, count = POINTER(kind)(), c_size_t()
    call(function, handle, byref(first), byref(count))
    return first[: count.value]


def options(kind, **members):
    return kind(ctypes.sizeof(kind), **members)


def info(array):
    (dtype,) = [number for number, dtype in DTYPES.items() if dtype == array.dtype]
    return c.tensor_info(dtype, array.ndim, array.shape)


def view(array, kind=c.view):
    strides = (c_int64 * array.ndim)(*(step // array.itemsize for step in array.strides))
    strides.array = array  # which the view then keeps alive
    return kind(array.ctypes.data, info(array), strides)


def array_of(kind, items):
    return (kind * len(items))(*items), len(items)


def inputs(**arrays):
    return array_of(c.named_view, [(name.encode(), view(x)) for name, x in arrays.items()])


def outputs(**arrays):
    named = [(name.encode(), view(x, c.mutable_view)) for name, x in arrays.items()]
    return array_of(c.named_mutable_view, named)


def empty(info):
    """An array that is neither dense nor in order."""
    *outer, last = info.shape[: info.rank]
    return np.zeros((*outer, 2 * last), DTYPES[info.dtype])[::-1, ..., ::2]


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


@pytest.fixture
def make():
    """Makes handles, and destroys them afterwards in the order in which they were made."""
    made = []

    def create(function, *arguments):
        made.append((FUNCTIONS[function.__name__][-1], given(c_void_p, function, *arguments)))
        return made[-1][1]

    yield create
    for parameter, handle in made:
        getattr(c, f"{c_header.name_of(parameter)}_destroy")(handle)


@pytest.fixture
def context(make):
    return make(c.context_create, options(c.context_options, threads=2))


@pytest.fixture
def load(make, context):
    def load(model, **members):
        file = model.SerializeToString()
        settings = options(c.model_options, **members)
        return make(c.model_load_bytes, context, file, len(file), settings)

    return load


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


def constant(name, value):
    prefix = {"source": "format", "target": "format"}.get(name, name)
    return getattr(c, f"{prefix}_{value}".upper().removeprefix("DTYPE_"))


def translated(kind, settings):
    """Python's keyword arguments as a struct."""
    members = {}
    for name, value in settings.items():
        if name == "antialias":
            members["no_antialias"] = not value
        elif name == "maps":
            members["map_x"], members["map_y"] = (pointer(view(map)) for map in value)
        elif name == "quantization":
            members["quantization_scale"], members["quantization_zero_point"] = value
        elif isinstance(value, tuple):
            members[name] = array_of(c_double, value)
        else:
            members[name] = constant(name, value) if isinstance(value, str) else value
    return options(kind, **members)


PLANES = {
    **dict.fromkeys(["rgb", "bgr"], [(20, 30, 3)]),
    **dict.fromkeys(["rgba", "bgra"], [(20, 30, 4)]),
    **dict.fromkeys(["yuyv", "uyvy"], [(20, 30, 2)]),
    **dict.fromkeys(["nv12", "p010"], [(20, 30), (10, 15, 2)]),
    "nv21": [(30, 30)],
    "gray": [(20, 30)],
    "i420": [(20, 30), (10, 15), (10, 15)],
    "i444": [(20, 30)] * 3,
}
MAPS = tuple(8 * floats(30, 20, seed=seed).T + 10 for seed in (1, 2))
PREPROCESSING = [
    {},
    *({"source": name} for name in PLANES),
    *({"source": "nv12", "matrix": name} for name in ["bt601", "bt709", "bt2020"]),
    *({"source": "nv12", "range": name} for name in ["limited", "full"]),
    *({"interpolation": name} for name in ["nearest", "linear", "cubic", "area", "lanczos"]),
    {"fit": "stretch", "antialias": False, "target": "bgr", "layout": "NHWC"},
    {"fit": "crop", "crop_fraction": 0.75, "target": "gray", "layout": "NCHW"},
    {"fit": "letterbox", "fill": (1, 2, 3), "scale": (0.5,), "mean": (4, 5, 6), "std": (7, 8, 9)},
    {"dtype": "int8", "quantization": (2, -100)},
    {"dtype": "uint8"},
    {"maps": MAPS},
]


def frame_of(rng, source):
    """Planes with padded rows."""
    dtype = np.uint16 if source == "p010" else np.uint8
    wider = [(height, width + 3, *rest) for height, width, *rest in PLANES[source]]
    return [rng.integers(np.iinfo(dtype).max, size=shape, dtype=dtype)[:, 3:] for shape in wider]


def numbers_of(transform):
    return transform.scale_x, transform.scale_y, transform.offset_x, transform.offset_y


@pytest.mark.parametrize("settings", PREPROCESSING, ids=lambda settings: "-".join(settings))
def test_preprocess_answers_as_in_python(make, context, rng, settings):
    prepare = make(c.preprocess_create, context, 8, 7, translated(c.preprocess_options, settings))
    peer = sw.Preprocess((8, 7), **settings)
    planes = frame_of(rng, settings.get("source", "rgb"))
    frame = planes[0] if len(planes) == 1 else tuple(planes)
    infos = array_of(c.tensor_info, [*map(info, planes)])
    views = array_of(c.view, [*map(view, planes)])
    for crop in [None, (2, 4, 16, 22)]:
        rect = crop and c.rect(*crop)
        output = empty(given(c.tensor_info, c.preprocess_validate, prepare, *infos, rect))
        call(c.preprocess_run, prepare, *views, rect, view(output, c.mutable_view))
        np.testing.assert_array_equal(output, peer(frame, crop=crop), strict=True)
        back = given(c.frame_transform, c.preprocess_transform, prepare, 20, 30, rect)
        assert numbers_of(back) == numbers_of(peer.transform((20, 30), crop=crop))

    boxes = np.float32([[1, 2, 20, 11.5], [10, 0, 40, 19]])
    output = empty(given(c.tensor_info, c.preprocess_validate_boxes, prepare, *infos, info(boxes)))
    call(c.preprocess_run_boxes, prepare, *views, view(boxes), view(output, c.mutable_view))
    np.testing.assert_array_equal(output, peer(frame, boxes=boxes), strict=True)
    backs = (c.frame_transform * 2)()
    call(c.preprocess_transform_boxes, prepare, 20, 30, view(boxes), backs)
    assert [*map(numbers_of, backs)] == [*map(numbers_of, peer.transform_boxes((20, 30), boxes))]


BORDERS = ["constant", "replicate", "reflect", "reflect101", "wrap", "transparent"]
REMAPPING = [
    {},
    {"fill": (1, 2, 3)},
    *({"border": name} for name in BORDERS),
    *({"interpolation": name} for name in ["floor", "nearest", "linear", "cubic"]),
]


@pytest.mark.parametrize("settings", REMAPPING, ids=str)
def test_remap_answers_as_in_python(make, context, settings):
    arguments = *map(view, MAPS), 12, 17, translated(c.remap_options, settings)
    remap = make(c.remap_create, context, *arguments)
    image = floats(3, 12, 17).transpose(1, 2, 0)
    output = empty(given(c.tensor_info, c.remap_validate, remap, info(image)))
    call(c.remap_run, remap, view(image), view(output, c.mutable_view))
    np.testing.assert_array_equal(output, sw.remap(image, *MAPS, **settings), strict=True)


# ---- Mistakes ----


@pytest.fixture
def right_arguments(make, context, load, tmp_path):
    """For each function that has a status, arguments with which it succeeds, by their names."""
    file = PRODUCT.SerializeToString()
    (tmp_path / "model.onnx").write_bytes(file)
    model, image, x = load(PRODUCT), np.zeros((20, 30, 3), np.uint8), floats(1, 2)
    decoder = load(TOTAL)
    common = {
        "context": context,
        "model": model,
        "session": make(c.session_create, decoder, None),
        "results": make(c.model_evaluate, model, *inputs(x=x), None, 0, None),
        "preprocess": make(c.preprocess_create, context, 8, 7, None),
        "remap": make(c.remap_create, context, *map(view, MAPS), 20, 30, None),
        "path": bytes(tmp_path / "model.onnx"),
        "bytes": file,
        "size": len(file),
        "names": array_of(c_char_p, [b"y"])[0],
        "crop": c.rect(0, 0, 5, 5),
        "height": 20,
        "width": 30,
        **dict.fromkeys(["input_count", "output_count", "name_count", "plane_count"], 1),
    }
    arrays = {"map_x": MAPS[0], "map_y": MAPS[1], "boxes": np.int32([[0, 0, 5, 5]])}

    def argument(function, parameter, kind):
        name, struct = c_header.name_of(parameter), getattr(kind, "_type_", None)
        of_session = "session" in function
        if struct is c.named_view and "**" not in parameter:
            return (inputs(token=x) if of_session else inputs(x=x))[0]
        if struct is c.named_mutable_view:
            return (outputs(total=floats(1, 1)) if of_session else outputs(y=x.copy()))[0]
        if struct is c.mutable_view:
            return view(image.copy() if "remap" in function else floats(1, 3, 8, 7), struct)
        if struct in (c.view, c.tensor_info):
            return (view if struct is c.view else info)(arrays.get(name, image))
        if name == "options":
            return options(struct)
        is_written = issubclass(kind, ctypes._Pointer) and name not in ("names", "crop")
        if of_session and name == "model":
            return decoder
        return struct() if is_written else common[name]

    def arguments(function):
        kinds = getattr(c, function[6:]).argtypes
        pairs = zip(FUNCTIONS[function][1:], kinds, strict=True)
        return {c_header.name_of(each): argument(function, each, kind) for each, kind in pairs}

    return arguments


FALLIBLE = [name for name, parts in FUNCTIONS.items() if parts[0].startswith("swath_status")]


def expect_invalid(function, arguments, *words):
    message = refusal(c.INVALID_ARGUMENT, getattr(c, function[6:]), *arguments.values())
    assert message.startswith(f"{function}: ")
    assert all(word in message for word in words), message


@pytest.mark.parametrize("function", FALLIBLE)
def test_null_pointers(right_arguments, function):
    call(getattr(c, function[6:]), *right_arguments(function).values())
    for name in [c_header.name_of(each) for each in FUNCTIONS[function][1:] if "*" in each]:
        arguments = right_arguments(function) | {name: None}
        if name in ("options", "crop"):
            call(getattr(c, function[6:]), *arguments.values())
        else:
            expect_invalid(function, arguments, f"{name} is null")


def test_destroying_nothing():
    before = c.last_error()
    for name in FUNCTIONS:
        if name.endswith("_destroy"):
            getattr(c, name[6:])(None)
    assert c.last_error() == before


@pytest.mark.parametrize("function", [f for f in FALLIBLE if "options" in str(FUNCTIONS[f])])
def test_wrong_options(right_arguments, function):
    kind = type(right_arguments(function)["options"])

    def expect_refused(settings, *words):
        expect_invalid(function, right_arguments(function) | {"options": settings}, *words)

    for size in [0, 4, ctypes.sizeof(kind) + 8, 2**32 - 1]:
        expect_refused(kind(size), f"struct_size is {size},", f"{ctypes.sizeof(kind)} bytes")
    for member in DECLARED[kind.__name__][1]:
        type_name, name = member.split()[0], c_header.name_of(member)
        if DECLARED.get(type_name, [""])[0] == "typedef":
            for value in [-1, 13, 256]:
                expect_refused(options(kind, **{name: value}), f"options.{name} is {value};")
        elif type_name == "swath_per_channel":
            expect_refused(options(kind, **{name: (None, 3)}), f"options.{name} is null")


SPOILERS = {
    "dtype 13": lambda view: setattr(view.info, "dtype", 13),
    "dtype -1": lambda view: setattr(view.info, "dtype", -1),
    "rank 9": lambda view: setattr(view.info, "rank", 9),
    "rank -1": lambda view: setattr(view.info, "rank", -1),
    "negative": lambda view: view.info.shape.__setitem__(0, -1),
    "too large": lambda view: view.info.shape.__setitem__(0, 2**62),
    "null pointer": lambda view: setattr(view, "data", None),
}


@pytest.mark.parametrize("fault", SPOILERS)
def test_wrong_views(right_arguments, fault):
    tried = 0
    for function in FALLIBLE:
        for name in right_arguments(function):
            arguments = right_arguments(function)
            value = arguments[name]
            spoilt = getattr(value[0], "view", None) if isinstance(value, ctypes.Array) else value
            if isinstance(spoilt, c.view | c.mutable_view):
                SPOILERS[fault](spoilt)
                expect_invalid(function, arguments, name, fault)
                tried += 1
    assert tried >= 16


def test_other_mistakes(right_arguments):
    for count in [0, 4]:
        arguments = right_arguments("swath_preprocess_run") | {"plane_count": count}
        expect_invalid("swath_preprocess_run", arguments, f"plane_count is {count}")
    arguments = right_arguments("swath_preprocess_create")
    arguments["options"].map_x = pointer(view(MAPS[0]))
    expect_invalid("swath_preprocess_create", arguments, "options.map_y is null")
    arguments = right_arguments("swath_model_evaluate") | {"names": (c_char_p * 1)()}
    expect_invalid("swath_model_evaluate", arguments, "names[0] is null")
    arguments = right_arguments("swath_model_run")
    arguments["inputs"][0].name = None
    expect_invalid("swath_model_run", arguments, "inputs[0] has a name that is null")

    too_small = np.zeros((1, 1), np.float32)
    arguments = right_arguments("swath_model_run") | {"outputs": outputs(y=too_small)[0]}
    assert "[1, 2]" in refusal(c.REFUSED, c.model_run, *arguments.values())
    assert too_small == 0


def test_each_thread_has_its_own_message():
    ours = refusal(c.INVALID_ARGUMENT, c.session_reset, None)
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(c.last_error).result() == b""
        thread.submit(refusal, c.INVALID_ARGUMENT, c.tensor_bytes, None, None).result()
    assert c.last_error().decode() == ours
