"""For each operator, inputs and attributes that fit together. `d` is a `Draw`."""

import math

import numpy as np
import onnx.parser
from onnx import TensorProto, numpy_helper
from schema_cases import TYPES

RECIPES = {}


def recipe(names):
    def register(function):
        RECIPES.update(dict.fromkeys(names.split(), function))
        return function

    return register


def replaced(shape, axis, *lengths):
    axis %= len(shape)
    return (*shape[:axis], *lengths, *shape[axis + 1 :])


def draw_axis(d, shape):
    """Sets the attribute, or leaves it at its default, and returns the axis that is meant."""
    default = d.schema.attributes["axis"].default_value
    if not default.name or not -len(shape) <= default.i < len(shape) or d.pick(0, 1, 1):
        d.attributes["axis"] = d.axis(len(shape))
    return (default.i if d.attributes["axis"] is None else d.attributes["axis"]) % len(shape)


# ---- Element by element ----


@recipe("""Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Ceil Celu Cos Cosh DynamicQuantizeLinear
    Elu Erf Exp Expm1 Floor Gelu HardSigmoid HardSwish Identity IsInf IsNaN LeakyRelu Log Log1p Mish
    Neg NonZero Not Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Size Softplus Softsign
    Sqrt Swish Tan Tanh ThresholdedRelu""")
def unary(d):
    d.give(d.shape())


@recipe("""Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less
    LessOrEqual Mod Mul Or PRelu Pow Sub Xor""")
def binary(d):
    a, d.operands = d.shape(), 2
    b = d.broadcast(a) if d.opset >= 7 else a
    if d.op != "PRelu" and d.pick(False, True):
        a, b = b, a
    is_float = d.kind("T") not in "iub"
    if d.op in ("Div", "Mod") and not is_float:
        b = d.positive(b) * d.pick(1, -1 if d.kind("T") == "i" else 1)
    if d.op == "Pow" and not is_float:
        b = d.positive(b).clip(max=3)
    if d.op == "BitShift":
        b = d.positive(b)
    if d.op == "Mod" and is_float and d.opset < 28:
        d.attributes["fmod"] = 1
    d.give(a, b, direction=d.pick("LEFT", "RIGHT"))


@recipe("Max Mean Min Sum")
def variadic(d):
    shape, d.operands = d.shape(), 3
    d.give(*(d.broadcast(shape) if d.opset >= 8 else shape for _ in range(d.between(1, 3))))


@recipe("Where")
def where(d):
    shape, d.operands = d.shape(), 3
    d.give(*(d.broadcast(shape) for _ in range(3)))


@recipe("Clip")
def clip(d):
    d.give(d.shape(), min=d.maybe(d.pick(1, 4)), max=d.maybe(d.pick(2, 5)))


@recipe("Cast CastLike")
def cast(d):
    shape, to = d.shape(), d.types["T2"]
    # ONNX leaves open what a float that an integer cannot hold turns into.
    is_unsafe = d.kind("T2") in "iu" and d.kind("T1") not in "iub"
    x = d.positive(shape) * 1.3 if is_unsafe else shape
    d.give(x, (2,), to=to if d.opset >= 6 else TensorProto.DataType.Name(to))


@recipe("BitCast")
def bit_cast(d):
    size = d.array((), d.types["T1"]).itemsize
    alike = [t for t in TYPES.values() if d.array((), t).itemsize == size and t != TensorProto.BOOL]
    d.give(d.shape(), to=d.pick(*alike))


@recipe("Dropout")
def dropout(d):
    d.give(d.shape(), ratio=d.maybe(0.25), training_mode=d.maybe(False), seed=d.maybe(1), is_test=1)


# ---- Shapes and movement ----


@recipe("Shape")
def shape_of(d):
    d.give(d.shape(), start=d.maybe(d.between(-8, 8)), end=d.maybe(d.between(-8, 8)))


@recipe("Constant")
def constant(d):
    tensor = numpy_helper.from_array(d.array(d.shape(), d.types["T"]))
    forms = dict(value=tensor, value_int=3, value_float=1.5, value_ints=[], value_floats=[1.0, 2.0])
    name = d.pick("value", d.pick(*filter(d.has, forms)))
    d.give(**{name: forms[name]})


