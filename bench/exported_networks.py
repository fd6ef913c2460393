"""The benchmark's networks, exported from torchvision and timm, most with seeded random weights."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trained_models import cached

FROM_TIMM = ["convnext_tiny", "vit_small_patch16_224", "tf_efficientnet_lite0"]
NETWORKS = [
    "resnet18",
    "resnet50",
    "mobilenet_v2",
    "mobilenet_v3_large",
    "efficientnet_b0",
    "squeezenet1_1",
    "convnext_tiny",
    "vit_small_patch16_224",
]
# Each has layers that those lack: norms before convolutions, 1 x 7 and 5 x 5 kernels, channel
# shuffles, groups, TensorFlow's padding, and dilations.
MORE_NETWORKS = [
    "densenet121",
    "inception_v3",
    "shufflenet_v2_x1_0",
    "regnet_y_400mf",
    "tf_efficientnet_lite0",
    "deeplabv3_mobilenet_v3_large",
]
OPTIONS: dict[str, dict[str, Any]] = {
    "inception_v3": {"aux_logits": False, "init_weights": False},
    "deeplabv3_mobilenet_v3_large": {"weights_backbone": None},
}
SIDES = {"inception_v3": 299, "deeplabv3_mobilenet_v3_large": 520}
# With random weights, a deep convolutional network magnifies each rounding error many times over.
FOR_LOWER_PRECISION = ["resnet50.a1_in1k", "vit_small_patch16_224"]


def lifelike(network: Any) -> Any:
    """Gives a fresh network the biases, scales and statistics that training would.

    Without them activations vanish, and the exporter merges tensors that are equal.
    """
    import torch

    with torch.no_grad():
        for name, parameter in network.named_parameters():
            if name.endswith("bias"):
                parameter.normal_(0, 0.1)
            elif parameter.squeeze().dim() == 1 and not name.endswith("token"):
                parameter.uniform_(0.4, 0.8)
        for module in network.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 1.0
        network.train()(torch.randn(2, 3, 224, 224))
    return network.eval()


def network_path(name: str, any_shape: bool = False) -> Path:
    """An .onnx file as it is, or the name of any model of torchvision or of `FROM_TIMM`.

    A name with a dot, such as resnet50.a1_in1k, is one of timm's with its trained weights.
    """
    if name.endswith(".onnx"):
        return Path(name)
    trained = "." in name

    def export(path: Path) -> None:
        import timm
        import torch
        import torchvision

        torch.manual_seed(0)
        create = timm.create_model if name in FROM_TIMM else torchvision.models.get_model
        if trained:
            network = timm.create_model(name, pretrained=True)
        else:
            network = lifelike(create(name, **OPTIONS.get(name, {})))
        side = SIDES.get(name, 224)
        axes = {"image": {0: "batch", 2: "height", 3: "width"}} if any_shape else None
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            torch.onnx.export(
                network.eval(),
                (torch.zeros(1, 3, side, side),),
                str(path),
                input_names=["image"],
                output_names=["scores"],
                dynamic_axes=axes,
                opset_version=17,
                dynamo=False,
            )

    weights = "trained" if trained else "random"
    return cached(f"{weights}-{name}{'-any-shape' * any_shape}.onnx", export)


@dataclass(frozen=True)
class Convolution:
    """On a square image. `above` and `left` are its padding."""

    side: int
    inputs: int
    outputs: int
    height: int
    width: int
    stride: int
    dilation: int
    groups: int
    above: int
    left: int

    def __str__(self) -> str:
        named = {"stride": self.stride, "dilation": self.dilation, "groups": self.groups}
        window = [f"{self.height}x{self.width}", *(f"{k} {v}" for k, v in named.items() if v > 1)]
        return f"{', '.join(window)}, {self.side}x{self.side}x{self.inputs} to {self.outputs}"


def convolutions_of(path: Path) -> Iterator[Convolution]:
    """Those over two axes whose shapes the file fixes."""
    import onnx

    graph = onnx.shape_inference.infer_shapes(onnx.load(path)).graph
    shapes = {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    for value in [*graph.input, *graph.value_info]:
        shapes[value.name] = [axis.dim_value for axis in value.type.tensor_type.shape.dim]
    for node in graph.node:
        x, weights = (shapes.get(name, []) for name in [*node.input, "", ""][:2])
        if node.op_type != "Conv" or len(x) != 4 or len(weights) != 4 or not all(x[1:]):
            continue
        given: dict[str, Any] = {"strides": [1], "dilations": [1], "group": 1, "pads": [0, 0]}
        given |= {entry.name: onnx.helper.get_attribute_value(entry) for entry in node.attribute}
        window = [*weights[2:], given["strides"][0], given["dilations"][0], given["group"]]
        yield Convolution(x[2], x[1], weights[0], *window, *given["pads"][:2])
