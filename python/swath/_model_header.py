"""The fields that describe an ONNX file, which only `swath.ort` shows."""

import mmap
import os
from collections.abc import Iterator
from typing import Any

# Field numbers, from onnx.proto.
_MODEL_TEXTS = {2: "producer_name", 4: "domain", 6: "description"}
_GRAPH_TEXTS = {2: "graph_name", 10: "graph_description"}
_VERSION, _GRAPH = 5, 7
# Protobuf's wire types.
_NUMBER, _BYTES, _FIXED_SIZES = 0, 2, {1: 8, 5: 4}


def _varint(data: Any, at: int) -> tuple[int, int]:
    number = shift = 0
    while True:
        byte = data[at]
        number, shift, at = number | (byte & 127) << shift, shift + 7, at + 1
        if byte < 128:
            return number, at


def _fields(data: Any, part: slice) -> Iterator[tuple[int, int | slice]]:
    """Each field's number, with its value or with where its bytes are."""
    at = part.start
    while at < part.stop:
        key, at = _varint(data, at)
        if key & 7 in _FIXED_SIZES:
            at += _FIXED_SIZES[key & 7]
            continue
        number, at = _varint(data, at)
        yield key >> 3, number if key & 7 == _NUMBER else slice(at, at + number)
        at += number if key & 7 == _BYTES else 0


def read_header(source: Any) -> dict[str, Any]:
    """For a path or bytes that Swath has loaded, so that they are known to be well formed."""
    if isinstance(source, str | os.PathLike):
        with (
            open(source, "rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            return read_header(data)
    # ONNX Runtime gives the largest number for a version that is not stated.
    header: dict[str, Any] = {"version": 2**63 - 1}
    header |= dict.fromkeys([*_MODEL_TEXTS.values(), *_GRAPH_TEXTS.values()], "")

    def read(part: slice, texts: dict[int, str]) -> None:
        for number, value in _fields(source, part):
            if isinstance(value, slice) and number in texts:
                header[texts[number]] = bytes(source[value]).decode(errors="replace")
            elif texts is _MODEL_TEXTS and isinstance(value, slice) and number == _GRAPH:
                read(value, _GRAPH_TEXTS)
            elif texts is _MODEL_TEXTS and isinstance(value, int) and number == _VERSION:
                header["version"] = value - (value >> 63 << 64)

    read(slice(0, len(source)), _MODEL_TEXTS)
    return header
