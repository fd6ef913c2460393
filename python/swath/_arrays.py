"""Turns whatever the extension cannot read as a plain buffer into something that it can."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray


def shared(value: Any) -> tuple[Any, bool]:
    """An array over the same memory, and whether its uint16 elements stand for bfloat16."""
    if not isinstance(value, np.ndarray) and hasattr(value, "__dlpack__"):
        if str(getattr(value, "dtype", "")) == "torch.bfloat16":  # NumPy cannot take this type
            return np.from_dlpack(value.view(sys.modules["torch"].uint16)), True
        value = np.from_dlpack(value)
    if isinstance(value, np.ndarray) and value.dtype.name == "bfloat16":
        return value.view(np.uint16), True
    return value, False


def readable(value: Any) -> tuple[Any, bool]:
    """Like `shared`, but copies lists, unaligned arrays and foreign byte orders."""
    try:
        array, is_bfloat16 = shared(value if hasattr(value, "__dlpack__") else np.asarray(value))
    except ValueError:  # a ragged list, which the caller refuses by name
        return value, False
    return np.require(array, array.dtype.newbyteorder("="), "A"), is_bfloat16


def as_bfloat16(bits: NDArray[np.uint16]) -> NDArray[Any]:
    import ml_dtypes  # only users of bfloat16 need it

    return bits.view(ml_dtypes.bfloat16)


def dtype_name(dtype: Any) -> str:
    """NumPy's name for a type, or the text of one that NumPy does not know, such as "bfloat16"."""
    try:
        return str(np.dtype(dtype).name)
    except TypeError:
        return str(dtype)
