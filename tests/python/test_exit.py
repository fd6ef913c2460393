"""Python exits cleanly while daemon threads are inside Swath."""

import subprocess
import sys

import pytest
from onnx_models import parse

ENDLESS = """(float x) => (float y) {
    forever = Constant<value = bool {1}>()
    y = Loop("", forever, x) <body = step (int64 i, bool go, float a) => (bool on, float b) {
        on = Identity(go)
        b = Neg(a)
    }>
}"""

PROGRAM = """
import contextlib, sys, threading, time
import numpy as np
import swath as sw

x = np.ones((300, 300), np.float32)
model = sw.Model("relu.onnx")
endless = sw.Model("endless.onnx", limits=sw.ModelLimits(loop_trips=2**62))

def repeat(call):
    while True:
        with contextlib.suppress(sw.Error):
            call()

class Slow:
    def __del__(self, sleep=time.sleep):
        sleep(0.25)  # the threads ask for the GIL while the interpreter is being taken down

sys.modules["slow"] = Slow()
for call in [{calls}]:
    threading.Thread(target=repeat, args=[call], daemon=True).start()
time.sleep(0.1)
"""

CALLS = {
    "models": ["model.run({'x': x})", "model.profile({'x': x})", "endless.run({'x': x[0, 0]})"],
    "operators": ["sw.matmul(x, x)", "sw.resize(x, (900, 900))", "sw.remap(x, x, x)"],
    "python_code": ["sw.Model('relu.onnx')", "model.run({'x': [[1]]})", "sw.unary('abs', 'text')"],
}


@pytest.mark.parametrize("kind", CALLS)
def test_daemon_threads_do_not_spoil_the_exit(kind, tmp_path):
    relu = "(float[h, w] x) => (float[h, w] y) { y = Relu(x) }"
    for name, graph in {"relu": relu, "endless": ENDLESS}.items():
        (tmp_path / f"{name}.onnx").write_bytes(parse(graph).SerializeToString())
    program = PROGRAM.format(calls=", ".join(f"lambda: {call}" for call in CALLS[kind]))
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, done.stderr) == (0, "")
