"""Models of one node, drawn from an operator's schema in `onnx.defs`.

The schema says which types, optional inputs, outputs and attributes there are. A recipe from
schema_recipes.py adds what a schema cannot say: shapes and values that fit together.
"""

import random
import re
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

NAMES = ["float", "double", "float16", "bfloat16", "bool"]
NAMES += [f"{sign}int{bits}" for bits in (64, 32, 16, 8) for sign in ("", "u")]
TYPES = {f"tensor({name})": getattr(TensorProto, name.upper()) for name in NAMES}
RANKS = 7
FLAVORS = ("plain", "special", "plain", "empty", "plain")
Option = onnx.defs.OpSchema.FormalParameterOption

# What else to try for an attribute that the recipe leaves alone. Any other that is 0 or 1 by
# default is a flag, and a float is doubled or set to 1/4.
CHOICES = {
    "approximate": ["tanh"],
    "auto_pad": ["VALID", "SAME_UPPER", "SAME_LOWER"],
    "direction": ["reverse", "bidirectional"],
    "keep_aspect_ratio_policy": ["not_larger", "not_smaller"],
    "nearest_mode": ["round_prefer_ceil", "floor", "ceil"],
    "output_datatype": [TensorProto.DOUBLE, TensorProto.FLOAT16, TensorProto.INT32],
    "padding_mode": ["border", "reflection"],
    "qk_matmul_output_mode": [1, 2, 3],
    "reduction": ["add", "mul", "max", "min"],
}
NO_FLAGS = {"axis", "batch_axis", "batch_dims", "block_size", "group", "output_dtype", "precision"}
NO_FLAGS |= {"rotary_embedding_dim", "stash_type", "time_axis", "dtype", "offset_group"}


