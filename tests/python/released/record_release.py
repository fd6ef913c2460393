"""Records what a release promises, in a folder named for its version. Run it once, on that
release's package and command, and never change what it wrote:

    python tests/python/released/record_release.py
"""

import ast
import inspect
import os
import pickle
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx.parser

import swath as sw
import swath.onnx_backend

COMMANDS = ["", "run", "bench", "inspect", "kernels", "remap"]

# Small whole numbers, so that every precision gives the same answer.
NETWORK = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
net (float[1, 2, h, w] x) => (float[1, 2, h, w] y)
<float[2, 2, 1, 1] weights = {1, 2, -3, 1}, float[2] bias = {4, -1}> {
    sums = Conv(x, weights, bias)
    y = Relu(sums)
}""").SerializeToString()
# A model pickles as its absolute path. This one follows the working folder.
NETWORK_PATH = "/proc/self/cwd/net.onnx"
LEVELS = (np.arange(12 * 16 * 3) * 37 % 251).astype(np.uint8)


def examples(passes):
    """For each pickle, the object and its input. Between them they set every option."""
    x = {"x": np.arange(-6, 6, dtype=np.float32).reshape(1, 2, 2, 3)}
    rgb, nv12 = LEVELS.reshape(12, 16, 3), LEVELS[: 18 * 16].reshape(18, 16)
    rows, columns = np.indices((12, 16), np.float32)
    maps = columns * 1.25 - 2, rows * 0.75 + 0.5
    limits = sw.ModelLimits(tensor_bytes=1 << 20, nesting=5, loop_trips=77, nodes=999)
    letterbox = sw.Preprocess(
        (8, 8), source="nv12", matrix="bt709", range="full", maps=maps, fit="letterbox",
        interpolation="cubic", antialias=False, target="bgr", fill=(1, 2, 3), scale=1 / 255,
        mean=(0.4, 0.5, 0.6), std=(0.2, 0.25, 0.3), layout="NHWC", dtype="int8",
        quantization=(0.02, -3),
    )  # fmt: skip
    return {
        "model": (sw.Model(NETWORK), x),
        "model_from_path": (sw.Model(NETWORK_PATH, precision="f16"), x),
        "model_options": (sw.Model(NETWORK, precision="bf16", low_memory=True, limits=limits), x),
        "model_without_passes": (sw.Model(NETWORK, disabled_passes=passes), x),
        "preprocess": (sw.Preprocess((4, 6)), rgb),
        "preprocess_crop": (sw.Preprocess((4, 4), fit="crop", crop_fraction=0.75), rgb),
        "preprocess_options": (letterbox, nv12),
        "remap": (sw.Remap(*maps, (12, 16), fill=(7, 8, 9)), rgb),
        "remap_options": (sw.Remap(*maps, (12, 16), interpolation="cubic", border="wrap"), rgb),
    }


def answer(runner, given):
    return runner.run(given)["y"] if isinstance(runner, sw.Model) else runner(given)


def signature_of(function):
    """Such as "(x, *, axis=-1)": without annotations, and with the defaults' values."""
    if hasattr(function, "__nb_signature__"):
        text, _, defaults = function.__nb_signature__[0]
        text = re.sub(r"\\=?(\d+)", lambda found: repr(defaults[int(found[1])]), text)
    else:
        text = f"def function{inspect.signature(function)}"
    arguments = ast.parse(text.rpartition(")")[0] + "): ...").body[0].args
    for argument in ast.walk(arguments):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    return f"({ast.unparse(arguments)})"


def python_surface():
    """Each public name, with its signature if it can be called."""
    backend = {name: getattr(sw.onnx_backend, name) for name in sw.onnx_backend.__all__}
    pending = [(name, value) for name, value in vars(sw).items() if not name.startswith("_")]
    pending += [(f"onnx_backend.{name}", value) for name, value in backend.items()]
    surface = {"__version__": ""}
    for name, value in pending:
        is_class = inspect.isclass(value)
        surface[name] = signature_of(value) if callable(value) and not is_class else ""
        for member in vars(value) if is_class else []:
            if not member.startswith("_") or member in ("__init__", "__call__"):
                pending.append((f"{name}.{member}", getattr(value, member)))
    return surface


def command_surface():
    """Each flag and positional argument, with what --help says of its value."""
    surface = {}
    for command in COMMANDS:
        text = subprocess.check_output(["swath", *command.split(), "--help"], text=True)
        for names, value in re.findall(r"(?m)^ {2,4}(-[\w,-]+|[A-Z]+\b)((?: \S+)*)", text):
            # A long flag leaves no gap before its help, which starts with a capitalized word.
            value = re.split(r" [A-Z][a-z]+ | Needs:| Excludes:", value + " ")[0].strip()
            surface |= {f"{command} {name}".strip(): value for name in names.split(",")}
    return surface


def record(folder):
    folder.mkdir(exist_ok=True)
    for name, surface in [("python", python_surface()), ("command", command_surface())]:
        lines = [f"{key}: {value}".strip() + "\n" for key, value in sorted(surface.items())]
        (folder / f"{name}.txt").write_text("".join(lines))
    (folder / "passes.txt").write_text("".join(f"{name}\n" for name in sw.pass_names()))
    answers = {}
    Path("net.onnx").write_bytes(NETWORK)
    for name, (runner, given) in examples(sw.pass_names()).items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(runner))
        answers[name] = answer(runner, given)
    np.savez_compressed(folder / "answers.npz", **answers)


if __name__ == "__main__":
    destination = Path(__file__).resolve().parent / sw.__version__
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        record(destination)
