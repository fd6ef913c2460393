"""The C header: that it stays as it was released, and works from C and C++14."""

import ctypes
import re
import subprocess

import c_header
import onnx
import pytest
from c_library import (
    DECLARED,
    FUNCTIONS,
    HEADER,
    LIBRARY,
    PRODUCT,
    ROOT,
    TOTAL,
    c,
)

import swath as sw

# Oldest first.
RELEASES = sorted(
    (ROOT / "tests/c_api/released").iterdir(), key=lambda path: [*map(int, path.name.split("."))]
)


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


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