class Draw:
    """The choices for one case. Types, ranks and flavors take turns, and the rest is random."""

    def __init__(self, schema, last_opset, number):
        self.schema = schema
        self.op = schema.name
        self.random = random.Random(f"{schema.name} {schema.since_version} {number}")
        self.numbers = np.random.default_rng(self.random.getrandbits(32))
        self.opset = 21 if schema.domain else self.pick(schema.since_version, last_opset)
        self.rank = number % RANKS
        self.flavor = FLAVORS[number % len(FLAVORS)]
        self.types = self._draw_types(number)
        self.attributes = {}
        for name, attribute in sorted(schema.attributes.items()):
            if attribute.default_value.name:
                self._draw_attribute(name, helper.get_attribute_value(attribute.default_value))
        self.inputs = []
        # How many outputs there are, if the schema leaves that open.
        self.outputs = len(schema.outputs)
        # How many inputs may hold NaN and infinities. The rest are weights.
        self.operands = 1

    def _draw_types(self, number):
        types = {}
        for constraint in self.schema.type_constraints:
            allowed = re.findall(r"tensor\(\w+\)", " ".join(constraint.allowed_type_strs))
            known = [code for name, code in TYPES.items() if name in allowed]
            # Every other case has the usual type, which ONNX Runtime has for most operators.
            turn = 0 if number % 2 else number // 2
            usual = next(
                (t for t in types.values() if t in known and t != TensorProto.BOOL), known[0]
            )
            other = usual if number % 2 else self.pick(usual, self.pick(*known))
            types[constraint.type_param_str] = other if types else known[turn % len(known)]
        return types

    def _draw_attribute(self, name, default):
        others = CHOICES.get(name, [])
        if isinstance(default, float):
            others = [2 * default if 0 < abs(default) < 1e30 else 0.25]
        elif default in (0, 1) and not others and name not in NO_FLAGS:
            others = [1 - default]
        usual = [None, default, *([""] if isinstance(default, bytes) else [])]
        self.attributes[name] = self.pick(*(self.pick(usual, others) or usual))

    def pick(self, *values):
        return self.random.choice(values)

    def maybe(self, value):
        return self.pick(value, None)

    def between(self, low, high):
        return self.random.randint(low, high)

    def each(self, count, low, high):
        return [self.between(low, high) for _ in range(count)]

    def has(self, name):
        return name in self.schema.attributes or any(i.name == name for i in self.schema.inputs)

    def get(self, name, absent=0):
        return self.attributes.get(name) or absent

    def shape(self, least=0, most=RANKS, *, low=1, high=4):
        """Lengths for as near to this case's rank as the operator allows."""
        shape = self.each(least + self.rank % (most - least + 1), low, high)
        if self.flavor == "empty" and shape:
            shape[self.between(0, len(shape) - 1)] = 0
        return tuple(shape)

    def spell(self, axis, rank):
        return axis - rank if self.opset >= 11 and self.pick(False, True) else axis

    def axis(self, rank):
        return self.spell(self.between(0, rank - 1), rank)

    def axes(self, rank, least=0):
        chosen = self.random.sample(range(rank), self.between(min(least, rank), rank))
        return [self.spell(axis, rank) for axis in chosen]

    def broadcast(self, shape):
        """A shape that broadcasts to this one."""
        return tuple(self.pick(n, n, 1) for n in shape[self.between(0, len(shape)) :])

    def indices(self, shape, length):
        low = -length if self.opset >= 11 else 0
        return self.numbers.integers(low, max(length, 1), shape)

    def positive(self, shape):
        return self.numbers.integers(1, 5, shape).astype(float)

    def give(self, *inputs, **named):
        """A tuple is the shape of random data, and None is left out. A name may be that of an input
        in one opset, and of an attribute in another; if it is neither, it is ignored."""
        formal = self.schema.inputs
        is_variadic = formal and formal[-1].option == Option.Variadic
        self.inputs = list(inputs if is_variadic else inputs[: len(formal)])
        self.inputs += [named.get(parameter.name) for parameter in formal[len(inputs) :]]
        self.attributes |= {k: v for k, v in named.items() if k in self.schema.attributes}

    def kind(self, constraint):
        return helper.tensor_dtype_to_np_dtype(self.types[constraint]).kind

    def array(self, value, code, *, is_operand=False):
        dtype = helper.tensor_dtype_to_np_dtype(code)
        if not isinstance(value, tuple):
            return np.asarray(value).astype(dtype)
        if dtype.kind in "iub":
            low, high = {"i": (-9, 10), "u": (0, 10), "b": (0, 2)}[dtype.kind]
            return self.numbers.integers(low, high, value).astype(dtype)
        x = np.array(self.numbers.integers(-48, 49, value) / 16)
        if is_operand and self.flavor == "special" and x.size:
            places = self.numbers.integers(0, x.size, 3)
            x.reshape(-1)[places] = self.numbers.permutation([np.nan, np.inf, -np.inf])
        return x.astype(dtype)


@dataclass
class Case:
    name: str
    op: str
    opset: int
    flavor: str
    attributes: dict
    arrays: list
    nodes: list
    # Those of `arrays` that are fed, and those that are initializers.
    feeds: dict
    constants: dict
    # Every output that has a name, and those of them that are read.
    named: list
    read: list

    @property
    def dtype(self):
        return next((x.dtype for x in self.arrays if x is not None), np.dtype(np.float32))

    def model(self, outputs=None, *, free=False):
        """With `free`, no length of an input is declared."""
        model = onnx.ModelProto(ir_version=10)
        model.opset_import.add(domain="", version=self.opset)
        model.opset_import.add(domain="com.microsoft", version=1)
        graph = model.graph
        graph.name = "case"
        graph.node.extend(self.nodes)
        for name, x in self.feeds.items():
            code = helper.np_dtype_to_tensor_dtype(x.dtype)
            shape = [None] * x.ndim if free else x.shape
            graph.input.append(helper.make_tensor_value_info(name, code, shape))
        graph.initializer.extend(numpy_helper.from_array(x, n) for n, x in self.constants.items())
        for name in outputs or self.read:
            graph.output.add(name=name)
        return model.SerializeToString()

    def __str__(self):
        def show(x):
            if x is None:
                return "-"
            return f"{x.dtype}{list(x.shape)}" + (f"={x.tolist()}" if 0 < x.size <= 8 else "")

        attributes = {k: v for k, v in self.attributes.items() if not hasattr(v, "node")}
        inputs = ", ".join(map(show, self.arrays))
        return f"{self.name}, opset {self.opset}: {attributes} ({inputs}) -> {self.read}"


