"""Classifies a folder of photos on the workers of a Ray cluster, and writes JSON Lines.

    python examples/classify_with_ray.py resnet18.onnx photos/ classes.jsonl --workers 4

Needs ray[data] and Pillow. The model takes one ImageNet-style image, NCHW. Ray joins the cluster
that RAY_ADDRESS names, or starts one here. Every worker must see the folder at the same path.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import ray
from PIL import Image, ImageOps

import swath as sw


class Classifier:
    """Ray makes one in each worker, from pickled copies of the arguments."""

    def __init__(self, model: sw.Model, prepare: sw.Preprocess) -> None:
        self.model = model
        self.prepare = prepare

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        answers = [self.classify(path) for path in batch["path"]]
        return {"path": batch["path"]} | {
            column: [answer[column] for answer in answers] for column in answers[0]
        }

    def classify(self, path: str) -> dict[str, Any]:
        try:
            with Image.open(path) as image:
                pixels = np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
        except (OSError, Image.DecompressionBombError) as error:
            return {"index": -1, "score": 0.0, "error": str(error)}
        outputs = self.model.run({self.model.inputs[0].name: self.prepare(pixels)})
        scores = outputs[self.model.outputs[0].name].ravel()
        return {"index": int(scores.argmax()), "score": float(scores.max()), "error": ""}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", type=Path, help="an ONNX file without external data")
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path, help="the JSON Lines file to write")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--size", type=int, default=224, help="the side of the model's input")
    arguments = parser.parse_args()

    photos = [
        {"path": str(path)}
        for path in sorted(arguments.folder.resolve().glob("[!.]*"))
        if path.suffix.lower() in {".jpg", ".jpeg", ".png"}
    ]
    if not photos:
        parser.error(f"{arguments.folder} holds no .jpg or .png file")
    # A model made from bytes is pickled with them, so the workers do not need its file.
    model = sw.Model(arguments.model.read_bytes())
    prepare = sw.Preprocess(
        (arguments.size, arguments.size),
        fit="crop",
        scale=1 / 255,
        mean=(0.485, 0.456, 0.406),
        std=(0.229, 0.224, 0.225),
    )
    answers = (
        ray.data.from_items(photos)
        .map_batches(
            Classifier,
            fn_constructor_args=(model, prepare),
            compute=ray.data.ActorPoolStrategy(size=arguments.workers),
            batch_size=min(32, max(1, len(photos) // arguments.workers)),
            # An unpickled object takes its worker's default context. Each worker has one core.
            num_cpus=1,
            runtime_env={"env_vars": {"SWATH_THREADS": "1"}},
        )
        .take_all()
    )
    answers.sort(key=lambda answer: answer["path"])
    arguments.output.write_text("".join(json.dumps(answer) + "\n" for answer in answers))
    if failures := sum(answer["error"] != "" for answer in answers):
        sys.exit(f"{failures} of {len(answers)} files failed; {arguments.output} says why")


if __name__ == "__main__":
    main()
