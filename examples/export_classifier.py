"""Exports one of timm's ImageNet classifiers to ONNX, with its labels beside it.

    python examples/export_classifier.py resnet18.a1_in1k resnet18.onnx
    swath run resnet18.onnx photo.jpg

Needs PyTorch, timm and onnxscript. The weights come from huggingface.co/timm.
"""

import argparse
from pathlib import Path

import timm
import torch
from timm.data import ImageNetInfo, infer_imagenet_subset


def export(name: str, path: Path) -> None:
    network = timm.create_model(name, pretrained=True).eval()
    example = torch.zeros(1, *network.pretrained_cfg["input_size"])
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        network,
        (example,),
        path,
        input_names=["image"],
        output_names=["scores"],
        external_data=False,
        verbose=False,
    )
    # `swath run` looks for this name.
    classes = ImageNetInfo(infer_imagenet_subset(network))
    labels = [classes.index_to_description(index) for index in range(classes.num_classes())]
    path.with_suffix(".labels.txt").write_text("\n".join(labels) + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("name", help="such as resnet18.a1_in1k or resnet50.a1_in1k")
    parser.add_argument("path", type=Path, help="the .onnx file to write")
    arguments = parser.parse_args()
    export(arguments.name, arguments.path)


if __name__ == "__main__":
    main()
