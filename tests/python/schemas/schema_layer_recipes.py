"""The recipes of a network's layers, and of the operators on images and signals."""

import math

import numpy as np
from onnx import TensorProto
from schema_recipes import draw_axis, recipe, replaced


def image(d, most_spatial=4, channels=None):
    """Only a batch can be empty."""
    spatial = d.each(1 + d.rank % most_spatial, 5, 6)
    return (0 if d.flavor == "empty" else d.between(1, 2), channels or d.between(1, 3), *spatial)


def window(d, axes):
    """Each list is absent, spelled out as its default, or something else."""
    kernel = d.each(axes, 1, 3)

    def listed(usual, other):
        return d.pick(None, [usual] * len(other), other)

    has_pads = d.get("auto_pad", b"NOTSET") == b"NOTSET"
    return dict(
        kernel_shape=kernel,
        strides=listed(1, [d.between(1, k) for k in kernel]),
        dilations=listed(1, d.each(axes, 1, 2 if has_pads else 1)),
        pads=listed(0, [d.between(0, k - 1) for k in kernel * 2]) if has_pads else None,
    )


# ---- Products ----


def convolution(d):
    """The shapes of the input, the weights and the bias, and the attributes."""
    groups, inputs, outputs = d.pick(1, 1, 2), d.between(1, 2), d.between(1, 3)
    x = image(d, channels=groups * inputs)
    attributes = window(d, len(x) - 2) | dict(group=groups if groups > 1 else d.maybe(1))
    first = (groups * inputs, outputs) if d.op == "ConvTranspose" else (groups * outputs, inputs)
    weights = (*first, *attributes["kernel_shape"])
    attributes["kernel_shape"] = d.maybe(attributes["kernel_shape"])
    return x, weights, d.maybe((groups * outputs,)), attributes


@recipe("Conv ConvTranspose")
def conv(d):
    x, weights, bias, attributes = convolution(d)
    extra = [d.between(0, stride - 1) for stride in attributes["strides"] or [1] * (len(x) - 2)]
    d.give(x, weights, bias, output_padding=d.maybe(extra), **attributes)


@recipe("DeformConv")
def deform_conv(d):
    groups, parts = d.between(1, 3), d.between(1, 2)
    x = (*image(d, channels=groups * parts)[:2], *d.each(2, 5, 6))
    given = window(d, 2)
    kernel, pads = given["kernel_shape"], given["pads"] or [0] * 4
    strides, dilations = given["strides"] or [1, 1], given["dilations"] or [1, 1]
    size = [
        (x[2 + i] + pads[i] + pads[2 + i] - dilations[i] * (kernel[i] - 1) - 1) // strides[i] + 1
        for i in range(2)
    ]
    weights, taps = (2 * groups, parts, *kernel), parts * math.prod(kernel)
    offsets, mask = (x[0], 2 * taps, *size), (x[0], taps, *size)
    d.give(
        x, weights, offsets, d.maybe(weights[:1]), d.maybe(mask), group=groups, offset_group=parts
    )
    d.attributes |= given


@recipe("Det")
def determinant(d):
    *batch, size = d.shape(1, 4)
    d.give((*batch, size, size))


def matrices(d):
    *batch, m, k, n = d.shape(3, 6)
    a = d.pick((k,), (*d.broadcast(batch), m, k), (*batch, m, k))
    return a, d.pick((k,), (k, n), (*d.broadcast(batch), k, n))


@recipe("MatMul")
def matmul(d):
    d.operands = 2
    d.give(*matrices(d))


@recipe("Gemm")
def gemm(d):
    m, k, n = d.shape(3, 3)
    c = d.broadcast((m, n)) if d.opset >= 7 else (m, n)
    a, b = (k, m) if d.get("transA") else (m, k), (n, k) if d.get("transB") else (k, n)
    d.give(a, b, d.maybe(c) if d.opset >= 11 else c)


@recipe("Einsum")
def einsum(d):
    equations = ["ij,jk->ik", "ii", "...i,...i->...", "i, j", "ijk->kj", "ij,jk,kl", ",i->i", "->"]
    equation = d.pick(*equations, "ii->i", "iJ,J", "...ij->...ji")
    lengths = dict(zip("ijklJ.", d.shape(6, 6), strict=True))
    terms = equation.partition("->")[0].replace("...", ".").split(",")
    d.give(*(tuple(lengths[c] for c in term.strip()) for term in terms), equation=equation)


