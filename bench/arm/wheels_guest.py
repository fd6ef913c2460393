"""ncnn's and OpenCV's side of the counts, for an AArch64 Python. guest.h describes the jobs."""

import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np


def count(work: Callable[[], Any]) -> Any:
    os.getppid()
    result = work()
    os.getppid()
    return result


def run_ncnn(folder: str, kind: str, dtype: str, *shape: str) -> None:
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads = 1
    half = dtype == "float16"
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = half
    # In float16, its 6 x 6 tiles are 6% off.
    net.opt.use_winograd63_convolution = not half
    if net.load_param(f"{folder}/model.ncnn.param") or net.load_model(f"{folder}/model.ncnn.bin"):
        raise SystemExit(f"ncnn cannot load {folder}")
    x = np.fromfile(f"{folder}/planes", np.float32).reshape([int(length) for length in shape])
    extractor = net.create_extractor()
    extractor.input("in0", ncnn.Mat(x).clone())
    if kind == "layer":
        # Its input and output stay in ncnn's own layout and type, as they do inside a network.
        extractor.extract("packed", 1)
        count(lambda: extractor.extract("out0", 1))
        y = np.array(extractor.extract("out0")[1]).transpose(1, 2, 0)
    else:
        y = np.array(count(lambda: extractor.extract("out0"))[1])
    y.astype(dtype).tofile(f"{folder}/ncnn.y")


def run_opencv(folder: str, kind: str, *numbers: str) -> None:
    import cv2

    cv2.setNumThreads(1)
    height, width, channels, *size = map(int, numbers)
    x = np.fromfile(f"{folder}/x", np.uint8).reshape(-1, width, channels)
    if kind != "nv12":
        maps = [np.fromfile(f"{folder}/map_{a}", np.float32).reshape(height, width) for a in "xy"]

    def work() -> Any:
        if kind != "nv12":
            return cv2.remap(x, *maps, cv2.INTER_LINEAR)
        return cv2.dnn.blobFromImage(cv2.cvtColor(x, cv2.COLOR_YUV2RGB_NV12), 1 / 255, size[::-1])

    work()
    count(work).tofile(f"{folder}/OpenCV.y")


if __name__ == "__main__":
    for line in sys.stdin:
        job = line.split()
        (run_ncnn if job[1] in ("layer", "network") else run_opencv)(*job)
