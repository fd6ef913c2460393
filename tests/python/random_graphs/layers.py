"""Layers with weights, and what passes fold or fuse into them. Each takes a builder and a value."""

import numpy as np

from .builder import need


def quantized(g, x, probability=0.85):
    """In a quantized graph, usually `x` through QuantizeLinear and DequantizeLinear."""
    if not g.quantized or not g.chance(probability):
        return x
    dtype = g.pick("u1", "u1", "i1")
    scale = g.constant(g.pick(1 / 32, 1 / 16, 0.043, g.random.uniform(0.01, 0.1)), "f4")
    level = g.pick(128, 128, 0, g.between(60, 190)) - 128 * (dtype == "i1")
    zero = None if dtype == "u1" and level == 0 and g.chance(0.5) else g.constant(level, dtype)
    return g("DequantizeLinear", g("QuantizeLinear", x, scale, zero), scale, zero)


def weights(g, shape, terms, axis):
    """Keeps activations near 1. `axis` is that of the output channels."""
    values = g.normal(shape, terms**-0.5)
    if not g.quantized or g.chance(0.1):
        shared = [v for v in g.weights if v.shapes[0] == tuple(shape)]
        if shared and g.chance(0.5):
            return g.pick(*shared)
        if g.chance(0.04):
            return g.input(values, values)
        g.weights.append(g.constant(values))
        return g.weights[-1]
    if g.chance(0.1):
        axis = g.between(0, len(shape) - 1)
    by_channel = g.opset >= 13 and g.chance(0.5)
    scale = g.numbers.uniform(0.02, 0.04, shape[axis] if by_channel else ()) * terms**-0.5
    dtype, middle = g.pick(("i1", 0), ("i1", 0), ("i1", 5), ("u1", 128))
    levels = g.constant(g.numbers.integers(-63, 64, shape) + middle, dtype)
    zero = g.constant(np.full(np.shape(scale), middle), dtype)
    options = {"axis": axis} if by_channel else {}
    return g("DequantizeLinear", levels, g.constant(scale, "f4"), zero, **options)


def bias(g, shape):
    if g.chance(0.3):
        return None
    if g.quantized and g.chance(0.5):
        levels = g.constant(g.numbers.integers(-500, 500, shape), "i4")
        return g("DequantizeLinear", levels, g.constant(1e-3, "f4"))
    return g.constant(g.normal(shape))


def batch_norm(g, x):
    channels = x.fixed(1)
    lists = [g.normal(channels) for _ in range(3)] + [g.numbers.uniform(0.5, 2, channels)]
    return g("BatchNormalization", x, *(g.constant(values, g.dtype) for values in lists))


def scaling(g, x):
    """By a constant for each position of any one axis, which may add axes or lengthen them."""
    need(x.rank > 0)
    axis = g.pick(min(1, x.rank - 1), x.rank - 1, g.between(0, x.rank - 1))
    length = x.fixed(axis)
    shape = [g.pick(1, 3) if length == 1 else length] + [1] * (x.rank - 1 - axis)
    shape = g.pick(shape, shape, [1] * g.between(0, axis + 1) + shape, [])
    numbers = g.constant(g.numbers.uniform(0.5, 1.5, shape) * g.pick(1, 1, -1), g.dtype)
    op = g.pick("Add", "Mul", "Mul", "Sub", "Div")
    # A quantized divisor could be zero, and ONNX does not say what level a NaN has.
    return g(op, x, numbers) if op == "Div" else g.either(op, x, quantized(g, numbers))


def residual(g, x):
    other = g.pick(g.like(x), g.like(x), g.pick(*g.values))
    return g.either(g.pick("Add", "Add", "Add", "Sum", "Mul", "Sub"), x, other)


def activation(g, x):
    op = g.pick("Relu", "Relu", "Clip", "Sigmoid", "Tanh", "LeakyRelu", "HardSigmoid", "Elu", "Neg")
    if op != "Clip":
        return g(op, x)
    low, high = (g.pick(None, *[g.constant(n, g.dtype)] * 3) for n in g.pick((0, 6), (-1, 0.5)))
    return g(op, x, low, high)


def with_epilogue(g, x):
    for step in (batch_norm, scaling, scaling, residual, activation):
        if g.chance(0.6 if step is activation else 0.3):
            if g.chance(0.1):
                g.values.append(x)
            x = g.attempt(lambda x=x, step=step: step(g, quantized(g, x, 0.5))) or x
    return x