@recipe("ConstantOfShape")
def constant_of_shape(d):
    d.give(list(d.shape()), value=d.maybe(numpy_helper.from_array(d.array((1,), d.types["T2"]))))


@recipe("EyeLike")
def eye_like(d):
    d.give(d.shape(2, 2), dtype=d.maybe(d.types["T2"]), k=d.maybe(d.between(-5, 5)))


@recipe("Range")
def arange(d):
    d.give(d.between(-3, 3), d.between(-9, 9), d.pick(1, 2, -1, -3))


@recipe("Reshape")
def reshape(d):
    shape = d.shape()
    wanted = d.random.sample(shape, len(shape))
    if wanted and 0 not in wanted:
        wanted[-1] = d.pick(wanted[-1], -1)
        wanted[0] = (
            d.pick(0, wanted[0]) if wanted[0] == shape[0] and not d.get("allowzero") else wanted[0]
        )
    d.give(shape, shape=wanted)


@recipe("Flatten")
def flatten(d):
    shape = d.shape()
    d.give(shape, axis=d.maybe(d.between(-len(shape) if d.opset >= 11 else 0, len(shape))))


@recipe("Squeeze")
def squeeze(d):
    shape = d.shape(high=2)
    d.give(shape, axes=d.maybe([axis for axis in d.axes(len(shape)) if shape[axis] == 1]))


@recipe("Unsqueeze")
def unsqueeze(d):
    shape, added = d.shape(), d.between(0, 2)
    rank = len(shape) + added
    d.give(shape, axes=[d.spell(axis, rank) for axis in d.random.sample(range(rank), added)])


@recipe("Transpose")
def transpose(d):
    shape = d.shape()
    d.give(shape, perm=d.maybe(d.random.sample(range(len(shape)), len(shape))))


@recipe("Expand")
def expand(d):
    shape = d.shape()
    d.give(d.broadcast(shape), list(d.broadcast(shape)))


@recipe("Tile")
def tile(d):
    shape = d.shape(high=2)
    d.give(shape, d.each(len(shape), 0 if d.flavor == "empty" else 1, 2), 0)


@recipe("Concat")
def concat(d):
    shape = d.shape(1)
    axis = draw_axis(d, shape)
    d.give(*(replaced(shape, axis, d.between(0, 3)) for _ in range(d.between(1, 3))))


@recipe("Split")
def split(d):
    shape, d.outputs = d.shape(1), d.between(1, 3)
    lengths = d.maybe(d.each(d.outputs, 0, 3))
    total = sum(lengths) if lengths else 3 * d.outputs - (d.opset >= 18 and d.pick(0, 1))
    shape = replaced(shape, draw_axis(d, shape), total)
    d.give(shape, split=lengths, num_outputs=None if lengths else d.outputs)


@recipe("Slice")
def slices(d):
    shape = d.shape()
    axes = d.maybe(d.axes(len(shape)))
    count = d.between(0, len(shape)) if axes is None else len(axes)
    steps = d.maybe([d.pick(1, 2, -1, -2) for _ in range(count)])
    d.give(shape, starts=d.each(count, -5, 3), ends=d.each(count, -5, 6), axes=axes, steps=steps)


@recipe("Pad")
def pad(d):
    shape = d.shape(low=3)
    axes = d.maybe(d.axes(len(shape))) if d.has("axes") else None
    mode = d.pick(d.attributes["mode"], "edge", "reflect", "wrap" if d.opset >= 19 else None)
    low = 0 if mode in ("edge", "reflect", "wrap") or 0 in shape else -1
    pads = d.each(2 * len(shape if axes is None else axes), low, 2)
    d.give(shape, pads=pads, paddings=pads, axes=axes, mode=mode, constant_value=d.maybe(()))


@recipe("CenterCropPad")
def center_crop_pad(d):
    shape = d.shape(1)
    axes = d.maybe(d.axes(len(shape), 1))
    d.give(shape, d.each(len(axes or shape), 1, 5), axes=axes)