@recipe("Attention")
def attention(d):
    batch, queries, keys = d.shape(3, 3)
    kv_heads, depth, width, old = d.between(1, 2), d.between(1, 4), d.between(1, 4), d.pick(0, 2)
    heads = kv_heads * d.between(1, 2)
    q, k, v = (batch, heads, queries, depth), *((batch, kv_heads, keys, n) for n in (depth, width))
    past = [replaced(x, 2, old) if old else None for x in (k, v)]
    counts = {}
    if d.pick(False, True):
        q, k, v = ((b, s, h * n) for b, h, s, n in (q, k, v))
        counts = dict(q_num_heads=heads, kv_num_heads=kv_heads)
    d.types |= {"T2": d.types["T1"], "U": d.pick(d.types["T1"], TensorProto.BOOL)}
    mask = d.maybe((*d.broadcast((batch, heads)), queries, old + keys))
    lengths = None if old else d.maybe(d.each(batch, min(keys, 1), keys))
    d.give(
        q, k, v, mask, *past, lengths, scale=d.maybe(0.5), softmax_precision=d.maybe(1), **counts
    )


@recipe("RotaryEmbedding")
def rotary(d):
    batch, heads, positions = d.shape(3, 3)
    rotated = d.pick(None, 0, 2)
    pairs = (rotated or 4) // 2
    places = d.maybe(d.numbers.integers(0, 5, (batch, positions)))
    table = (batch, positions, pairs) if places is None else (5, pairs)
    x = d.pick((batch, heads, positions, 4), (batch, positions, heads * 4))
    count = heads if len(x) == 3 else d.maybe(heads)
    d.give(x, table, table, places, num_heads=count, rotary_embedding_dim=rotated)


@recipe("GRU LSTM RNN")
def recurrent(d):
    (steps, batch), inputs, units = d.shape(2, 2), d.between(1, 3), d.between(1, 3)
    gates, functions = {"RNN": (1, 1), "GRU": (3, 2), "LSTM": (4, 3)}[d.op]
    ways = 2 if d.get("direction") == "bidirectional" else 1
    state = (batch, ways, units) if d.get("layout") else (ways, batch, units)
    names = ["Relu", "Tanh", "Sigmoid", "Softsign", "Softplus", "LeakyRelu", "HardSigmoid", "Elu"]
    activations = d.maybe([d.pick(*names, "ThresholdedRelu") for _ in range(ways * functions)])
    parameters = [0.5] * ways * functions if activations else None
    d.give(
        (batch, steps, inputs) if d.get("layout") else (steps, batch, inputs),
        d.array((ways, gates * units, inputs), TensorProto.INT8) / 16,
        d.array((ways, gates * units, units), TensorProto.INT8) / 16,
        d.maybe((ways, 2 * gates * units)),
        d.maybe(d.each(batch, min(steps, 1), steps)),
        d.maybe(state),
        d.maybe(state),
        d.maybe((ways, 3 * units)),
        hidden_size=units,
        clip=0.75 if activations else d.maybe(0.75),
        activations=activations,
        activation_alpha=parameters,
        activation_beta=parameters,
    )


# ---- Quantization ----


