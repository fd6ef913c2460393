"""ONNX's backend interface, which needs the `onnx` package.

It lets ONNX's test runner, and other tools that take a backend, run models on Swath::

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
    """A model that is ready to run, as `prepare` returns it."""

    def __init__(self, model: onnx.ModelProto, **options: Any) -> None:
        """Loads `model`, with `options` as keyword arguments for `swath.Model`."""
        self._model = swath.Model(model.SerializeToString(), **options)
        constants = {tensor.name for tensor in model.graph.initializer}
        self._inputs = [value.name for value in model.graph.input if value.name not in constants]
        self._outputs = [value.name for value in model.graph.output]
        self._result = namedtupledict("Outputs", self._outputs)

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Runs the model on a list of arrays in the graph's order, a dict by name, or one array.

        Returns a tuple of the outputs, which can also be indexed by name.
        """
        outputs = self._model.run(_by_name(inputs, self._inputs))
        return self._result(*(outputs[name] for name in self._outputs))


class SwathBackend(Backend):
    """Swath as an ONNX backend. The module's functions are this class's methods."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        """Returns whether `device` is `CPU`, with or without a number such as `CPU:0`."""
        return device.partition(":")[0] == "CPU"

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> PreparedModel:
        """Loads `model` for many runs.

        `context` and `precision` are passed on to `swath.Model`. Other keyword arguments, which
        ONNX's test runner adds, are ignored.
        """
        if not cls.supports_device(device):
            raise swath.Error(f"device is {device!r}; Swath runs on 'CPU'")
        options = {name: kwargs[name] for name in ("context", "precision") if name in kwargs}
        return PreparedModel(model, **options)

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        """Returns True for every model. It is `prepare` that refuses one, and says why."""
        return True

    @classmethod
    def run_model(
        cls, model: onnx.ModelProto, inputs: Any, device: str = "CPU", **kwargs: Any
    ) -> tuple[Any, ...]:
        """Prepares `model` and runs it once, as `prepare` and `PreparedModel.run` do."""
        return cls.prepare(model, device, **kwargs).run(inputs)

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Runs one node on a list or a dict of arrays, and returns a tuple of its outputs.

        The node follows the operator set `opset_version`, by default the newest that `onnx` knows.
        """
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