@recipe("DepthToSpace SpaceToDepth")
def blocks(d):
    (n, c, h, w), block = d.shape(4, 4), d.between(1, 3)
    shape = (n, c * block**2, h, w) if d.op == "DepthToSpace" else (n, c, h * block, w * block)
    d.give(shape, blocksize=block, mode=d.pick(d.attributes.get("mode"), "CRD"))


@recipe("Trilu")
def trilu(d):
    d.give(d.shape(2), d.maybe(d.pick(d.between(-5, 5), [1])))


@recipe("ReverseSequence")
def reverse_sequence(d):
    shape, batch = d.shape(2), d.pick(0, 1)
    axes = dict(batch_axis=0, time_axis=1) if batch == 0 else {}
    d.give(shape, d.each(shape[batch], 0, shape[1 - batch]), **axes)


# ---- Indices ----


@recipe("Gather")
def gather(d):
    shape = d.shape(1)
    length = shape[draw_axis(d, shape)]
    d.give(shape, d.indices(d.each(d.between(0, 2), 1, 3) if length else [0], length))


@recipe("GatherElements Scatter ScatterElements")
def elements(d):
    shape = d.shape(1)
    axis = draw_axis(d, shape)
    part = tuple(d.between(min(n, 1), n) for n in shape)
    # No place is named twice, since the order of writes is left open.
    indices = (np.indices(part)[axis] + d.between(0, 3)) % max(shape[axis], 1)
    d.give(shape, indices - (shape[axis] if d.opset >= 11 and d.pick(0, 1) else 0), part)


@recipe("GatherND ScatterND")
def tuples(d):
    shape = d.shape(1, 5)
    batch = d.between(0, len(shape) - 1) if d.has("batch_dims") else 0
    indexed = shape[batch : d.between(batch + 1, len(shape))]
    lead = (*shape[:batch], *d.pick((), (1,), (1, 1)), *([0] if 0 in indexed else []))
    indices = np.stack([d.indices(lead, n) for n in indexed], -1)
    d.give(shape, indices, (*lead, *shape[len(indexed) :]), batch_dims=batch or d.maybe(0))


