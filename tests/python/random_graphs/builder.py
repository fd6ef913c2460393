"""A graph under construction, which knows each value's shape for each of two sets of inputs."""

import contextlib
import itertools
import random
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper, shape_inference

SAMPLES = 2


class Unsuitable(Exception):
    """What was drawn does not fit the values that it was drawn for."""


def need(condition):
    if not condition:
        raise Unsuitable


@dataclass(frozen=True)
class Value:
    name: str
    dtype: np.dtype
    shapes: tuple

    @property
    def rank(self):
        return len(self.shapes[0])

    @property
    def size(self):
        return max(np.prod(shape) for shape in self.shapes)

    def fixed(self, axis):
        """The length of an axis, which must be the same for every set of inputs."""
        need(-self.rank <= axis < self.rank)
        lengths = {shape[axis] for shape in self.shapes}
        need(len(lengths) == 1)
        return lengths.pop()

    def declared(self):
        shape = [a if a == b else None for a, b in zip(*self.shapes, strict=True)]
        return helper.make_tensor_value_info(self.name, onnx_type(self.dtype), shape)


def onnx_type(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Builder:
    def __init__(self, seed):
        self.seed = seed
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.opset = self.pick(11, 13, 17, 18, 21)
        self.quantized = self.chance(0.3)
        self.dtype = np.dtype("f2" if not self.quantized and self.chance(0.08) else "f4")
        self.most_elements = 40_000
        self.nodes, self.inputs, self.constants = [], [], {}
        self.feeds = [{} for _ in range(SAMPLES)]
        # The floats that a new node may read.
        self.values = []
        # Constants that further layers may share.
        self.weights = []
        self.depth = 0
        self.names = (f"v{i}" for i in itertools.count())

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def between(self, low, high):
        return self.random.randint(low, high)

    def fresh(self, dtype, shapes):
        return Value(next(self.names), np.dtype(dtype), tuple(map(tuple, shapes)))

    def input(self, *arrays):
        value = self.fresh(arrays[0].dtype, [array.shape for array in arrays])
        self.inputs.append(value)
        for feeds, array in zip(self.feeds, arrays, strict=True):
            feeds[value.name] = array
        return value

    def float_input(self, shapes):
        return self.input(*(self.normal(shape) for shape in shapes))

    def normal(self, shape, spread=1.0):
        return np.asarray(self.numbers.standard_normal(shape) * spread).astype(self.dtype)

    def constant(self, array, dtype=None):
        array = np.asarray(array, dtype)
        value = self.fresh(array.dtype, [array.shape] * SAMPLES)
        self.constants[value.name] = numpy_helper.from_array(array, value.name)
        return value

    def number(self, number):
        return self.constant(np.full(self.pick((), (), (), (1,)), number, self.dtype))

    def integers(self, *numbers):
        return self.constant(numbers, np.int64)

    def add(self, op, inputs, outputs, **attributes):
        """Adds a node whose outputs the caller has described."""
        names = [[value.name if value else "" for value in side] for side in (inputs, outputs)]
        self.nodes.append(helper.make_node(op, *names, **attributes))
        return outputs

    def __call__(self, op, *inputs, outputs=1, **attributes):
        """Adds a node, and lets ONNX infer its outputs. An absent input is None."""
        names = [next(self.names) for _ in range(outputs)]
        node = helper.make_node(op, [x.name if x else "" for x in inputs], names, **attributes)
        inferred = [self.infer(node, list(filter(None, inputs)), i) for i in range(SAMPLES)]
        results = []
        for name in names:
            types = [each[name].tensor_type for each in inferred]
            shapes = tuple(tuple(length.dim_value for length in t.shape.dim) for t in types)
            dtype = helper.tensor_dtype_to_np_dtype(types[0].elem_type)
            results.append(Value(name, dtype, shapes))
            need(types[0].HasField("shape") and min(sum(shapes, (1,))) > 0)
            need(results[-1].size <= self.most_elements and results[-1].rank <= 6)
        self.nodes.append(node)
        return results[0] if outputs == 1 else results

    def infer(self, node, inputs, sample):
        types = {
            x.name: helper.make_tensor_type_proto(onnx_type(x.dtype), x.shapes[sample])
            for x in inputs
        }
        data = {
            x.name: self.constants[x.name]
            for x in inputs
            if x.name in self.constants and x.size <= 16
        }
        try:
            schema = onnx.defs.get_schema(node.op_type, self.opset)
            return shape_inference.infer_node_outputs(schema, node, types, data)
        except (shape_inference.InferenceError, onnx.defs.SchemaError) as error:
            raise Unsuitable from error

    def either(self, op, a, b):
        """With its operands in either order."""
        return self(op, *self.pick((a, b), (b, a)))

    def with_list(self, op, x, name, numbers, since, **attributes):
        """For a list that was an attribute, and is an input since that opset."""
        if self.opset < since:
            return self(op, x, **{name: numbers}, **attributes)
        return self(op, x, self.integers(*numbers), **attributes)

    def reduce(self, op, x, axes, **attributes):
        return self.with_list(op, x, "axes", axes, 13 if op == "ReduceSum" else 18, **attributes)

    def any_value(self):
        """Favours the latest, so that chains form."""
        return self.values[-1] if self.chance(0.7) else self.pick(*self.values)

    def like(self, x, free_axis=None):
        """A value with the shape of `x`, except perhaps along one axis."""

        def rest(value):
            return [[n for i, n in enumerate(s) if i != free_axis] for s in value.shapes]

        return self.pick(x, *(v for v in self.values if v.rank == x.rank and rest(v) == rest(x)))

    def attempt(self, draw):
        """What `draw` returns, or else None and no trace of it."""
        nodes, values = len(self.nodes), len(self.values)
        try:
            return draw()
        except Unsuitable:
            del self.nodes[nodes:], self.values[values:]
            return None

    @contextlib.contextmanager
    def subgraph(self):
        """Nodes go into the list that this gives, and may read all that came before."""
        outer = self.nodes, self.values
        self.nodes, self.values = [], list(self.values)
        self.depth += 1
        try:
            yield self.nodes
        finally:
            self.nodes, self.values = outer
            self.depth -= 1

    def model(self, outputs):
        graph = make_graph(self.nodes, self.inputs, outputs)
        graph.initializer.extend(self.constants.values())
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(
            graph, opset_imports=opsets, ir_version=10, model_version=self.seed
        )


def make_graph(nodes, inputs, outputs):
    return helper.make_graph(
        nodes, "graph", [x.declared() for x in inputs], [y.declared() for y in outputs]
    )
