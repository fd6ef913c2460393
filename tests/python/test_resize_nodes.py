"""Resize and Upsample in each opset, beside ONNX Runtime and ONNX's own reference."""

import itertools

import numpy as np
import onnxruntime
import pytest
from onnx import ValueInfoProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import swath as sw

X = np.random.default_rng(0).standard_normal((2, 19, 7, 10), np.float32)
MODES = ["nearest", "linear", "cubic"]
COORDINATES = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners"]


def floats(*values):
    return np.array(values, np.float32)


def integers(*values):
    return np.array(values, np.int64)


def model_of(op, opset, constants, x=X, after=(), **attributes):
    """`constants` are the node's inputs after x, and None leaves one out."""
    names = ["" if value is None else f"c{i}" for i, value in enumerate(constants)]
    nodes = [helper.make_node(op, ["x", *names], ["y"], **attributes), *after]
    graph = helper.make_graph(
        nodes,
        op,
        [helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)],
        [ValueInfoProto(name=nodes[-1].output[0])],
        [
            numpy_helper.from_array(c, name)
            for c, name in zip(constants, names, strict=True)
            if name
        ],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


def ours(model, x=X, context=None):
    (y,) = sw.Model(model.SerializeToString(), context=context).run({"x": x}).values()
    return y


def check(model, context, x=X, reference=False):
    peer = (
        ReferenceEvaluator(model)
        if reference
        else onnxruntime.InferenceSession(model.SerializeToString())
    )
    (expected,) = peer.run(None, {"x": x})
    channels_last = np.ascontiguousarray(np.moveaxis(x, 1, -1))
    for view in (x, np.moveaxis(channels_last, -1, 1)):
        np.testing.assert_allclose(ours(model, view, context), expected, atol=2e-5, strict=True)


@pytest.mark.parametrize("mode", MODES[:2])
@pytest.mark.parametrize("scales", [(1, 1, 2, 2), (1, 1, 1.5, 3.25)])
def test_upsample(mode, scales, context):
    check(model_of("Upsample", 7, [], mode=mode, scales=floats(*scales).tolist()), context)
    check(model_of("Upsample", 9, [floats(*scales)], mode=mode), context)


@pytest.mark.parametrize("mode", MODES[:2])
@pytest.mark.parametrize("scales", [(1, 1, 2, 2), (1, 1, 0.6, 0.7), (1, 1, 2.5, 0.25)])
def test_opset_10(mode, scales, context):
    check(model_of("Resize", 10, [floats(*scales)], mode=mode), context)


@pytest.mark.parametrize("coordinates", ["asymmetric", "tf_half_pixel_for_nn"])
def test_opset_11_leaves_inputs_out_by_making_them_empty(coordinates, context):
    attributes = {"coordinate_transformation_mode": coordinates, "nearest_mode": "floor"}
    for rest in ([floats(1, 1, 2, 2)], [floats(), integers(2, 19, 3, 40)]):
        check(model_of("Resize", 11, [floats(), *rest], **attributes), context)


@pytest.mark.parametrize("coordinates", [*COORDINATES, "asymmetric"])
@pytest.mark.parametrize("mode", MODES)
def test_each_coordinate_mode(mode, coordinates, context):
    # The reference takes the wrong pixel at 2.9999999999999996, where the symmetric mode lands.
    reference = coordinates != "half_pixel_symmetric"
    for rest in ([floats(1, 1, 2, 2)], [floats(1, 1, 0.75, 1.75)], [None, integers(2, 19, 13, 4)]):
        attributes = {"mode": mode, "coordinate_transformation_mode": coordinates}
        check(model_of("Resize", 19, [None, *rest], **attributes), context, reference=reference)


@pytest.mark.parametrize("policy", ["stretch", "not_larger", "not_smaller"])
def test_axes_aspect_ratios_and_antialiasing(policy, context):
    for mode, antialias, exclude in itertools.product(MODES[1:], (0, 1), (0, 1)):
        attributes = {"mode": mode, "antialias": antialias, "exclude_outside": exclude}
        attributes |= {"axes": [-1, 2], "keep_aspect_ratio_policy": policy}
        model = model_of("Resize", 18, [None, None, integers(4, 9)], **attributes)
        check(model, context, reference=True)


def test_a_region_that_leaves_the_input(context):
    constants = [floats(0, 0, 0.3, -0.21, 1, 1, 1.3, 0.8), None, integers(2, 19, 5, 6)]
    attributes = {"coordinate_transformation_mode": "tf_crop_and_resize", "mode": "linear"}
    check(model_of("Resize", 13, constants, extrapolation_value=7.0, **attributes), context)


@pytest.mark.parametrize("shape", [(2, 3, 9), (1, 2, 3, 4, 5)])
def test_other_ranks(shape, context, rng):
    x = rng.standard_normal(shape, np.float32)
    scales = floats(1, 1, *[2] * (x.ndim - 2))
    check(model_of("Resize", 13, [None, scales], x, mode="linear"), context, x, reference=True)


@pytest.mark.parametrize("mode", MODES[:2])
def test_feeds_a_concatenation_as_in_a_feature_pyramid(mode, context):
    after = [
        helper.make_node("Relu", ["y"], ["side"]),
        helper.make_node("Concat", ["side", "y"], ["joined"], axis=1),
        helper.make_node("Tanh", ["joined"], ["z"]),
    ]
    check(model_of("Resize", 13, [None, floats(1, 1, 2, 2)], after=after, mode=mode), context)


def test_tensors_with_no_elements_flow_through():
    model = model_of("Resize", 13, [None, floats(1, 1, 2, 0.01)], X[:0])
    assert ours(model, X[:0]).shape == (0, 19, 14, 0)


@pytest.mark.parametrize(
    ("constants", "attributes", "words"),
    [
        ([], {}, "either scales or sizes"),
        ([None, floats(1, 1, 2, 2), integers(2, 19, 4, 4)], {}, "not both"),
        ([None, floats(2, 2)], {}, "scales has 2 values; it must have 4"),
        ([None, floats(1, 1, np.nan, 2)], {}, "must be positive"),
        ([None, floats(1, 1, np.inf, 2)], {}, "too large"),
        ([None, floats(1, 1, 1e5, 1e5)], {}, "past the limit"),
        ([None, None, integers(2, 19, -1, 4)], {}, "cannot be negative"),
        ([None, floats(2, 2)], {"axes": [3, -1]}, "repeats an axis"),
        ([None, floats(2)], {"axes": [4]}, "axis"),
        ([None, floats(2)], {"mode": "area"}, "area"),
        (
            [floats(0, 1), floats(1, 1, 2, 2)],
            {"coordinate_transformation_mode": "tf_crop_and_resize"},
            "roi has 2 values",
        ),
    ],
)
def test_refusals_name_the_cause(constants, attributes, words):
    with pytest.raises(sw.Error, match=words):
        ours(model_of("Resize", 19, constants, **attributes))
