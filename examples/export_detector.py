"""Exports the DETR object detector to ONNX, with its labels beside it.

    python examples/export_detector.py detector.onnx

The model takes `image`: RGB, [1, 3, 480, 640], normalized as for ImageNet. It gives 100 `boxes`,
as (x1, y1, x2, y2) in pixels of that image, and `scores` with each one's class probabilities.

Needs PyTorch, timm, transformers and onnxscript. The weights are facebook/detr-resnet-50's, from
Hugging Face.
"""

import argparse
from pathlib import Path

import torch
from transformers import DetrForObjectDetection

HEIGHT, WIDTH = 480, 640


class Detector(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.detr = DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        found = self.detr(image)
        # DETR gives centres and sizes as shares of the image, and its last class is "no object".
        centres, sizes = found.pred_boxes[0].split(2, dim=-1)
        corners = torch.cat([centres - sizes / 2, centres + sizes / 2], dim=-1)
        return corners * torch.tensor([WIDTH, HEIGHT] * 2), found.logits[0].softmax(-1)[:, :-1]


def export(path: Path) -> None:
    detector = Detector().eval()
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        detector,
        (torch.zeros(1, 3, HEIGHT, WIDTH),),
        path,
        input_names=["image"],
        output_names=["boxes", "scores"],
        external_data=False,
        verbose=False,
    )
    names = detector.detr.config.id2label
    labels = [names[index] for index in range(len(names))]
    path.with_suffix(".labels.txt").write_text("\n".join(labels) + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("path", type=Path, help="the .onnx file to write")
    export(parser.parse_args().path)


if __name__ == "__main__":
    main()