@recipe("DequantizeLinear QuantizeLinear")
def conversion(d):
    shape, scale, block = d.shape(), d.pick((), (1,)), d.maybe(0)
    if shape and d.has("axis") and d.pick(0, 1, 1):
        axis = draw_axis(d, shape)
        scale = (shape[axis],)
        if d.has("block_size") and d.pick(False, True):
            scale, block = replaced(shape, axis, -(-shape[axis] // 2)), 2
    levels = d.types[d.schema.inputs[2].type_str]
    zero_point = d.maybe(np.zeros(scale) if levels == TensorProto.INT32 else scale)
    is_forward = d.op == "QuantizeLinear"
    floats = d.pick(None, 0, TensorProto.FLOAT, TensorProto.FLOAT16)
    d.give(
        shape,
        d.positive(scale)
        * (1 if d.types.get(d.schema.inputs[1].type_str) == TensorProto.INT32 else 0.0123),
        zero_point,
        block_size=block,
        output_dtype=d.pick(None, levels, 0) if is_forward else floats,
        precision=floats,
    )


@recipe("ConvInteger MatMulInteger QLinearConv QLinearMatMul")
def quantized_product(d):
    x, weights, bias, attributes = convolution(d) if "Conv" in d.op else (*matrices(d), None, {})
    one = d.pick((), (1,))
    outputs = weights[0] if "Conv" in d.op else weights[-1] if len(weights) == 2 else 1
    each = d.pick(one, (outputs,))
    if d.op.endswith("Integer"):
        d.give(x, weights, d.maybe(one), d.maybe(each), **attributes)
        return
    # Powers of two keep the arithmetic exact.
    scale, scales = np.full(one, 0.25), 2.0 ** -d.positive(each)
    d.give(x, scale, one, weights, scales, each, scale, one, bias, **attributes)


# ---- Pools and norms ----


@recipe("AveragePool LpPool MaxPool")
def pool(d):
    x = image(d)
    d.give(x, p=d.pick(None, 1, 2, 3), **window(d, len(x) - 2))


@recipe("GlobalAveragePool GlobalLpPool GlobalMaxPool")
def global_pool(d):
    d.give(d.pick(d.shape(2), d.shape(3, 5)), p=d.pick(None, 1, 2, 3))


@recipe("MaxUnpool")
def max_unpool(d):
    x = image(d)
    places = d.numbers.permutation(math.prod(x)).reshape(x)
    attributes = window(d, len(x) - 2) | dict(pads=d.maybe([0] * 2 * (len(x) - 2)))
    steps = zip(
        x[2:], attributes["strides"] or [1] * len(x), attributes["kernel_shape"], strict=False
    )
    d.give(x, places, d.maybe([*x[:2], *((n - 1) * s + k for n, s, k in steps)]), **attributes)


@recipe("BatchNormalization")
def batch_norm(d):
    x = d.shape(1)
    each = x[1:] if d.attributes.get("spatial") == 0 and len(x) > 1 else x[1:2] or (1,)
    if not (d.get("training_mode") or (d.opset < 14 and each == x[1:2] and d.pick(0, 1))):
        d.outputs = 1
    d.give(x, each, each, each, d.positive(each), consumed_inputs=[0] * 5)


@recipe("GroupNormalization InstanceNormalization")
def group_norm(d):
    x, groups = d.shape(2), d.between(1, 2)
    x = replaced(x, 1, groups * d.between(1, 2))
    each = (groups if d.op == "GroupNormalization" and d.opset < 21 else x[1],)
    d.give(x, each, each, num_groups=groups)


@recipe("LayerNormalization RMSNormalization")
def layer_norm(d):
    x = d.shape(1)
    normalized = x[draw_axis(d, x) :]
    each = d.pick(normalized, normalized, d.broadcast(x))
    d.give(x, each, d.maybe(each))


@recipe("MeanVarianceNormalization")
def mean_variance_norm(d):
    x = d.shape(1, low=3)
    d.give(x, **({} if len(x) >= 4 and d.pick(0, 1) else dict(axes=d.axes(len(x), 1))))


@recipe("LRN")
def local_response_norm(d):
    d.give(d.pick(d.shape(2), d.shape(4, 4)), size=d.between(1, 5))


# ---- Images ----


@recipe("Resize Upsample")
def resize(d):
    x = d.shape(*d.pick((1, 5), (2, 2), (4, 4)), low=2, high=5)
    axes = d.maybe(d.axes(len(x), 1)[:2]) if d.has("axes") else None
    count = len(axes or x)
    factors = [1.0, 1.5, 2.0] + ([0.5, 0.75] if d.op == "Resize" else [])
    scales = [d.pick(*factors) if i >= count - 2 else 1.0 for i in range(count)]
    lengths = [x[axis] for axis in axes or range(count)]
    sizes = [int(n * scale) for n, scale in zip(lengths, scales, strict=True)]
    by_sizes = d.has("sizes") and d.pick(False, True)
    modes = ["asymmetric", "align_corners", "pytorch_half_pixel", "tf_crop_and_resize"]
    modes += ["half_pixel_symmetric"] * (d.opset >= 19) + ["tf_half_pixel_for_nn"] * (d.opset < 13)
    mapping = d.pick(d.attributes.get("coordinate_transformation_mode"), d.pick(*modes))
    mode = d.pick(d.attributes["mode"], "linear", "cubic" if d.opset >= 11 else "linear")
    ends = [(0.0, 1.0) if i < count - 2 else (0.125, d.pick(0.75, 1.25)) for i in range(count)]
    absent = [] if d.opset < 13 else d.maybe([])
    if not by_sizes or axes is None:
        d.attributes.pop("keep_aspect_ratio_policy", None)
    d.give(
        x,
        roi=np.transpose(ends).ravel() if mapping == "tf_crop_and_resize" else absent,
        scales=absent if by_sizes else scales,
        sizes=sizes if by_sizes else None,
        axes=axes,
        mode=mode,
        coordinate_transformation_mode=mapping,
        antialias=d.attributes.get("antialias") if mode in ("linear", "cubic") else None,
        height_scale=2,
        width_scale=2,
    )


@recipe("GridSample")
def grid_sample(d):
    x = image(d, 3) if d.opset >= 20 else d.shape(4, 4)
    grid = d.numbers.uniform(-1.3, 1.3, (x[0], *d.each(len(x) - 2, 1, 3), len(x) - 2))
    d.give(
        x,
        grid,
        mode=d.pick(d.attributes["mode"], "nearest", "cubic" if d.opset >= 20 else "bicubic"),
    )


@recipe("AffineGrid")
def affine_grid(d):
    size = d.shape(4, 5)
    d.give((size[0], len(size) - 2, len(size) - 1), list(size))


@recipe("Col2Im")
def col2im(d):
    n, channels, *size = image(d)
    attributes = window(d, axes := len(size))
    block, pads = attributes["kernel_shape"], attributes["pads"] or [0] * 2 * axes
    strides, dilations = (attributes[name] or [1] * axes for name in ("strides", "dilations"))
    count = math.prod(
        (size[i] + pads[i] + pads[axes + i] - dilations[i] * (block[i] - 1) - 1) // strides[i] + 1
        for i in range(axes)
    )
    d.give((n, channels * math.prod(block), count), size, block, **attributes)


def boxes(d, *shape):
    corners = d.numbers.integers(0, 8, (*shape, 2)) / 2
    return np.concatenate([corners, corners + d.numbers.integers(1, 6, (*shape, 2)) / 2], -1)


@recipe("MaxRoiPool RoiAlign")
def regions(d):
    x, (count,) = (2, d.between(1, 3), 6, 7), d.shape(1, 1)
    rois, items = boxes(d, count), d.each(count, 0, 1)
    if d.op == "MaxRoiPool":
        d.give(x, np.column_stack([items, rois]), pooled_shape=d.each(2, 1, 3))
        return
    mapping = d.pick(d.attributes.get("coordinate_transformation_mode"), "output_half_pixel")
    sizes = {name: d.pick(None, 1, 2) for name in ("output_height", "output_width")}
    mode = d.pick(d.attributes["mode"], "max")
    d.give(x, rois, items, mode=mode, coordinate_transformation_mode=mapping, **sizes)


@recipe("NonMaxSuppression")
def non_max_suppression(d):
    batch, classes, count = d.shape(3, 3)
    scores = d.numbers.uniform(-1, 1, (batch, classes, count))
    numbers = (d.pick(None, value, [value]) for value in (3, 0.31, 0.1))
    d.give(boxes(d, batch, count), scores, *numbers)


# ---- Signals ----


@recipe("DFT")
def dft(d):
    x = (*d.shape(2, 5), d.pick(1, 2))
    if d.get("onesided"):
        x = replaced(x, -1, 2 if d.get("inverse") else 1)
    axis = d.between(0, len(x) - 2)
    d.give(x, d.maybe(d.between(1, 6)), axis=d.maybe(d.pick(axis, axis - len(x))))


@recipe("STFT")
def stft(d):
    parts = d.pick((), (1,), (2,) if d.attributes["onesided"] == 0 else (1,))
    length = d.between(1, 8)
    x = (*d.shape(1, 1), d.between(8, 16), *parts)
    d.give(x, d.pick(1, 4, [3]), d.maybe((length,)), d.maybe(length))


@recipe("BlackmanWindow HammingWindow HannWindow")
def cosine_window(d):
    d.give(0 if d.flavor == "empty" else d.between(2, 9))


@recipe("MelWeightMatrix")
def mel_weights(d):
    d.give(d.between(1, 8), d.pick(16, 33), 8192, d.pick(0, 100), d.pick(3000, 4096))