def window(g, kernel):
    options = {"kernel_shape": kernel, "strides": [g.pick(1, 1, 1, 2)] * len(kernel)}
    if g.chance(0.1):
        return options | {
            "auto_pad": g.pick("SAME_UPPER", "SAME_LOWER"),
            "strides": [1] * len(kernel),
        }
    same = [k // 2 for k in kernel] * 2
    return options | {"pads": same if g.chance(0.7) else [g.between(0, k - 1) for k in kernel * 2]}


def convolution(g, x):
    need(3 <= x.rank <= 4 and x.fixed(1) <= 96)
    inputs = x.fixed(1)
    groups = g.pick(1, 1, 1, inputs, 2)
    need(inputs % groups == 0)
    outputs = g.pick(inputs, inputs, groups * g.between(1, max(1, 24 // groups)), 32)
    need(outputs % groups == 0)
    kernel = g.pick([1, 1], [1, 1], [3, 3], [3, 3], [5, 5], [2, 3], [1, 3])[: x.rank - 2]
    terms = inputs // groups * np.prod(kernel)
    options = window(g, kernel) | {"group": groups}
    if "pads" in options and g.chance(0.12):
        w = weights(g, [inputs, outputs // groups, *kernel], terms, 1)
        return with_epilogue(g, g("ConvTranspose", x, w, bias(g, [outputs]), **options))
    if "pads" in options and g.chance(0.1):
        options["dilations"] = [2] * len(kernel)
    need(all(n > 2 * (k - 1) for s in x.shapes for n, k in zip(s[2:], kernel, strict=True)))
    w = weights(g, [outputs, inputs // groups, *kernel], terms, 0)
    return with_epilogue(g, g("Conv", x, w, bias(g, [outputs]), **options))


def fully_connected(g, x):
    inputs = x.fixed(-1)
    outputs = g.pick(inputs, 1, g.between(1, 40))
    if x.rank != 2 or g.chance(0.3):
        shape = g.pick([inputs, outputs], [inputs, outputs], [1, inputs, outputs], [inputs])
        return with_epilogue(g, g("MatMul", x, weights(g, shape, inputs, len(shape) - 1)))
    flipped = g.chance(0.5)
    w = weights(g, [outputs, inputs] if flipped else [inputs, outputs], inputs, 1 - flipped)
    c = bias(g, g.pick([outputs], [outputs], [1, outputs], [1], []))
    factors = {"alpha": g.pick(1.0, 1.0, -0.5), "beta": g.pick(1.0, 1.0, 2.0)}
    return with_epilogue(g, g("Gemm", x, w, c, transB=int(flipped), **factors))


def dynamically_quantized(g, x):
    need(g.dtype == np.float32)
    inputs, outputs = x.fixed(-1), g.between(1, 20)
    levels, scale, zero = g("DynamicQuantizeLinear", x, outputs=3)
    # Seven bits, since ONNX Runtime saturates with eight on some CPUs.
    w = g.constant(g.numbers.integers(-63, 64, [inputs, outputs]), "i1")
    sums = g("Cast", g("MatMulInteger", levels, w, zero), to=1)
    shape = g.pick((), (1,), (outputs,), (1, outputs))
    scales = g.constant(g.numbers.uniform(0.02, 0.04, shape) * inputs**-0.5, "f4")
    return with_epilogue(g, g.either("Mul", sums, g.either("Mul", scale, scales)))


def pool(g, x):
    need(x.rank == 4)
    if g.chance(0.2):
        return g(g.pick("GlobalAveragePool", "GlobalMaxPool"), x)
    need(min(min(shape[2:]) for shape in x.shapes) >= 3)
    options = window(g, g.pick([2, 2], [3, 3], [3, 2]))
    if g.chance(0.6):
        return g("MaxPool", x, **options)
    return g("AveragePool", x, count_include_pad=g.between(0, 1), **options)


def squeeze_and_excite(g, x):
    need(x.rank == 4)
    channels = x.fixed(1)
    means = quantized(g, g("GlobalAveragePool", x))
    gate = quantized(g, g("Conv", means, weights(g, [channels, channels, 1, 1], channels, 0)))
    y = g.either(g.pick("Mul", "Add"), x, g.pick(gate, quantized(g, g("Sigmoid", gate))))
    return pointwise(g, y) if g.chance(0.5) else y


def pointwise(g, x):
    channels = x.fixed(1)
    w = weights(g, [channels, channels] + [1] * (x.rank - 2), channels, 0)
    return with_epilogue(g, g("Conv", quantized(g, x), w))


def norm_before_convolution(g, x):
    need(3 <= x.rank <= 4 and x.fixed(1) <= 96)
    for step in (batch_norm, activation)[: g.between(1, 2)]:
        x = step(g, x)
        if g.chance(0.1):
            g.values.append(x)
    return pointwise(g, x)
