"""Fetches the AArch64 peers, builds the guests, and counts their instructions under QEMU."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from trained_models import CACHE, cached

HERE = Path(__file__).resolve().parent
WHEELS = ["ncnn", "numpy", "opencv-python-headless"]
# QEMU 7.2 shows a guest the host's /proc/cpuinfo, which crashes or misleads the peers.
CPUINFO = """processor\t: 0
Features\t: fp asimd aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm lrcpc asimddp
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x4
CPU part\t: 0xd0c
CPU revision\t: 1

"""


def run(*command: object) -> None:
    subprocess.run([str(word) for word in command], check=True)


def unpack_peers(root: Path) -> None:
    """Debian 13's Compute Library and Python, and the wheels. Nothing is installed."""
    apt = root / ".apt"
    for folder in (apt / "lists/partial", apt / "cache/archives/partial", root / "proc"):
        folder.mkdir(parents=True)
    (apt / "status").touch()
    sources = subprocess.check_output(["apt-get", "indextargets", "--format", "$(REPO_URI)"])
    mirror = next(uri for uri in sources.decode().split() if "security" not in uri)
    keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
    (apt / "sources.list").write_text(
        f"deb [arch=arm64 signed-by={keyring}] {mirror} trixie main\n"
    )
    settings = {
        "Dir::Etc::sourcelist": apt / "sources.list",
        "Dir::Etc::sourceparts": "-",
        "Dir::Etc::parts": "-",
        "Dir::State::lists": apt / "lists",
        "Dir::State::status": apt / "status",
        "Dir::Cache": apt / "cache",
        "APT::Architecture": "arm64",
        "APT::Architectures::": "arm64",
        "APT::Sandbox::User": "root",
    }
    apt_get = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    run(*apt_get, "update")
    packages = ["libarm-compute-dev", "python3", "libgomp1"]
    run(*apt_get, "install", "-y", "--download-only", "--no-install-recommends", *packages)
    for package in (apt / "cache/archives").glob("*.deb"):
        run("dpkg", "-x", package, root)
    if not (root / "lib").exists():
        (root / "lib").symlink_to("usr/lib")
    (root / "proc/cpuinfo").write_text(CPUINFO)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--only-binary=:all:"]
    platforms = ["--platform=manylinux_2_28_aarch64", "--platform=manylinux2014_aarch64"]
    run(*pip, *platforms, "--python-version=3.13", "--target", root / "wheels", *WHEELS)


def built(source: str, compiler: str, *options: object) -> Path:
    """Is compiled again whenever its source is newer."""
    program = CACHE / "arm" / Path(source).stem
    changed = max((HERE / name).stat().st_mtime for name in (source, "guest.h"))
    if not program.exists() or program.stat().st_mtime < changed:
        run(compiler, "-O1", HERE / source, "-o", program, *options)
    return program


def guest(engine: str, build: Path) -> list[object]:
    """QEMU's arguments for the program that runs an engine's jobs."""
    compiler = "aarch64-linux-gnu-g++"
    if engine == "Swath":
        options = ["-std=c++20", f"-I{HERE.parents[1]}/include", f"-L{build}/src", "-lswath"]
        program = built("swath_guest.cc", compiler, *options)
        return ["-L", "/usr/aarch64-linux-gnu", "-E", f"LD_LIBRARY_PATH={build}/src", program]
    root = cached("arm-peers", unpack_peers)
    if engine == "Compute Library":
        headers = ["-idirafter", root / "usr/include/aarch64-linux-gnu"]
        library = [root / "usr/lib/aarch64-linux-gnu/libarm_compute.so"]
        options = ["-Wl,--allow-shlib-undefined"]
        return [
            "-L",
            root,
            built("compute_library_guest.cc", compiler, *headers, *library, *options),
        ]
    python = root / "usr/bin/python3"
    return ["-L", root, "-E", f"PYTHONPATH={root}/wheels", python, HERE / "wheels_guest.py"]


def count(engine: str, jobs: Sequence[str], build: Path) -> list[int]:
    """The instructions of each job, as a Neoverse N1 on one thread."""
    plugin = built("count_instructions.c", "cc", "-shared", "-fPIC")
    command = ["qemu-aarch64", "-cpu", "neoverse-n1", "-plugin", plugin, *guest(engine, build)]
    done = subprocess.run(
        [str(word) for word in command],
        input="".join(job + "\n" for job in jobs),
        cwd=CACHE / "arm",
        env={"PATH": os.environ["PATH"], "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    counts = [int(number) for number in re.findall(r"^instructions (\d+)$", done.stderr, re.M)]
    if done.returncode != 0 or len(counts) != 2 * len(jobs):
        failed = jobs[min(len(counts) // 2, len(jobs) - 1)]
        raise SystemExit(f"{engine} failed on '{failed}':\n{done.stderr[-2000:]}")
    return counts[1::2]
