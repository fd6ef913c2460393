"""The rows of the operator speed table, one module for each area, and what they share.

A module defines `rows(context)`, which yields a `Row` for each piece of work:

    def rows(context: sw.Context) -> Iterator[Row]:
        x = np.random.default_rng(0).standard_normal(1 << 20, np.float32)
        yield Row(
            "relu, a million float32",
            ours=lambda: sw.activate(x, "relu", context=context),
            peers={
                "NumPy": lambda: partial(np.maximum, x, 0),
                "PyTorch": lambda: partial(torch().relu, torch().from_numpy(x)),
                "ONNX Runtime": lambda: onnx_runtime("Relu", x),
            },
            bytes_moved=2 * x.nbytes,
        )
"""

import functools
import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from numpy.typing import NDArray

# Does the work once, and returns an array or a sequence of arrays.
Call = Callable[[], Any]


@dataclass(frozen=True)
class Row:
    name: str
    ours: Call
    # Each sets a peer up, untimed, and returns its call. An ImportError leaves that peer out.
    peers: Mapping[str, Callable[[], Call]]
    # What any implementation must read plus write, and compute; a multiply-add counts as two.
    bytes_moved: int = 0
    flops: int = 0
    # A peer's element may differ from ours by `atol + rtol * abs(element)`...
    rtol: float = 1e-5
    atol: float = 1e-5
    # ...unless `agree(ours, theirs)` is given to judge each pair of arrays.
    agree: Callable[[NDArray[Any], NDArray[Any]], bool] | None = None


@functools.cache
def torch() -> ModuleType:
    """PyTorch, on one thread and without autograd."""
    module = importlib.import_module("torch")
    module.set_num_threads(1)
    module.set_grad_enabled(False)
    return module


@functools.cache
def opencv() -> ModuleType:
    """OpenCV, on one thread."""
    module = importlib.import_module("cv2")
    module.setNumThreads(1)
    return module


def onnx_runtime(
    op_type: str,
    *inputs: NDArray[Any],
    constants: Sequence[NDArray[Any] | None] = (),
    outputs: int = 1,
    opset: int = 19,
    domain: str = "",
    **attributes: Any,
) -> Call:
    """One node in ONNX Runtime, on one thread.

    The node takes `inputs`, which each call feeds, and then `constants`, which ONNX Runtime may
    pack ahead of time. None skips an optional input.
    """
    import onnxruntime
    from onnx import ValueInfoProto, helper, numpy_helper

    feed = {f"input{i}": array for i, array in enumerate(inputs)}
    held = {f"constant{i}": array for i, array in enumerate(constants)}
    sources = [*feed, *("" if array is None else name for name, array in held.items())]
    results = [f"output{i}" for i in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(op_type, sources, results, domain=domain, **attributes)],
        op_type,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feed.items()
        ],
        [ValueInfoProto(name=name) for name in results],
        [numpy_helper.from_array(x, name) for name, x in held.items() if x is not None],
    )
    opsets = [helper.make_opsetid("", opset)] + ([helper.make_opsetid(domain, 1)] if domain else [])
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    return functools.partial(session.run, results, feed)
