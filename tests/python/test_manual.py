"""Every fenced block in the manual is checked, by its language.

python   Runs. The blocks of one page share their names.
cpp      Is compiled and run: a whole program, or statements, which may use `context` and `x`, a
         float32 [1, 4, 8, 8] tensor. <swath/swath.h> and the usual standard headers are included.
c        Is a whole C99 program, which is compiled and run.
sh       Lines that start with `swath` run. In the others, the scripts, `./dev` commands and CMake
         options must exist.
cmake    Builds the C++ program of getting-started.md, in the full tests.
json     Parses.
text     Is only shown, as is a block without a language.

A path after the language, as in "```cpp src/ops/range.cc", makes the block an excerpt: its lines
must be in that file, in order. A line of "..." or "// ..." stands for what is left out.

Blocks run in a folder with the files of `stand_ins`, and with `examples/`.
"""

import ctypes
import json
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import onnx.parser
import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
LIBRARY = Path(shutil.which("swath")).parents[1] / "src"
LINK = [f"-L{LIBRARY}", f"-Wl,-rpath,{LIBRARY}", "-lswath", "-pthread"]
FENCE = re.compile(r"^ *```(\S*) *(\S*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    page: str
    line: int
    language: str
    source: str
    code: str

    def __str__(self):
        return f"{self.page}:{self.line}"


def blocks_in(page):
    text = page.read_text("utf-8")
    for found in FENCE.finditer(text):
        line = text.count("\n", 0, found.start(3)) + 1
        name = str(page.relative_to(ROOT))
        yield Block(name, line, found[1], found[2], textwrap.dedent(found[3]))


BLOCKS = [block for page in PAGES for block in blocks_in(page)]


def written_in(language):
    return [block for block in BLOCKS if block.language == language and not block.source]


def needs_opencl(page):
    return page == "docs/opencl.md"


def marked(value, is_for_opencl):
    return pytest.param(value, marks=[pytest.mark.opencl] if is_for_opencl else [], id=str(value))


CLASSIFIER = """(float[1, 3, 224, 224] image) => (float[1, 1000] scores) {
    means = GlobalAveragePool(image)
    row = Flatten(means)
    pads = Constant<value_ints = [0, 0, 0, 997]>()
    scores = Pad(row, pads)
}"""
MODELS = {
    **dict.fromkeys(["net", "model", "resnet18", "resnet50"], CLASSIFIER),
    "decoder": """(int64[1, n] input_ids, int64[1, t] attention_mask,
        float[1, p, 1] "past_key_values.0") => (float[1, n, 1] logits, float[1, t, 1] "present.0") {
        last = Constant<value_ints = [2]>()
        row = Cast<to = 1>(input_ids)
        logits = Unsqueeze(row, last)
        "present.0" = Concat<axis = 1>("past_key_values.0", logits)
    }""",
    "denoise": "(float[1, 3, h, w] x) => (float[1, 3, h, w] y) { y = Relu(x) }",
    "detector": """(float[1, 3, 480, 640] image) => (float[1, 4] boxes, float[1, 1] scores) {
        boxes = Constant<value = float[1, 4] {100, 100, 200, 200}>()
        scores = Constant<value = float[1, 1] {0.9}>()
    }""",
    "encoder": """(int64[1, n] input_ids, int64[1, n] attention_mask) => (int64[1, n] y) {
        y = Mul(input_ids, attention_mask)
    }""",
}
PICTURES = ["photo.jpg", "photo.png", "cat.jpg", "chelsea.png", "photos/a.jpg", "photos/b.png"]


@pytest.fixture(autouse=True)
def stand_ins(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")
    Path("photos").mkdir()
    for name, graph in MODELS.items():
        text = f'<ir_version: 8, opset_import: ["": 17]> net {graph}'
        onnx.save(onnx.parser.parse_model(text), f"{name}.onnx")
    for name in PICTURES:
        Image.radial_gradient("L").resize((64, 48)).convert("RGB").save(name)
    for name in ["ids", "mask"]:
        np.save(name, np.ones((1, 8), np.int64))
    for name, places in zip("yx", np.indices((48, 64), np.float32), strict=True):
        np.save(name, places)
    Path("detector.labels.txt").write_text("thing\n")
    Path("frames.nv12").write_bytes(bytes(1280 * 720 * 3 // 2))


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_every_language_is_known():
    known = {"python", "cpp", "c", "sh", "cmake", "json", "text", ""}
    assert [str(b) for b in BLOCKS if b.language not in known and not b.source] == []
    assert all(written_in(language) for language in ["python", "cpp", "c", "sh"])


@pytest.mark.parametrize(
    "page",
    [marked(page, needs_opencl(page)) for page in sorted({b.page for b in written_in("python")})],
)
def test_python(page):
    ctypes.CDLL(LIBRARY / "libswath.so")  # so that its name finds it, as if it were installed
    names = {"__name__": "__main__"}
    for block in written_in("python"):
        if block.page == page:
            exec(compile("\n" * (block.line - 1) + block.code, ROOT / page, "exec"), names)


PRELUDE = """
#include <algorithm>
#include <atomic>
#include <cassert>
#include <chrono>
#include <cstdio>
#include <iostream>
#include <thread>
#include <vector>

#include <swath/swath.h>

const swath::Context context;
const swath::Tensor x = swath::fill(context, {swath::DType::kFloat32, {1, 4, 8, 8}}, 1);
"""


@pytest.mark.parametrize("on_opencl", [marked(False, False), marked(True, True)])
def test_cpp(on_opencl):
    """All blocks are one program, since each compilation takes seconds."""
    includes, definitions, calls = [PRELUDE], [], []
    for index, block in enumerate(
        b for b in written_in("cpp") if needs_opencl(b.page) == on_opencl
    ):
        includes += re.findall(r"(?m)^#include.*", block.code)
        code = f'#line {block.line} "{block.page}"\n' + re.sub(r"(?m)^#include.*", "", block.code)
        if "int main()" in code:
            # Only the real main() may end without a return.
            code = re.sub(r"\}\s*$", "return 0; }", code)
        else:
            code = f"int main() {{\n{code}return 0; }}"
        definitions.append(f"namespace block{index} {{\n{code}\n}}")
        calls.append(f'std::cerr << "{block}\\n"; if (block{index}::main() != 0) return 1;')
    Path("manual.cc").write_text("\n".join([*includes, *definitions, "int main() {", *calls, "}"]))
    run("c++", "-std=c++20", f"-I{ROOT}/include", "manual.cc", *LINK, "-o", "manual")
    run("./manual")


@pytest.mark.parametrize("block", written_in("c"), ids=str)
def test_c(block):
    compiler = ["cc", "-std=c99", "-pedantic", "-Wall", "-Werror", f"-I{ROOT}/include"]
    run(*compiler, "-x", "c", "-", *LINK, "-o", "manual", input=block.code)
    run("./manual")


@pytest.mark.parametrize("block", [marked(b, needs_opencl(b.page)) for b in written_in("sh")])
def test_shell(block):
    run("bash", "-n", input=block.code)
    for line in block.code.replace("\\\n", "").splitlines():
        if line.startswith("swath "):
            run("bash", "-o", "pipefail", "-c", line)
    for path in re.findall(r"(?<!\S)(?:bench|cmake|examples|tests)/[\w./-]+", block.code):
        assert (ROOT / path).exists()
    scripts = [ROOT / "dev", *ROOT.glob(".ci/commands/*.sh")]
    for command in re.findall(r"\./dev (\w+)", block.code):
        assert any(f"dev_{command}()" in script.read_text() for script in scripts)
    cache = (Path(shutil.which("swath")).parents[1] / "CMakeCache.txt").read_text()
    for option in set(re.findall(r"-D(\w+)=", block.code)) - {"CMAKE_PREFIX_PATH"}:
        assert f"\n{option}:" in cache


@pytest.mark.full
def test_getting_started_with_the_real_detector():
    import cv2
    import skimage.data

    def code_in(language):
        return [b.code for b in written_in(language) if b.page == "docs/getting-started.md"][-1]

    def cup_in(printed):
        (found,) = re.findall(r"(?m)^cup \S+ at (.*)", printed)
        return np.array(found.split(), float)

    run(sys.executable, "examples/export_detector.py", "detector.onnx")
    photo = Image.fromarray(skimage.data.coffee())
    photo.save("photo.jpg", quality=95)
    shown = cup_in(code_in("text"))
    np.testing.assert_allclose(cup_in(run(sys.executable, "-c", code_in("python"))), shown, atol=3)

    # The same picture, 1.8 times as large, at the left of an NV12 frame.
    frame = Image.new("RGB", (1280, 720))
    frame.paste(photo.resize((1080, 720)))
    planes = cv2.cvtColor(np.asarray(frame), cv2.COLOR_RGB2YUV_I420)
    Path("frames.nv12").write_bytes(
        planes[:720].tobytes() + planes[720:].reshape(2, -1).T.tobytes()
    )
    Path("detect.cc").write_text(code_in("cpp"))
    Path("CMakeLists.txt").write_text(code_in("cmake"))
    run("cmake", "--install", LIBRARY.parent, "--prefix", "prefix")
    run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={Path('prefix').resolve()}")
    run("cmake", "--build", "build")
    np.testing.assert_allclose(cup_in(run("build/detect")) / 1.8, shown, atol=10)


def test_json():
    for block in written_in("json"):
        assert json.loads(block.code), block


def test_excerpts():
    for block in BLOCKS:
        if block.source:
            remaining = map(str.strip, (ROOT / block.source).read_text("utf-8").splitlines())
            for line in map(str.strip, block.code.splitlines()):
                assert line in {"", "...", "// ..."} or line in remaining, f"{block}: {line}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"`[^`]*`", "", FENCE.sub("", page.read_text("utf-8")))
    for target in re.findall(r"\]\((?!\w+:)([^)#]+)", prose):
        assert (page.parent / target).exists()
