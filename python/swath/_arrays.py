"""Turns whatever the extension cannot read as a plain buffer into something that it can."""

import numbers
import reprlib
import sys
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray


class RefusedError(Exception):
    """Becomes a `swath.Error` in the extension, which may add the argument's name."""


def shared(value: Any) -> tuple[Any, bool]:
    """An array over the same memory, and whether its uint16 elements stand for bfloat16."""
    if not isinstance(value, np.ndarray) and hasattr(value, "__dlpack__"):
        try:
            if str(getattr(value, "dtype", "")) == "torch.bfloat16":  # NumPy cannot take this type
                return np.from_dlpack(value.view(sys.modules["torch"].uint16)), True
            value = np.from_dlpack(value)
        except (BufferError, RuntimeError, TypeError, ValueError) as error:
            raise RefusedError(f"the tensor's memory cannot be shared: {error}") from None
    if isinstance(value, np.ndarray) and value.dtype.name == "bfloat16":
        return value.view(np.uint16), True
    return value, False


def is_lazily_negated(value: Any) -> bool:
    """PyTorch may note a negation and leave the memory as it was, which DLPack does not pass on."""
    return hasattr(value, "resolve_neg") and bool(value.is_neg())


def writable(value: Any) -> tuple[Any, bool]:
    """Like `shared`, for an output."""
    if getattr(value, "requires_grad", False):
        raise RefusedError("an output must not require gradients; detach it")
    if is_lazily_negated(value):
        raise RefusedError("an output must not be a negated view; see resolve_neg")
    with suppress(TypeError, ValueError, BufferError):
        return memoryview(value), False  # which works out strides that a buffer leaves out
    return shared(value)


def as_array(value: Any) -> Any:
    """A ragged list stays as it is, and the extension refuses it by name."""
    try:
        return np.asarray(value)
    except ValueError:
        return value
    except (RuntimeError, TypeError) as error:  # such as a list of tensors that require gradients
        raise RefusedError(f"the value cannot be made an array: {error}") from None


def readable(value: Any) -> tuple[Any, bool]:
    """Like `shared`, but copies lists, unaligned arrays and foreign byte orders."""
    if getattr(value, "requires_grad", False):
        value = value.detach()
    if is_lazily_negated(value):
        value = value.resolve_neg()
    array, is_bfloat16 = shared(value if hasattr(value, "__dlpack__") else as_array(value))
    if not isinstance(array, np.ndarray):
        return value, False
    return np.require(array, array.dtype.newbyteorder("="), "A"), is_bfloat16


def as_float64(value: Any) -> Any:
    """For a few numbers, such as a matrix. The extension refuses what is not real."""
    array, is_bfloat16 = readable(value)
    if isinstance(array, np.ndarray) and array.dtype.kind not in "cmM":
        with suppress(TypeError, ValueError):
            return np.asarray(as_bfloat16(array) if is_bfloat16 else array, np.float64)
    return value


def converted(value: Any, name: str) -> Any:
    """A list or a number as an array of the type `name`. A float type may round the values."""
    given = as_array(value)
    if not isinstance(given, np.ndarray) or given.dtype.kind not in "biufO":
        return value
    if given.dtype.kind == "O" and not all(isinstance(x, numbers.Real) for x in given.flat):
        return value
    dtype = as_bfloat16(np.empty(0, np.uint16)).dtype if name == "bfloat16" else np.dtype(name)
    if dtype.kind in "biu":
        if given.dtype.kind == "f":
            given = np.array(value, object)  # among floats, a long integer has been rounded
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        with np.errstate(invalid="ignore"):
            fits = (given >= low) & (given <= high)
            if given.dtype.kind == "O":
                fits &= given % 1 == 0
    else:
        try:
            given = given.astype(np.float64)
        except OverflowError:
            raise RefusedError(f"{name} cannot hold {reprlib.repr(value)}") from None
        with np.errstate(over="ignore"):
            fits = np.isfinite(given.astype(dtype)) == np.isfinite(given)
    if not np.all(fits):
        misfit = given[~np.asarray(fits, bool)].tolist()[0]
        raise RefusedError(f"{name} cannot hold {reprlib.repr(misfit)}")
    return given.astype(dtype)


def as_bfloat16(bits: NDArray[np.uint16]) -> NDArray[Any]:
    import ml_dtypes  # only users of bfloat16 need it

    return bits.view(ml_dtypes.bfloat16)


def dtype_name(dtype: Any) -> str:
    """NumPy's name for a type, or the text of one that NumPy does not know, such as "bfloat16"."""
    try:
        return str(np.dtype(dtype).name)
    except TypeError:
        return str(dtype)