def is_sequence(schema, parameter):
    return any(
        c.type_param_str == parameter.type_str and not set(c.allowed_type_strs) & set(TYPES)
        for c in schema.type_constraints
    ) or (schema.name == "SequenceMap" and parameter.name == "input_sequence")


def draw_outputs(draw):
    """Each optional output is read, unread, or left without a name."""
    formal = draw.schema.outputs
    names = [
        f"y{i}"
        if formal[min(i, len(formal) - 1)].option != Option.Optional or draw.pick(1, 1, 0)
        else ""
        for i in range(draw.outputs)
    ]
    names = names if any(names) else ["y0"]
    while not names[-1] and draw.pick(1, 1, 0):
        names.pop()
    named = [name for name in names if name]
    return names, named, [name for name in named if draw.pick(1, 1, 0)] or named[:1]


def make_case(schema, last_opset, number, recipe):
    draw = Draw(schema, last_opset, number)
    recipe(draw)
    outputs, named, read = draw_outputs(draw)
    arrays, inputs, nodes, feeds, constants = [], [], [], {}, {}
    folds_weights = draw.pick(False, True)
    for i, value in enumerate(draw.inputs):
        parameter = schema.inputs[min(i, len(schema.inputs) - 1)]
        code = draw.types.get(parameter.type_str) or TYPES[parameter.type_str]
        x = None if value is None else draw.array(value, code, is_operand=i < draw.operands)
        arrays.append(x)
        inputs.append("" if x is None else f"x{i}")
        if x is None:
            continue
        (constants if folds_weights and i > 0 else feeds)[f"x{i}"] = x
        if is_sequence(schema, parameter):
            constants[f"other{i}"] = draw.array(value, code)
            nodes.append(helper.make_node("SequenceConstruct", [f"x{i}", f"other{i}"], [f"s{i}"]))
            inputs[i] = f"s{i}"
    while inputs and not inputs[-1] and draw.pick(1, 1, 0):
        inputs.pop()

    attributes = {k: v for k, v in sorted(draw.attributes.items()) if v is not None}
    node = helper.make_node(schema.name, inputs, outputs, domain=schema.domain)
    for name, value in attributes.items():
        kind = int(schema.attributes[name].type)
        if kind == onnx.AttributeProto.FLOAT:
            value = float(value)
        node.attribute.append(helper.make_attribute(name, value, attr_type=kind))
    nodes.append(node)
    if schema.name == "Optional":
        nodes.append(helper.make_node("OptionalGetElement", ["y0"], ["element"]))
        named = read = ["element"]
    elif is_sequence(schema, schema.outputs[0]):
        nodes.append(helper.make_node("SequenceLength", ["y0"], ["length"]))
        named = read = ["length"]
        if schema.name != "SequenceEmpty":
            constants["last"] = np.array(-1)
            nodes.append(helper.make_node("SequenceAt", ["y0", "last"], ["element"]))
            named = read = ["length", "element"]
    op = f"{schema.domain}.{schema.name}".lstrip(".")
    name = f"{op}-{schema.since_version}-{number}"
    return Case(
        name,
        op,
        draw.opset,
        draw.flavor,
        attributes,
        arrays,
        nodes,
        feeds,
        constants,
        named,
        read,
    )
