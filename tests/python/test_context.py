"""Where a context's threads run."""

import os

import pytest

import swath as sw


def test_workers_are_pinned_and_the_caller_is_not():
    allowed = os.sched_getaffinity(0)
    cores = [max(allowed), min(allowed)]
    before = set(os.listdir("/proc/self/task"))
    context = sw.Context(pinned_workers=cores)
    workers = set(os.listdir("/proc/self/task")) - before
    masks = sorted(sorted(os.sched_getaffinity(int(worker))) for worker in workers)
    assert masks == [[core] for core in sorted(cores)]
    assert (context.threads, os.sched_getaffinity(0)) == (3, allowed)


def test_pinning_is_refused_with_the_cause():
    with pytest.raises(sw.Error, match="may not use core -1"):
        sw.Context(pinned_workers=[-1])
    with pytest.raises(sw.Error, match="threads must be None"):
        sw.Context(threads=2, pinned_workers=[0])
