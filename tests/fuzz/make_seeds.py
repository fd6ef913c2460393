"""Writes the fuzzers' first inputs into FOLDER/model, FOLDER/npy and FOLDER/operators."""

import io
import itertools
import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests

LONGEST = 8192


def with_constants(model, values):
    """All inputs but the first become initializers, so that mutations reach their values."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    for declared, value in list(zip(model.graph.input, values, strict=False))[1:]:
        if isinstance(value, np.ndarray | np.generic):
            model.graph.initializer.append(
                numpy_helper.from_array(np.asarray(value), declared.name)
            )
            model.graph.input.remove(declared)
    return model


def models():
    """ONNX's own node cases, which between them use every operator and attribute."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the cases overflow on purpose as they are made
        cases = load_model_tests(kind="node")
    for case in cases:
        model = case.model
        del model.graph.value_info[:]
        for output in model.graph.output:
            output.ClearField("type")
        yield model.SerializeToString()
        yield with_constants(model, case.data_sets[0][0]).SerializeToString()


def arrays():
    for dtype, shape, order, version in itertools.product(
        ["?", "u1", "<i2", ">f4", "<f8"], [(), (0, 3), (2, 3, 4)], "CF", [(1, 0), (3, 0)]
    ):
        file = io.BytesIO()
        np.lib.format.write_array(file, np.ones(shape, dtype, order), version)
        yield file.getvalue()


def arguments():
    rng = np.random.default_rng(0)
    return (rng.bytes(256) for _ in range(3000))


if __name__ == "__main__":
    for name, seeds in [("model", models()), ("npy", arrays()), ("operators", arguments())]:
        folder = Path(sys.argv[1], name)
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seed for seed in seeds if len(seed) <= LONGEST):
            (folder / f"seed{number}").write_bytes(seed)