@recipe("TensorScatter")
def tensor_scatter(d):
    shape = d.shape(3, low=2)
    update = replaced(shape, -2, shape[-2] // 2)
    mode = d.pick(d.attributes["mode"], "circular")
    d.give(shape, update, d.maybe(d.each(shape[0], 0, shape[-2] // 2)), mode=mode)


@recipe("OneHot")
def one_hot(d):
    shape = d.shape()
    is_signed = d.kind("T1") != "u"
    indices = d.indices(shape, 4) if is_signed else d.positive(shape)
    d.give(indices, d.pick(3, [3]), (2,), axis=d.maybe(d.axis(len(shape) + 1)))


@recipe("Compress")
def compress(d):
    shape = d.shape(1)
    axis = d.maybe(d.axis(len(shape)))
    d.give(shape, (d.between(0, math.prod(shape) if axis is None else shape[axis]),), axis=axis)


@recipe("Unique")
def unique(d):
    shape = d.shape(high=3)
    d.give(shape, axis=d.maybe(d.axis(len(shape))) if shape else None)


# ---- Along axes ----


@recipe("""ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd
    ReduceSum ReduceSumSquare""")
def reduce(d):
    shape = d.shape(high=2 if d.op == "ReduceProd" else 4)
    is_integer = d.kind("T") in "iu"
    is_bounded = is_integer and d.op in ("ReduceProd", "ReduceLogSum")
    x = d.positive(shape).clip(max=2) if is_bounded else shape
    # A few axes at most keep a sum within a byte, or a product within float16.
    d.give(x, axes=d.maybe(d.axes(len(shape))) if len(shape) <= 3 else d.axes(len(shape), 1)[:3])


@recipe("ArgMax ArgMin Hardmax LogSoftmax LpNormalization Softmax")
def along_axis(d):
    shape = d.shape(1)
    draw_axis(d, shape)
    d.give(shape, p=d.pick(None, 1, 2))


@recipe("CumProd CumSum")
def cumulative(d):
    shape = d.shape(1)
    axis = d.axis(len(shape))
    d.give(shape, d.pick(axis, [axis]))


@recipe("TopK")
def top_k(d):
    shape = d.shape(1)
    k = d.between(0, shape[draw_axis(d, shape)])
    d.give(shape, [k], k=k, sorted=d.maybe(1))


# ---- Random numbers ----

RANDOM = {"Bernoulli", "Multinomial"}
RANDOM |= {f"Random{kind}{like}" for kind in ("Normal", "Uniform") for like in ("", "Like")}


@recipe(" ".join(RANDOM))
def random_numbers(d):
    shape = d.shape(2, 2) if d.op == "Multinomial" else d.shape()
    result = d.types.get("T2", d.types.get("T"))
    d.operands = 0
    d.give(shape, shape=list(shape) or [1], dtype=d.maybe(result), seed=d.maybe(3))


# ---- Subgraphs, sequences and optionals ----


def body(text):
    return onnx.parser.parse_graph(f"body {text}")


@recipe("If")
def branch(d):
    def giving():
        graph = body("() => (y) { y = Identity(value) }")
        graph.initializer.append(numpy_helper.from_array(d.array(d.shape(), d.types["V"]), "value"))
        return graph

    d.give(d.pick((), (1,)), then_branch=giving(), else_branch=giving())


@recipe("Loop")
def loop(d):
    d.outputs = 4
    count = d.pick(0, 2, None)
    goes_on = "Less(i, one)" if count is None else "Identity(c)"
    graph = body(f"""(int64 i, bool c, s) => (bool more, t, u, v, w) {{
        one = Constant<value = int64 {{1}}>()
        more = {goes_on}  t = Identity(s)  u = Identity(x2)  v = Shape(x2)  w = Identity(i) }}""")
    d.give(count, () if count is None else d.maybe(()), d.shape(), body=graph)


@recipe("Scan")
def scan(d):
    d.outputs, shape = 2, d.shape(2)
    graph = body("(s, x) => (t, u) { t = Identity(x)  u = Identity(s) }")
    reverse = d.maybe([d.pick(0, 1)])
    if d.opset < 9:
        d.give(None, replaced(shape, 1), shape, body=graph, num_scan_inputs=1, directions=reverse)
        return
    axis = d.axis(len(shape))
    d.give(
        replaced(shape, axis),
        shape,
        body=graph,
        num_scan_inputs=1,
        scan_input_axes=[axis] if axis else None,
        scan_output_axes=d.maybe([d.axis(len(shape))]),
        scan_input_directions=reverse,
        scan_output_directions=d.maybe([d.pick(0, 1)]),
    )


@recipe("Optional OptionalGetElement OptionalHasElement")
def optional(d):
    d.give(d.shape())


@recipe("SequenceMap")
def sequence_map(d):
    name = TensorProto.DataType.Name(d.types["S"]).lower()
    d.give(d.shape(), body=body(f"({name}[] x) => ({name}[] y) {{ y = Identity(x) }}"))


@recipe("SequenceAt SequenceErase SequenceLength")
def sequence_place(d):
    d.give(d.shape(), d.pick(0, -1, None if d.op == "SequenceErase" else 1))


@recipe("SequenceConstruct SequenceEmpty SequenceInsert")
def sequence_growth(d):
    d.types = dict.fromkeys(d.types, next(iter(d.types.values()))) | {"I": TensorProto.INT32}
    place = [d.maybe(d.between(-2, 2))] if d.op == "SequenceInsert" else []
    d.give(d.shape(), d.shape(), *place, dtype=d.maybe(d.types["S"]))


@recipe("ConcatFromSequence")
def concat_from_sequence(d):
    shape = d.shape(1 - d.get("new_axis"))
    d.give(shape, axis=d.axis(len(shape) + d.get("new_axis")))


@recipe("SplitToSequence")
def split_to_sequence(d):
    shape = d.shape(1)
    d.give(replaced(shape, draw_axis(d, shape), 3), d.pick(None, 2, [1, 2]))
