"""A large mean costs the normalization nodes and the image statistics no digits."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

import swath as sw

ONES, ZEROS = np.ones(2, np.float32), np.zeros(2, np.float32)


def run_node(op, x, parameters, context, *, constant=True, outputs=("y",), **attributes):
    given = {f"p{i}": value for i, value in enumerate(parameters)}
    feeds = {"x": x} if constant else {"x": x, **given}
    graph = helper.make_graph(
        [helper.make_node(op, ["x", *given], outputs, **attributes)],
        "graph",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in feeds],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(value, name) for name, value in given.items() if constant],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])
    return sw.Model(model.SerializeToString(), context=context).run(feeds)


def standardized(x, axes, epsilon=1e-5):
    x = x.astype(np.float64)
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


@pytest.mark.parametrize("mean", [255, 60001])
@pytest.mark.parametrize("spread", [0, 1])
def test_nodes(context, rng, mean, spread):
    x = (mean + spread * rng.standard_normal((1, 2, 2, 2))).astype(np.float32)

    def check(op, parameters, wanted, **options):
        y = run_node(op, x, parameters, context, **options)["y"]
        np.testing.assert_allclose(y, wanted, rtol=0, atol=2e-6 * spread, err_msg=op)

    check("InstanceNormalization", [ONES, ZEROS], standardized(x, (2, 3)))
    check("GroupNormalization", [ONES, ZEROS], standardized(x, (1, 2, 3)), num_groups=1)
    check("LayerNormalization", [ONES, ZEROS], standardized(x, (1, 2, 3)), axis=1)
    check("MeanVarianceNormalization", [], standardized(x, (0, 2, 3), 1e-18))
    statistics = [ONES, ZEROS, ONES * mean, ONES]
    for constant in [True, False]:
        wanted = (x - np.float64(mean)) / np.sqrt(1 + 1e-5)
        check("BatchNormalization", statistics, wanted, constant=constant)
    training = {"training_mode": 1, "outputs": ("y", "mean", "variance")}
    check("BatchNormalization", statistics, standardized(x, (0, 2, 3)), **training)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16, np.float32])
def test_the_deviation_of_a_nearly_flat_image(context, dtype):
    image = np.full((600, 700), 255 if dtype == np.uint8 else 32001, dtype)
    assert sw.mean_stddev(image, context=context)[1] == 0
    image[300, 300] -= 1
    wanted = np.sqrt(image.size - 1) / image.size
    assert sw.mean_stddev(image, context=context)[1] == pytest.approx(wanted, rel=1e-12)
