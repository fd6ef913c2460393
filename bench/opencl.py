"""Times whole networks on an OpenCL device, beside OpenCV 4's DNN module on the same device.

    python bench/opencl.py
    python bench/opencl.py --device opencl:1 --tune resnet18

The peer is left out unless `cv2` is version 4, since version 5 ignores the request for OpenCL.
"""

import argparse
import os
import statistics
import tempfile
from pathlib import Path

import numpy as np
from engines import OURS, Engine, Feeds, load_swath, random_feeds
from exported_networks import NETWORKS, network_path
from networks import relative_error
from timing import markdown_header, markdown_row, take_turns

import swath as sw

PEER = "OpenCV"


def load_opencv(path: Path, feeds: Feeds, device: sw.Device) -> Engine | None:
    os.environ["OPENCV_OPENCL_DEVICE"] = f":ALL:{device.description.split(':')[0]}"
    os.environ["OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES"] = "1"
    import cv2

    if not cv2.__version__.startswith("4."):
        return None
    if cv2.ocl.Device.getDefault().name() != device.description:
        raise SystemExit(f"OpenCV did not open {device.description}")
    network = cv2.dnn.readNetFromONNX(str(path))
    network.setPreferableTarget(cv2.dnn.DNN_TARGET_OPENCL)

    def run() -> list[np.ndarray]:
        for name, array in feeds.items():
            network.setInput(array, name)
        return [network.forward()]

    try:
        run()
    except cv2.error as error:
        print(f"OpenCV cannot run {path.name}: {error.err}")
        return None
    return run


def measure(name: str, device: sw.Device, rounds: int) -> tuple[list[object], float | None]:
    """A row of the table, and our speed over the peer's."""
    path = network_path(name)
    feeds = random_feeds(path)
    engines = {OURS: load_swath(path, feeds, 1, device=device)}
    error = relative_error(engines[OURS], load_swath(path, feeds, 1))
    if peer := load_opencv(path, feeds, device):
        engines[PEER] = peer
        if not relative_error(engines[OURS], peer) <= 1e-3:
            raise SystemExit(f"{name}: the engines disagree")
    if not error <= 1e-4:
        raise SystemExit(f"{name}: the device is {error:.1e} from the CPU")

    steps = sw.Model(path, device=device).profile(feeds)
    launches = sum(step.kernel.count("+") + 1 for step in steps if step.kernel)
    times = take_turns(engines, rounds=rounds, turn_seconds=0.1)
    lead = times[PEER] / times[OURS] if peer else None
    cells = [f"{times[PEER]:.0f}", f"{lead:.2f}x"] if lead else ["", ""]
    return [name, f"{times[OURS]:.1f}", *cells, launches, f"{error:.0e}"], lead


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("networks", nargs="*", default=NETWORKS)
    parser.add_argument("--device", default="opencl")
    parser.add_argument("--tune", action="store_true", help="time work-group sizes first")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    device = sw.Device(arguments.device, tune=arguments.tune)
    print(device.description, end="\n\n")
    print(markdown_header(["Network", "Swath, ms", "OpenCV, ms", "Lead", "Launches", "Error"]))
    leads = []
    with tempfile.TemporaryDirectory() as folder:
        # OpenCV keeps its own choice of kernels there.
        os.environ.setdefault("OPENCV_OCL4DNN_CONFIG_PATH", folder)
        for name in arguments.networks:
            row, lead = measure(name, device, arguments.rounds)
            print(markdown_row(row), flush=True)
            leads += [lead] if lead else []
    if leads:
        print(f"\nGeometric mean of the leads: {statistics.geometric_mean(leads):.2f}x")


if __name__ == "__main__":
    main()
