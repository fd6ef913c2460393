"""Swath among other CPUs, other libraries' threads and a parent project's compiler flags."""

import ctypes.util
import json
import os
import platform
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import swath as sw

ROOT = Path(__file__).resolve().parents[2]
CORES = sorted(os.sched_getaffinity(0))
FAST_MATH = ["-Ofast", "-ffast-math", "-funsafe-math-optimizations", "-ffinite-math-only"]
HOST_FLAGS = [*FAST_MATH, "-ffp-contract=fast", "-freciprocal-math", "-march=native"]

# Prints the default number of threads, the caller's cores and a worker's.
WORKERS = """
import json, os, sys
exec(sys.argv[1])
import swath as sw

before = set(os.listdir("/proc/self/task"))
context = sw.Context(threads=2)
new = set(os.listdir("/proc/self/task")) - before
(worker,) = [t for t in new if open(f"/proc/self/task/{t}/comm").read() == "swath\\n"]
masks = [sorted(os.sched_getaffinity(int(thread))) for thread in (0, worker)]
print(json.dumps([sw.Context().threads, *masks]))
"""


def run(*command, **variables):
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_workers(load, **variables):
    threads, caller, worker = json.loads(run(sys.executable, "-c", WORKERS, load, **variables))
    assert len(CORES) == 1 or len(caller) < len(CORES), "OpenMP should have pinned the caller"
    assert (threads, worker) == (sw.cpu_info().cores, CORES)

    taskset = ["taskset", "--cpu-list", str(CORES[0])]
    confined = json.loads(run(*taskset, sys.executable, "-c", WORKERS, load, **variables))
    assert confined == [1, CORES[:1], CORES[:1]]


@pytest.mark.parametrize("variables", [{"OMP_PROC_BIND": "true"}, {"OMP_PLACES": "threads"}])
def test_workers_leave_the_core_that_openmp_pinned_the_caller_to(variables):
    # In conda this library is LLVM's, which pins the caller at its first call and not as it loads.
    openmp = ctypes.util.find_library("gomp")
    check_workers(f"import ctypes; ctypes.CDLL({openmp!r}).omp_get_max_threads()", **variables)


@pytest.mark.full
def test_workers_beside_pytorch():
    check_workers("import torch; torch.ones(1 << 20).exp()", OMP_PROC_BIND="true")


def test_warm_runs_a_frame_and_passes_on_its_error():
    frames = []
    sw.Context(threads=2).warm(lambda: frames.append(1))
    assert frames == [1]
    with pytest.raises(ZeroDivisionError):
        sw.Context(threads=2).warm(lambda: 1 / 0)


def configure_under_host_flags(folder, *options):
    """The consumer gives them in every way that CMake has."""
    flags = [f"-DHOST_FLAGS={';'.join(HOST_FLAGS)}", f"-DCMAKE_CXX_FLAGS={' '.join(HOST_FLAGS)}"]
    source = ["-S", ROOT / "tests/consumer", "-DFROM_SOURCE=ON", "-DBUILD_SHARED_LIBS=ON"]
    run("cmake", *source, "-B", folder, "-G", "Ninja", *flags, *options)


def test_a_parents_flags_do_not_reach_the_library(tmp_path):
    configure_under_host_flags(tmp_path, "-DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON")
    lines = run("ninja", "-C", tmp_path, "-t", "commands", "swath").splitlines()
    commands = [shlex.split(line) for line in lines if "-ffast-math" in line]
    compiles = {(words[0], *filter(is_code_option, words)) for words in commands if "-c" in words}
    assert len(commands) > 50
    for command in compiles:
        macros = run(*command, "-dM", "-E", "-x", "c++", os.devnull)
        for unwanted in ["FAST_MATH", "MATH_ONLY__ 1", "ASSOCIATIVE", "RECIPROCAL", "AVX", "SVE "]:
            assert unwanted not in macros
        assert [word for word in command if "fp-contract" in word][-1] == "-ffp-contract=off"

    (link,) = [words for words in commands if "-shared" in words]
    plan = [command[0], "-###", "-shared", *filter(is_code_option, link), os.devnull]
    steps = subprocess.run(plan, capture_output=True, text=True, check=True).stderr
    assert "crtend" in steps
    assert "crtfastmath" not in steps


def is_code_option(word):
    return word.startswith(("-f", "-O", "-m"))


@pytest.mark.full
@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
def test_answers_under_a_parents_flags(tmp_path, compiler):
    tier = f"-DSWATH_TIERS={sw.cpu_info().tiers[0]}"
    configure_under_host_flags(
        tmp_path, f"-DCMAKE_CXX_COMPILER={compiler}", tier, "-DSWATH_MODELS=0"
    )
    run("cmake", "--build", tmp_path, "--target", "delicate")
    assert run(tmp_path / "delicate").split() == ["0.269", "0.731", "nan", "0", "0", "refused"]


EMULATED_CPUS = {
    "x86_64": {
        "Dhyana": "avx2",
        "Haswell,vendor=CentaurHauls": "avx2",
        "Haswell,-aes": "avx2",
        "Haswell,-f16c": "sse4",
        "Haswell,-fma": "sse4",
        "Haswell,-xsave": "sse4",
    },
    "aarch64": {"cortex-a53": "neon", "cortex-a76": "neon_fp16"},
}


@pytest.mark.full
@pytest.mark.parametrize(("cpu", "tier"), EMULATED_CPUS[platform.machine()].items())
def test_emulated_cpus(cpu, tier):
    qemu = [f"qemu-{platform.machine()}", "-cpu", cpu]
    kernels = json.loads(run(*qemu, shutil.which("swath"), "kernels", "--json"))
    assert kernels["isa"] == tier
    tests = [shutil.which("swath_tests"), "--gtest_filter=Activation.*"]
    assert "[  PASSED  ]" in run(*qemu, *tests, SWATH_TEST_SMALL="1")
