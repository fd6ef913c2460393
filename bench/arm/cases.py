"""What is counted. A case writes its operands into a folder, and gives each engine a job."""

import importlib.metadata
import shutil
import struct
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from exported_networks import convolutions_of, network_path
from numpy.typing import NDArray
from onnx import helper, numpy_helper

# Of an int8 layer's input and output.
X_SCALE, Y_SCALE = 1 / 40, 1 / 30


@dataclass(frozen=True)
class Case:
    title: str
    write: Callable[[Path], None]
    # By engine, as guest.h describes.
    jobs: dict[str, str]
    dtype: str
    # How far two engines' answers may lie apart, as a share of the largest.
    tolerance: float


@dataclass(frozen=True)
class Layer:
    """A convolution on a square image, padded to keep its size."""

    side: int
    inputs: int
    # Depthwise without them.
    outputs: int | None
    kernel: tuple[int, int]
    stride: int = 1
    dilation: int = 1
    activation: str = ""
    dtype: str = "float32"

    def case(self) -> Case:
        (height, width), side = self.kernel, self.side
        title = (
            f"{'Dense' if self.outputs else 'Depthwise'} {height}x{width}"
            + f", stride {self.stride}" * (self.stride > 1)
            + f", dilation {self.dilation}" * (self.dilation > 1)
            + f", {side}x{side}x{self.inputs}"
            + f" to {self.outputs}" * bool(self.outputs)
            + f", {self.activation}" * bool(self.activation)
            + f", {self.dtype}" * (self.dtype != "float32")
        )
        numbers = [side, self.inputs, self.outputs or self.inputs, height, width, self.stride]
        numbers += [
            self.dilation,
            not self.outputs,
            {"": 0, "ReLU": -1, "ReLU6": 6}[self.activation],
        ]
        described = " ".join(str(int(number)) for number in numbers)
        jobs = {
            "Swath": f"layer {'f16' if self.dtype == 'float16' else 'f32'}",
            "Compute Library": f"layer {self.dtype} {described} {X_SCALE} {Y_SCALE}",
            "ncnn": f"layer {self.dtype} {self.inputs} {side} {side}",
        }
        if self.dtype == "float16":
            del jobs["Compute Library"]  # Debian builds it without those kernels
        tolerance = {"float32": 1e-4, "float16": 3e-2, "int8": 1.5 / 127}[self.dtype]
        return Case(title, self.write, jobs, self.dtype, tolerance)

    def write(self, folder: Path) -> None:
        random = np.random.default_rng(0)
        outputs = self.outputs or self.inputs
        x = random.standard_normal((self.inputs, self.side, self.side))
        w = random.standard_normal((outputs, self.inputs if self.outputs else 1, *self.kernel))
        w /= np.sqrt(w[0].size)
        bias = random.standard_normal(outputs) / 4
        scales = (np.abs(w).reshape(outputs, -1).max(1) / 127).astype(np.float32)
        if self.dtype == "int8":
            x = np.rint(x / X_SCALE).clip(-127, 127)
            w = np.rint(w / scales[:, None, None, None])
            bias = np.rint(bias / scales / X_SCALE)
        x, w = x.astype(self.dtype), w.astype(self.dtype)
        bias = bias.astype("int32" if self.dtype == "int8" else self.dtype)
        x.transpose(1, 2, 0).tofile(folder / "x")
        x.astype(np.float32).tofile(folder / "planes")
        w.transpose((0, 2, 3, 1) if self.outputs else (1, 2, 3, 0)).tofile(folder / "weights")
        bias.tofile(folder / "bias")
        scales.tofile(folder / "scales")
        self.write_onnx(folder, w, bias, scales)
        self.write_ncnn(folder, w, bias, scales)

    def padding(self) -> list[int]:
        return [taps // 2 * self.dilation for taps in self.kernel]

    def write_onnx(
        self, folder: Path, w: NDArray[Any], bias: NDArray[Any], scales: NDArray[Any]
    ) -> None:
        """Its input and output have their channels last. The transposes cost nothing."""
        constants: dict[str, Any] = {"w": w, "bias": bias}
        op, inputs = "Conv", ["planes", "w", "bias"]
        if self.dtype == "int8":
            constants |= {"xs": np.float32(X_SCALE), "ws": scales, "ys": np.float32(Y_SCALE)}
            constants["zero"] = np.int8(0)
            op, inputs = (
                "QLinearConv",
                ["planes", "xs", "zero", "w", "ws", "zero", "ys", "zero", "bias"],
            )
        window: dict[str, Any] = {"strides": [self.stride] * 2, "dilations": [self.dilation] * 2}
        window |= {"pads": self.padding() * 2, "group": 1 if self.outputs else self.inputs}
        nodes = [
            helper.make_node("Transpose", ["x"], ["planes"], perm=[0, 3, 1, 2]),
            helper.make_node(op, inputs, ["sums"], **window),
        ]
        if self.activation == "ReLU":
            nodes.append(helper.make_node("Relu", ["sums"], ["limited"]))
        elif self.activation:
            constants |= {"low": np.array(0, self.dtype), "high": np.array(6, self.dtype)}
            nodes.append(helper.make_node("Clip", ["sums", "low", "high"], ["limited"]))
        nodes.append(helper.make_node("Transpose", nodes[-1].output, ["y"], perm=[0, 2, 3, 1]))
        element = helper.np_dtype_to_tensor_dtype(np.dtype(self.dtype))
        side = (self.side - 1) // self.stride + 1
        graph = helper.make_graph(
            nodes,
            "layer",
            [helper.make_tensor_value_info("x", element, [1, self.side, self.side, self.inputs])],
            [helper.make_tensor_value_info("y", element, [1, side, side, len(w)])],
            [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
        onnx.save(model, folder / "model.onnx")

    def write_ncnn(
        self, folder: Path, w: NDArray[Any], bias: NDArray[Any], scales: NDArray[Any]
    ) -> None:
        """A first layer that changes no value puts the input into ncnn's own form."""
        (height, width), (above, left) = self.kernel, self.padding()
        settings = f"0={len(w)} 1={width} 11={height} 2={self.dilation} 3={self.stride} 4={left}"
        settings += f" 14={above} 5=1 6={w.size}" + f" 7={len(w)}" * (not self.outputs)
        settings += {"": "", "ReLU": " 9=1", "ReLU6": " 9=3 -23310=2,0.0,6.0"}[self.activation]
        first = "Clip first 1 1 in0 packed 0=-1e4 1=1e4"
        data = [bytes(4), w.astype(np.float32).tobytes(), bias.astype(np.float32).tobytes()]
        if self.dtype == "int8":
            first, settings = "Quantize first 1 1 in0 packed 0=1", settings + " 8=101"
            terms = np.concatenate(
                [bias * scales * X_SCALE, 1 / scales, [1 / X_SCALE, 1 / Y_SCALE]]
            )
            int8_tag = 0x000D4B38
            data = [struct.pack("<fI", 1, int8_tag), w.tobytes(), bytes(-w.size % 4)]
            data.append(terms.astype(np.float32).tobytes())
        op = "Convolution" if self.outputs else "ConvolutionDepthWise"
        lines = [
            "7767517",
            "3 3",
            "Input in0 0 1 in0",
            first,
            f"{op} op 1 1 packed out0 {settings}",
        ]
        (folder / "model.ncnn.param").write_text("\n".join(lines) + "\n")
        (folder / "model.ncnn.bin").write_bytes(b"".join(data))


def max_pool(side: int, channels: int) -> Case:
    def write(folder: Path) -> None:
        np.random.default_rng(0).random(side * side * channels, np.float32).tofile(folder / "x")

    title = f"Max pool 3x3, stride 2, with kernel indices, {side}x{side}x{channels}"
    jobs = dict.fromkeys(["Swath", "Compute Library"], f"pool {side} {channels}")
    return Case(title, write, jobs, "float32", 0)


def layers() -> Iterator[Case]:
    yield max_pool(112, 64)
    for layer in [
        Layer(56, 144, None, (3, 3)),
        Layer(112, 96, None, (3, 3), stride=2),
        Layer(14, 576, None, (3, 3), activation="ReLU6"),
        Layer(7, 960, None, (3, 3), activation="ReLU6"),
        Layer(28, 240, None, (5, 5)),
        Layer(56, 72, None, (5, 5), stride=2, activation="ReLU"),
        Layer(33, 240, None, (5, 5), dilation=2),
        Layer(14, 384, None, (7, 7)),
        Layer(56, 64, 64, (3, 3)),
        Layer(28, 128, 128, (3, 3), activation="ReLU"),
        Layer(14, 256, 256, (3, 3), activation="ReLU"),
        Layer(7, 512, 512, (3, 3), activation="ReLU"),
        Layer(56, 64, 128, (3, 3), stride=2, activation="ReLU"),
        Layer(33, 64, 64, (3, 3), dilation=2),
        Layer(28, 32, 64, (5, 5)),
        Layer(17, 128, 128, (1, 7), activation="ReLU"),
        Layer(224, 3, 32, (3, 3), stride=2, activation="ReLU6"),
        Layer(112, 3, 64, (7, 7), stride=2, activation="ReLU"),
        Layer(56, 24, 144, (1, 1), activation="ReLU6"),
        Layer(56, 144, 24, (1, 1)),
        Layer(28, 128, 512, (1, 1), activation="ReLU"),
        Layer(7, 960, 320, (1, 1)),
    ]:
        yield layer.case()


def lower_precision() -> Iterator[Case]:
    for dtype in ("float16", "int8"):
        for layer in [
            Layer(56, 144, None, (3, 3)),
            Layer(28, 240, None, (5, 5)),
            Layer(28, 64, 64, (3, 3)),
            Layer(28, 64, 128, (3, 3), stride=2),
            Layer(28, 32, 192, (1, 1)),
            Layer(14, 512, 128, (1, 1)),
        ]:
            yield replace(layer, dtype=dtype).case()


def image(title: str, kind: str, channels: int) -> Case:
    height, width = 720, 1280

    def write(folder: Path) -> None:
        # Luma stays above black, where OpenCV clips it first and we do not.
        rows = height * 3 // 2 if kind == "nv12" else height
        random = np.random.default_rng(0)
        random.integers(16, 241, (rows, width, channels), np.uint8).tofile(folder / "x")
        y, x = np.mgrid[:height, :width] - np.array([height, width])[:, None, None] / 2
        bend = 1 - 0.3 * (x * x + y * y) / 1000**2
        (x * bend + width / 2).astype(np.float32).tofile(folder / "map_x")
        (y * bend + height / 2).astype(np.float32).tofile(folder / "map_y")

    jobs = dict.fromkeys(["Swath", "OpenCV"], f"{kind} {height} {width} {channels} 384 672")
    return Case(title, write, jobs, "float32" if kind == "nv12" else "uint8", 2.01 / 240)


def images() -> Iterator[Case]:
    for channels, colours in ((1, "grey"), (3, "RGB")):
        yield image(f"Remap, 720p {colours}", "remap", channels)
        yield image(f"Prepared remap, 720p {colours}", "prepared", channels)
    yield image("NV12 720p to 384x672 float32", "nv12", 1)


def network(name: str) -> Case:
    def write(folder: Path) -> None:
        x = np.random.default_rng(0).standard_normal((3, 224, 224), np.float32)
        x.tofile(folder / "x")
        x.tofile(folder / "planes")
        shutil.copy(network_path(name), folder / "model.onnx")
        # Importing the converter's package would need PyTorch, which its program does not.
        converter = str(importlib.metadata.distribution("pnnx").locate_file("pnnx/pnnx"))
        command = [converter, "model.onnx", "inputshape=[1,3,224,224]", "fp16=0"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    jobs = {"Swath": "network f32", "ncnn": "network float32 3 224 224"}
    return Case(name, write, jobs, "float32", 1e-3)


def layers_of(name: str) -> Iterator[Case]:
    """Each distinct convolution of a network, without its activation, if it is a `Layer`."""
    for c in dict.fromkeys(convolutions_of(network_path(name))):
        outputs = c.outputs if c.groups == 1 else None
        layer = Layer(c.side, c.inputs, outputs, (c.height, c.width), c.stride, c.dilation)
        if c.groups in (1, c.inputs) and [c.above, c.left] == layer.padding():
            yield layer.case()
