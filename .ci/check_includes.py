"""Checks that includes point down the list of layers, and that system calls stay in src/os/."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Highest first. A folder may include its own row, the rows below and the public headers.
LAYERS = [
    ["c_api"],
    ["onnx", "opencl"],
    ["graph"],
    ["ops", "image"],
    ["kernels"],
    ["cpu"],
    ["base"],
    ["os"],
]
DEPTH = {folder: depth for depth, row in enumerate(LAYERS) for folder in row}
# These see the public headers only.
OUTSIDE = ["include", "cli", "python", "examples"]
# The one folder that may use each third-party library.
CONFINED = {"hwy": "src/kernels", "protozero": "src/onnx", "CL": "src/opencl"}
# The headers that src/ may use outside src/os/, beside the C++ library's: the compiler's own.
INTRINSICS = {"arm_neon.h", "arm_sve.h", "cpuid.h", "immintrin.h", "xmmintrin.h"}
# The build writes it.
EMBEDDED = "opencl_sources.inc"


def objection(source: Path, header: str) -> str | None:
    """Why `source`, relative to the root, may not include `header`."""
    folder = header.split("/")[0]
    if folder == "..":
        return "name headers from the include path"
    if folder in CONFINED and not source.is_relative_to(CONFINED[folder]):
        return f"only {CONFINED[folder]}/ may use it"
    if folder not in DEPTH:
        is_system = "." in header and folder not in {"swath", EMBEDDED, *CONFINED, *INTRINSICS}
        if is_system and source.is_relative_to("src") and not source.is_relative_to("src/os"):
            return "only src/os/ may know the operating system"
        return None
    if source.parts[0] in OUTSIDE:
        return f"{source.parts[0]}/ sees include/swath/ only"
    if source.parts[1] == "c_api" and folder not in ("c_api", "os"):
        return "src/c_api/ sees include/swath/ and src/os/ only"
    if DEPTH[folder] < DEPTH[source.parts[1]]:
        return f"src/{folder}/ is above src/{source.parts[1]}/"
    return None


def faults(root: Path) -> Iterator[str]:
    for top in ["src", *OUTSIDE]:
        for path in sorted([*(root / top).rglob("*.h"), *(root / top).rglob("*.cc")]):
            source = path.relative_to(root)
            code = path.read_text()
            if top == "src" and source.parts[1] != "os" and re.search(r'"/(proc|sys|dev)/', code):
                yield f"{source}: names a system file, but only src/os/ may"
            for header in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', code, re.M):
                if reason := objection(source, header):
                    yield f"{source}: includes {header}, but {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(ROOT)) or None)
