"""ONNX Runtime's own operators: their schemas in the form of `onnx.defs`, and their recipes."""

import numpy as np
from onnx import AttributeProto, TensorProto
from onnx.defs import OpSchema
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema
from schema_layer_recipes import convolution, image, window
from schema_recipes import draw_axis, recipe


def fused_schemas(names):
    """The first version of each of these operators, whose names start with their domain."""

    def parameters(formal):
        option = OpSchema.FormalParameterOption
        return [
            OpSchema.FormalParameter(p.name, p.typeStr, param_option=getattr(option, p.option.name))
            for p in formal
        ]

    def attribute(a):
        if a._default_value:
            return OpSchema.Attribute(a.name, AttributeProto.FromString(a._default_value))
        return OpSchema.Attribute(a.name, getattr(OpSchema.AttrType, a.type.name), required=False)

    return {
        name: OpSchema(
            s.name,
            s.domain,
            1,
            inputs=parameters(s.inputs),
            outputs=parameters(s.outputs),
            type_constraints=[
                (c.type_param_str, c.allowed_type_strs, "") for c in s.type_constraints
            ],
            attributes=[attribute(a) for a in s.attributes.values()],
        )
        for s in get_all_operator_schema()
        if s.since_version == 1 and (name := f"{s.domain}.{s.name}".lstrip(".")) in names
    }


def fused(names):
    return recipe(" ".join(f"com.microsoft.{name}" for name in names.split()))


@recipe("Scale")
@fused("BiasGelu FastGelu Gelu QuickGelu")
def gelu(d):
    d.opset = 9 if d.op == "Scale" else d.opset
    shape = d.shape(1)
    d.give(shape, shape[-1:] if d.op == "BiasGelu" else d.maybe(shape[-1:]))


@recipe("SimplifiedLayerNormalization")
def simplified_layer_norm(d):
    shape = d.shape(1)
    d.types["U"] = TensorProto.FLOAT
    d.give(shape, shape[draw_axis(d, shape) :])


@fused("SkipLayerNormalization SkipSimplifiedLayerNormalization")
def skip_layer_norm(d):
    shape, d.operands = d.shape(2, 3, low=2), 2
    row = shape[-1:]
    d.give(shape, d.pick(shape, shape[-2:]), row, beta=d.maybe(row), bias=d.maybe(row))


@fused("EmbedLayerNormalization QEmbedLayerNormalization")
def embed_layer_norm(d):
    tokens, width = d.shape(2, 2), d.between(3, 6)
    segments = d.maybe(d.numbers.integers(0, 2, tokens))
    tables = [(7, width), (5, width), None if segments is None else (2, width), (width,), (width,)]
    inputs = [d.numbers.integers(0, 7, tokens), segments, *tables]
    inputs.append(d.maybe(d.numbers.integers(0, 2, tokens)))
    if d.op.startswith("Q"):
        inputs += [table and d.positive(()) / 8 for table in tables]
        inputs += [table and () for table in tables]
    else:
        inputs.append(d.maybe(d.numbers.integers(0, 5, d.pick(tokens, (1, tokens[1])))))
    d.give(*inputs, mask_index_type=d.maybe(1))


ACTIVATIONS = {"Relu": [], "Tanh": [], "Sigmoid": [], "LeakyRelu": [0.3], "HardSigmoid": [0.3, 0.4]}


@fused("FusedConv")
def fused_conv(d):
    x, weights, bias, attributes = convolution(d)
    name, numbers = d.pick(*ACTIVATIONS.items(), ("Clip", [-1.0, 2.0]), (None, []))
    residual = None
    if d.pick(False, True):
        attributes |= dict(auto_pad="SAME_UPPER", pads=None, strides=None, dilations=None)
        residual = (x[0], weights[0], *x[2:])
    d.give(
        x, weights, bias, residual, activation=name, activation_params=numbers or None, **attributes
    )


@fused("FusedGemm")
def fused_gemm(d):
    m, k, n = d.shape(3, 3)
    a, b = (k, m) if d.get("transA") else (m, k), (n, k) if d.get("transB") else (k, n)
    others = {"Elu": [0.5], "Selu": [1.5, 1.25], "Softplus": [], "ThresholdedRelu": [0.5]}
    name, numbers = d.pick(*(ACTIVATIONS | others).items())
    names = ["activation_alpha", "activation_gamma" if name == "Selu" else "activation_beta"]
    parameters = dict(zip(names, numbers, strict=False))
    d.give(a, b, d.maybe(d.broadcast((m, n))), activation=name, **parameters)


@fused("FusedMatMul TransposeMatMul")
def fused_matmul(d):
    *batch, m, k, n = d.shape(3, 5)
    if not batch:
        d.attributes = {k: v for k, v in d.attributes.items() if "Batch" not in k}

    def operand(side, rows, columns):
        rows, columns = (columns, rows) if d.get(f"trans{side}") else (rows, columns)
        return (rows, *batch, columns) if d.get(f"transBatch{side}") else (*batch, rows, columns)

    d.operands = 2
    d.give(operand("A", m, k), operand("B", k, n))


@fused("DynamicQuantizeMatMul MatMulIntegerToFloat")
def product_to_float(d):
    *batch, k, n = d.shape(3, 5)
    each = d.pick((), (1,), (n,))
    named = dict(a_scale=0.25, a_zero_point=d.maybe(()), b_zero_point=d.maybe(each))
    d.give((*batch, k), (k, n), b_scale=d.positive(each) / 8, bias=d.maybe((n,)), **named)


def channels_last(shape):
    return (shape[0], *shape[2:], shape[1])


@fused("NhwcMaxPool")
def nhwc_max_pool(d):
    x = image(d, 3)
    d.give(channels_last(x), **window(d, len(x) - 2))


@fused("QLinearConv")
def nhwc_conv(d):
    x, weights, bias, attributes = convolution(d)
    x = channels_last(x) if d.get("channels_last") else x
    d.types["T3"] = d.types["T1"]
    scale = np.array(0.25)
    d.give(x, scale, (), weights, scale, (), scale, (), bias, **attributes)
