"""Each way to install Swath ends with a model running, away from the checkout.

The quick tests install the build under test. Those marked `full` make three more builds between
them, each of one tier and without optimisation, which is enough to show that a package works.
"""

import ast
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

import swath as sw

ROOT = Path(__file__).resolve().parents[2]
CROSS = ["--toolchain", ROOT / "cmake/aarch64-linux-gnu.cmake"]
PLAIN = "-DCMAKE_BUILD_TYPE=None"
ONE_TIER = f"-DSWATH_TIERS={sw.cpu_info().tiers[0]}"

PROGRAM = """
import sys
import numpy as np
import swath as sw

model = sw.Model(sys.argv[1], context=sw.Context(threads=2))
page = model.run({"photo": np.ones((1, 1, 8, 8), np.float32)})["page"]
print(sw.__version__, sw.activate(page, "relu").shape, round(float(page.min())))
"""


def run(*command, cwd=None, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        command, cwd=cwd, env=environment | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build(source, folder, *options, target="all"):
    run("cmake", "-S", source, "-B", folder, "-G", "Ninja", *options)
    run("cmake", "--build", folder, "--target", target)


def run_consumer(folder, *options, emulator=()):
    build(ROOT / "tests/consumer", folder, *options)
    assert run(*emulator, folder / "consumer").startswith("down 0.881")


def run_c_consumer(prefix, folder, *options):
    build(ROOT / "tests/consumer/c", folder, f"-DCMAKE_PREFIX_PATH={prefix}", *options)
    return run(folder / "consumer")


def run_with_pkg_config(prefix, folder, *options):
    (found,) = prefix.rglob("swath.pc")
    flags = run("pkg-config", "--cflags", "--libs", *options, found).split()
    for command, answer in [
        (["c++", "-std=c++20", ROOT / "examples/build_network.cc"], "down 0.881"),
        (["cc", "-std=c99", ROOT / "tests/consumer/c/main.c"], "missing.onnx"),
    ]:
        run(*command, *flags, "-o", folder / "program")
        assert answer in run(folder / "program", LD_LIBRARY_PATH=found.parents[1])


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """The build under test, installed and then moved."""
    folder = tmp_path_factory.mktemp("install")
    built = Path(shutil.which("swath")).parents[1]
    run("cmake", "--install", built, "--strip", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture
def library(prefix):
    (found,) = prefix.rglob("libswath.so")
    return found


def test_the_installed_command_finds_its_library(prefix):
    assert run(prefix / "bin/swath", "--version") == f"swath {sw.__version__}\n"


def test_find_package(prefix, tmp_path):
    run_consumer(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")


@pytest.mark.parametrize("language", ["C", "CXX"])
def test_find_package_for_the_c_interface(prefix, tmp_path, language):
    assert "missing.onnx" in run_c_consumer(prefix, tmp_path, f"-DLANGUAGE={language}")


def test_a_parent_project_gets_no_install_rules(tmp_path):
    """Nothing is built, so a rule for a target would fail, and any other would make the folder."""
    options = ["-DFROM_SOURCE=ON", "-DSWATH_BUILD_CLI=ON", ONE_TIER]
    run("cmake", "-S", ROOT / "tests/consumer", "-B", tmp_path, "-G", "Ninja", *options)
    run("cmake", "--install", tmp_path, "--prefix", tmp_path / "prefix")
    assert not (tmp_path / "prefix").exists()


def test_pkg_config(prefix, tmp_path):
    run_with_pkg_config(prefix, tmp_path)


def test_only_the_public_interface_is_exported(prefix, library):
    public = " ".join(header.read_text() for header in (prefix / "include/swath").glob("*.h"))
    symbols = run("nm", "--dynamic", "--defined-only", "--demangle", library).splitlines()
    # c_api/test_c_header.py looks at the C functions. The others are tied to this release.
    version = "SWATH_CXX_" + sw.__version__.rpartition(".")[0]
    symbols = [line for line in symbols if not line.endswith(("SWATH_C", f" A {version}"))]
    pattern = rf"\w+ \w (?:[\w ]+ for )?swath::([\w:]*).*@@{version}$"
    paths = [re.match(pattern, symbol) for symbol in symbols]
    assert len(paths) > 100
    assert all(paths)
    names = {name for path in paths for name in re.findall(r"\w+", path[1])}
    assert names - set(re.findall(r"\w+", public)) == set()


def test_only_the_runtimes_are_needed(library):
    needed = set(re.findall(r"NEEDED +(\w+[+]*)", run("objdump", "-p", library)))
    assert "libc" in needed
    assert needed <= {"libc", "libm", "libdl", "libpthread", "libstdc++", "libgcc_s", "ld"}


def test_the_library_is_small(library):
    assert library.stat().st_size <= 6_000_000


def test_everything_in_python_has_a_stub():
    stubs = ast.parse(Path(sw.__file__).with_name("_swath.pyi").read_text())
    kinds = ast.FunctionDef | ast.ClassDef
    declared = [node for node in stubs.body if isinstance(node, kinds)]
    public = {name for name in dir(sw._swath) if not name.startswith("_")}
    assert {node.name for node in declared} == public


@pytest.mark.full
def test_a_small_static_library_from_clang(tmp_path):
    source = tmp_path / "source"
    options = ["-DCMAKE_CXX_COMPILER=clang++-19", "-DSWATH_INSTALL=ON", PLAIN, ONE_TIER]
    run_consumer(
        source, "-DFROM_SOURCE=ON", "-DSWATH_WITHOUT_TYPES=float16;bfloat16;uint16", *options
    )

    prefix = tmp_path / "prefix"
    run("cmake", "--install", source, "--prefix", prefix)
    (archive,) = prefix.rglob("libswath*")
    assert archive.name == "libswath.a"
    run_consumer(tmp_path / "installed", f"-DCMAKE_PREFIX_PATH={prefix}")
    run_with_pkg_config(prefix, tmp_path, "--static")
    assert "missing.onnx" in run_c_consumer(prefix, tmp_path / "c")

    build(ROOT / "tests/consumer", source, "-DSWATH_MODELS=OFF", target="left_out")
    assert next(source.rglob("libswath.a")).stat().st_size < 0.8 * archive.stat().st_size
    run("cmake", "--install", source, "--prefix", tmp_path / "small")
    assert "leaves out the model runtime" in run_c_consumer(tmp_path / "small", tmp_path / "c2")
    lines = run(source / "left_out").splitlines()
    parts = ["float16", "uint16", "bfloat16", "the model runtime"]
    for line, part in zip(lines, parts, strict=False):
        assert f"leaves out {part}" in line
    assert lines[len(parts)] == "remapped 1"
    kernels = [line for line in lines[len(parts) + 1 :] if not line.startswith("copy.")]
    assert any("f32" in kernel for kernel in kernels)
    assert not any("f16" in kernel or "u16" in kernel for kernel in kernels)


@pytest.mark.full
def test_an_installed_cross_build_runs_under_qemu(tmp_path):
    library_alone = ["-DBUILD_TESTING=OFF", "-DSWATH_BUILD_CLI=OFF", "-DSWATH_TIERS=neon"]
    build(ROOT, tmp_path / "build", *CROSS, PLAIN, *library_alone)
    run("cmake", "--install", tmp_path / "build", "--prefix", tmp_path / "prefix")
    qemu = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", "cortex-a53"]
    run_consumer(tmp_path / "use", *CROSS, f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix", emulator=qemu)


@pytest.mark.full
def test_an_sdist_through_git_to_a_wheel(tmp_path):
    """One build goes through all three forms: the sdist's files are what the repository holds."""
    backend = "import sys, scikit_build_core.build as b; b.build_sdist(sys.argv[1])"
    run(sys.executable, "-c", backend, tmp_path, cwd=ROOT)
    sdist = tmp_path / f"swath-{sw.__version__}.tar.gz"
    assert sdist.stat().st_size < 5_000_000
    with tarfile.open(sdist) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    tracked = run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    assert packed == {*tracked.splitlines(), "PKG-INFO"}

    run("tar", "-xf", sdist, cwd=tmp_path)
    repository = tmp_path / f"swath-{sw.__version__}"
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in [["init"], ["add", "."], ["commit", "--message=Unpack"]]:
        run(*git, *step)

    python = tmp_path / "venv/bin/python"
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    quick = ["--no-deps", "--config-settings=cmake.build-type=None"]
    url = f"git+{repository.as_uri()}"
    run(python, "-m", "pip", "wheel", *quick, url, cwd=tmp_path, CMAKE_ARGS=ONE_TIER)
    (wheel,) = tmp_path.glob("*.whl")
    run(python, "-m", "pip", "install", "--no-compile", wheel)
    (tmp_path / "program.py").write_text(PROGRAM)
    answer = run(python, "program.py", ROOT / "examples/clean_page/cleaner.onnx", cwd=tmp_path)
    assert answer == f"{sw.__version__} (1, 1, 8, 8) 1\n"

    # In strict mode an ignore that hides nothing is an error, so the stubs must catch this.
    (tmp_path / "wrong.py").write_text('import swath\nswath.Context("2")  # type: ignore\n')
    mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", python]
    run(*mypy, "program.py", "wrong.py", cwd=tmp_path)
    run(*mypy, "--allow-any-generics", "--package", "swath._swath", cwd=tmp_path)
