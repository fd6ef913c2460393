"""ONNX's backend interface, which needs the `onnx` package.

outputs = swath.onnx_backend.prepare(onnx.load("net.onnx")).run([x])
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx.backend.base import Backend, BackendRep, namedtupledict

import swath

__all__ = [
    "PreparedModel",
    "SwathBackend",
    "is_compatible",
    "prepare",
    "run_model",
    "run_node",
    "supports_device",
]


def _by_name(inputs: Any, names: list[str]) -> dict[str, Any]:
    if isinstance(inputs, Mapping):
        return dict(inputs)
    values = inputs if isinstance(inputs, list | tuple) else [inputs]
    if len(values) != len(names):
        raise swath.Error(f"the model takes the inputs {names}, but was given {len(values)}")
    return dict(zip(names, values, strict=True))


class PreparedModel(BackendRep):
    def __init__(self, model: onnx.ModelProto, **options: Any) -> None:
        self._model = swath.Model(model.SerializeToString(), **options)
        constants = {tensor.name for tensor in model.graph.initializer}
        self._inputs = [value.name for value in model.graph.input if value.name not in constants]
        self._outputs = [value.name for value in model.graph.output]
        self._result = namedtupledict("Outputs", self._outputs)

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes arrays in the graph's order, or by name. The result can be indexed both ways."""
        outputs = self._model.run(_by_name(inputs, self._inputs))
        return self._result(*(outputs[name] for name in self._outputs))


class SwathBackend(Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> PreparedModel:
        """Passes `context` and `precision` on to `swath.Model`. ONNX's test runner adds others."""
        if not cls.supports_device(device):
            raise swath.Error(f"device is {device!r}; Swath runs on 'CPU'")
        options = {name: kwargs[name] for name in ("context", "precision") if name in kwargs}
        return PreparedModel(model, **options)

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Runs one node, in `opset_version` or else in the newest that `onnx` knows."""
        helper = onnx.helper
        feeds = _by_name(inputs, [name for name in node.input if name])
        types = {name: np.asarray(value).dtype for name, value in feeds.items()}
        graph = helper.make_graph(
            [node],
            node.op_type,
            [
                helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), None)
                for name, dtype in types.items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in node.output if name],
        )
        opset = helper.make_opsetid("", kwargs.get("opset_version", onnx.defs.onnx_opset_version()))
        model = helper.make_model(graph, opset_imports=[opset])
        return cls.prepare(model, device, **kwargs).run(feeds)


is_compatible = SwathBackend.is_compatible
prepare = SwathBackend.prepare
run_model = SwathBackend.run_model
run_node = SwathBackend.run_node
supports_device = SwathBackend.supports_device
