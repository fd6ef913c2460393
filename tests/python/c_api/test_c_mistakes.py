"""What the C interface says to null pointers, and to wrong structs and views."""

import ctypes
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_char_p, pointer

import c_header
import numpy as np
import pytest
from c_library import (
    DECLARED,
    FUNCTIONS,
    MAPS,
    PRODUCT,
    TOTAL,
    array_of,
    c,
    call,
    info,
    inputs,
    options,
    outputs,
    refusal,
    view,
)
from onnx_models import floats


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
