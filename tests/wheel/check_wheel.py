"""Uses an installed wheel as a program would. It needs nothing but the wheel and NumPy."""

import json
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import swath as sw
import swath.ort

PREFIX = Path(sys.prefix).resolve()
DEMO = Path(__file__).resolve().parents[2] / "examples/clean_page"
X86_TIERS = {"sse4", "avx2", "avx_vnni", "amx"} | {
    "avx512" + extension for extension in ["", "_vnni", "_vbmi", "_bf16"]
}
ARM_TIERS = {"sve", "sve_i8mm", "sme"} | {
    "neon" + extension for extension in ["", "_dot", "_i8mm", "_fp16", "_bf16"]
}


def command(*arguments):
    program = shutil.which("swath")
    assert program and Path(program).resolve().is_relative_to(PREFIX), "the wheel has no command"
    return subprocess.run([program, *arguments], stdout=subprocess.PIPE, check=True).stdout


def check_files():
    package = Path(sw.__file__).parent
    assert package.resolve().is_relative_to(PREFIX)
    assert (package / "py.typed").exists()
    assert "class Model" in (package / "_swath.pyi").read_text("utf-8")


def check_tiers():
    families = json.loads(command("kernels", "--json"))["families"]
    built = {kernel["tier"] for family in families for kernel in family["kernels"]}
    expected = ARM_TIERS if platform.machine() in {"aarch64", "arm64"} else X86_TIERS
    if sys.platform != "linux":  # whose compilers may leave out add-on tiers
        expected &= {"sse4", "avx2", "avx512", "neon", "neon_dot"}
    assert expected <= built, f"missing: {expected - built}"


def check_answers():
    """A convolution on each tier that this CPU has, beside NumPy's."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((1, 16, 12, 12), np.float32)
    weights = rng.standard_normal((24, 16, 3, 3), np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(x.astype(np.float64), (3, 3), (2, 3))
    expected = np.einsum("nchwij,ocij->nohw", windows, weights)
    for tier in sw.cpu_info().tiers:
        actual = sw.conv(x, weights, context=sw.Context(threads=2, isa=tier))
        np.testing.assert_allclose(actual, expected, atol=1e-3, err_msg=tier)


def check_errors():
    """An exception passes through the C++ runtime that is linked in."""
    try:
        sw.Model(b"not a model")
    except sw.Error:
        return
    raise AssertionError("a damaged model was accepted")


def check_opencl():
    """Whether or not there is a driver, the back end must be there to look for one."""
    try:
        sw.Device("opencl")
    except sw.Error as error:
        assert "leaves out" not in str(error)


DAEMONS = """
import threading, time, numpy, swath

def work():
    while True:
        swath.activate(numpy.ones(1 << 16, numpy.float32), "relu")

for _ in range(4):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.2)
"""


def check_exit():
    """Python unwinds these threads through the extension, with the system's unwinder."""
    for _ in range(3):
        subprocess.run([sys.executable, "-I", "-c", DAEMONS], check=True)


def check_command(folder):
    """It agrees with the package, and reads and writes both kinds of picture."""
    assert command("--version").split() == [b"swath", sw.__version__.encode()]
    model = DEMO / "cleaner.onnx"
    photo = np.random.default_rng(0).random((1, 1, 32, 32), np.float32)
    np.save(folder / "photo.npy", photo)
    command("run", model, folder / "photo.npy", "-o", folder / "page.npy")
    (page,) = swath.ort.InferenceSession(model).run(None, {"photo": photo})
    np.testing.assert_array_equal(np.load(folder / "page.npy"), page)

    for name, places in zip("yx", np.indices((32, 32), np.float32), strict=True):
        np.save(folder / name, places)
    maps = ["--map-x", folder / "x.npy", "--map-y", folder / "y.npy"]
    ramp = np.tile(np.arange(0, 256, 8, np.uint8), (32, 1))
    np.save(folder / "a.npy", ramp)
    for source, target in [("a.npy", "b.png"), ("b.png", "c.jpg"), ("c.jpg", "d.npy")]:
        command("remap", folder / source, *maps, "-o", folder / target)
    np.testing.assert_allclose(np.load(folder / "d.npy").squeeze().astype(int), ramp, atol=3)


check_files()
check_tiers()
check_answers()
check_errors()
check_opencl()
check_exit()
with tempfile.TemporaryDirectory() as scratch:
    check_command(Path(scratch))
print(f"Swath {sw.__version__} on Python {platform.python_version()}:", *sw.cpu_info().tiers)
