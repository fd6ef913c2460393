"""Where Swath and ONNX Runtime part, and why."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

# What ONNX Runtime runs and Swath refuses, as patterns of the message. `inspect` must foresee each.
LIMITS = [
    "one to three spatial axes",
    "attention: q is float64",
    "deform_conv: x is float64",
    "training needs elements",
    "fft: length is 0",
]


@dataclass
class Departure:
    """Cases that are not held to ONNX Runtime's answer."""

    operators: str
    applies: Callable
    reason: str
    # Whether they are held to the answer of ONNX's reference evaluator instead.
    has_reference: bool = False

    def covers(self, case):
        return case.op in self.operators.split() and self.applies(case)


def has_nan(case):
    return case.dtype.kind not in "iub" and np.isnan(case.arrays[0]).any()


def is_not_finite(case):
    return case.dtype.kind not in "iub" and not np.isfinite(case.arrays[0]).all()


def is_empty(case):
    return case.arrays[0].size == 0


def is_integer(case):
    return case.dtype.kind in "iu"


def mode(case, name="mode"):
    value = case.attributes.get(name)
    return value.decode() if isinstance(value, bytes) else value


def keeps_a_length(resize):
    """Of the last two axes that it resizes, which are those that the recipe crops."""
    x, _, scales, sizes = resize.arrays
    lengths = np.take(x.shape, resize.attributes.get("axes", range(x.ndim)))
    return ((lengths * scales).astype(int) == lengths if sizes is None else sizes == lengths)[
        -2:
    ].any()


DEPARTURES = [
    Departure(
        "ArgMax ArgMin GlobalMaxPool ReduceMax ReduceMin ScatterElements ScatterND Sign",
        has_nan,
        "ONNX Runtime finds NaN or not by where it stands. In Swath and NumPy it always wins.",
        has_reference=True,
    ),
    Departure(
        "Hardmax MaxPool MaxRoiPool ReduceLogSumExp Unique",
        has_nan,
        "The same, where the reference evaluator does not follow NumPy or the old opsets.",
    ),
    Departure(
        "GRU LSTM RNN",
        is_not_finite,
        "ONNX Runtime's gates turn NaN into a number. The formulas pass it on.",
    ),
    Departure(
        "AffineGrid Attention DeformConv DFT GridSample LogSoftmax Resize RoiAlign STFT Upsample",
        is_not_finite,
        "Whether an infinity meets a weight of zero, or another infinity, depends on the method.",
    ),
    Departure(
        "DynamicQuantizeLinear com.microsoft.DynamicQuantizeMatMul",
        is_not_finite,
        "ONNX gives no scale for a range that is not finite.",
    ),
    Departure(
        "QuantizeLinear",
        has_nan,
        "ONNX gives no level for NaN. Swath takes the zero point, and ONNX Runtime the lowest.",
    ),
    Departure(
        "AffineGrid",
        lambda case: case.attributes.get("align_corners") and 1 in case.arrays[1][2:],
        "One sample is at both corners. Swath puts it at 0, as PyTorch does, and not at -1.",
    ),
    Departure(
        "Attention",
        lambda case: case.attributes.get("qk_matmul_output_mode") == 2 and "y3" in case.read,
        "A masked score is minus infinity, and ONNX Runtime gives the lowest float.",
        has_reference=True,
    ),
    Departure(
        "Attention",
        lambda case: case.attributes.get("is_causal") and case.arrays[0].shape[-2] == 1,
        "ONNX Runtime lets a single query see every key, even later ones.",
    ),
    Departure(
        "LRN LayerNormalization",
        is_not_finite,
        "ONNX Runtime's running sums subtract an infinity from itself.",
        has_reference=True,
    ),
    Departure(
        "com.microsoft.SkipLayerNormalization",
        lambda case: case.flavor == "special" and "y1" in case.read,
        "The same, for the mean. The reference evaluator lacks this operator.",
    ),
    Departure(
        "Clip",
        lambda case: case.opset == 11 and case.dtype == np.float16 and is_not_finite(case),
        "ONNX Runtime clips in float32 here, so an absent bound is not that of the type.",
    ),
    Departure(
        "Col2Im",
        lambda case: max(case.attributes.get("dilations", [1])) > 1 and not is_empty(case),
        "ONNX Runtime misplaces dilated blocks, unless there are two spatial axes.",
        has_reference=True,
    ),
    Departure(
        "DFT",
        lambda case: case.attributes.get("inverse") and case.attributes.get("onesided"),
        "ONNX Runtime errs if dft_length does not suit the spectrum. NumPy cuts or pads that.",
        has_reference=True,
    ),
    Departure(
        "Resize RoiAlign",
        lambda case: (
            "" in (mode(case, "nearest_mode"), mode(case, "coordinate_transformation_mode"))
        ),
        "An empty string is the default. ONNX Runtime takes it for the mode of an older opset.",
    ),
    Departure(
        "Resize",
        lambda case: (
            mode(case, "keep_aspect_ratio_policy") in ("not_larger", "not_smaller")
            and min(case.attributes["axes"]) < 0
        ),
        "ONNX Runtime keeps the aspect ratio only of axes that are counted from the front.",
    ),
    Departure(
        "Resize",
        lambda case: (
            mode(case, "coordinate_transformation_mode") == "tf_crop_and_resize"
            and keeps_a_length(case)
        ),
        "ONNX Runtime ignores the region along an axis whose length stays the same.",
    ),
    Departure(
        "Resize",
        lambda case: (
            mode(case, "keep_aspect_ratio_policy") in ("not_larger", "not_smaller")
            and is_empty(case)
        ),
        "An axis of length 0 has no ratio. Swath goes by the others, and ONNX Runtime by 0 / 0.",
    ),
    Departure(
        "Dropout",
        lambda case: case.opset < 12 and "y1" in case.read,
        "Nothing is dropped, yet ONNX Runtime's mask is all false.",
    ),
    Departure(
        "GRU LSTM RNN",
        is_empty,
        "Without a step, the last state is the first. ONNX Runtime gives zeros, or crashes.",
    ),
    Departure(
        "NonZero",
        lambda case: case.arrays[0].ndim == 0,
        "ONNX's text gives a scalar no coordinates, and ONNX Runtime one.",
        has_reference=True,
    ),
    Departure(
        "MatMulInteger QLinearMatMul ReduceMean",
        is_empty,
        "A sum of no terms is 0, and their mean NaN. ONNX Runtime leaves the output unwritten.",
    ),
    Departure(
        "com.microsoft.DynamicQuantizeMatMul com.microsoft.MatMulIntegerToFloat",
        is_empty,
        "A sum of no terms still gets its bias. ONNX Runtime leaves that out.",
    ),
    Departure(
        "ReduceLogSumExp",
        is_integer,
        "ONNX Runtime cuts each term to an integer, and Swath only the result.",
    ),
    Departure(
        "Resize Upsample",
        lambda case: is_integer(case) and mode(case) in ("linear", "cubic"),
        "ONNX Runtime cuts an interpolated integer. Swath rounds it, as the reference does.",
    ),
    Departure(
        "SplitToSequence",
        lambda case: case.attributes.get("keepdims") == 0 and case.arrays[1] is not None,
        "ONNX's text ignores keepdims when there is a split, and ONNX Runtime does not.",
        has_reference=True,
    ),
    Departure(
        "Scan",
        lambda case: case.opset == 8 and case.arrays[2].size == 0,
        "Without a step, the last state is the first. ONNX Runtime leaves it unwritten.",
    ),
]
