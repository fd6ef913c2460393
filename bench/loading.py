"""Times loading and the first run of ever larger graphs. The time for each node should not grow."""

import time
from collections.abc import Callable, Iterator

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper
from timing import markdown_header, markdown_row

import swath as sw

SIZES = [1_000, 10_000, 100_000]
X = np.ones((1, 1, 2, 2), np.float32)

Network = Callable[[int], Iterator[NodeProto]]


def chain(*operators: str) -> Network:
    """Each node reads the one before it, and all but Relu read the same weights too."""

    def nodes(count: int) -> Iterator[NodeProto]:
        for i in range(count):
            op = operators[i % len(operators)]
            inputs = [f"v{i}"] if op == "Relu" else [f"v{i}", "w"]
            yield helper.make_node(op, inputs, [f"v{i + 1}"])

    return nodes


def fan(count: int) -> Iterator[NodeProto]:
    """Every node's output is alive until the last one joins them."""
    names = [f"v{i}" for i in range(1, count)]
    yield from (helper.make_node("Neg", ["v0"], [name]) for name in names)
    yield helper.make_node("Concat", names, [f"v{count}"], axis=1)


def microseconds_per_node(network: Network, count: int) -> float:
    graph = helper.make_graph(
        list(network(count)),
        "large",
        [helper.make_tensor_value_info("v0", TensorProto.FLOAT, X.shape)],
        [helper.make_empty_tensor_value_info(f"v{count}")],
        [numpy_helper.from_array(X[..., :1, :1], "w")],
    )
    contents = helper.make_model(graph).SerializeToString()
    start = time.perf_counter()
    sw.Model(contents).run({"v0": X})
    return (time.perf_counter() - start) / count * 1e6


def main() -> None:
    networks = {"Chain of Add": chain("Add"), "Conv, Mul, Relu": chain("Conv", "Mul", "Relu")}
    print(markdown_header(["Microseconds a node", *(f"{size:,} nodes" for size in SIZES)]))
    for name, network in {**networks, "Fan": fan}.items():
        times = [f"{microseconds_per_node(network, size):.1f}" for size in SIZES]
        print(markdown_row([name, *times]), flush=True)


if __name__ == "__main__":
    main()
