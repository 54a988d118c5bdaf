import threading
from contextlib import ExitStack

import pytest

from preftts.pipeline.config.sections import ComputeConfig
from preftts.pipeline.execution.gpus import GpuPool, demand, whole_gpus
from preftts.pipeline.stages import STAGES


@pytest.mark.parametrize(
    ("stage", "settings", "percent"),
    [
        ("sample", {}, 100),
        ("decode", {}, 25),
        ("decode", {"jobs_per_gpu": {"decode": 10}}, 10),
        ("pitch", {}, 0),
        ("train", {"training_processes": 3}, 300),
        ("sample", {"training_processes": 3}, 100),
        ("sample", {"device": "cpu"}, 0),
        ("sample", {"device": "cuda:1"}, 0),
    ],
)
def test_demands(stage, settings, percent):
    assert demand(STAGES[stage], ComputeConfig(**settings))["gpu_percent"] == percent


def test_a_cluster_is_asked_for_whole_gpus():
    compute = ComputeConfig(training_processes=4)
    shares = [
        demand(STAGES[stage], compute)["gpu_percent"] for stage in ("score", "decode", "train")
    ]
    assert list(map(whole_gpus, shares)) == [0, 1, 4]


def test_small_jobs_fill_one_gpu_and_leave_the_others_whole():
    pool = GpuPool("abc")
    with ExitStack() as stack:
        given = [stack.enter_context(pool.reserved(p)) for p in (25, 25, 200, 50, 0)]
    assert given == [["a"], ["a"], ["b", "c"], ["a"], []]


def test_a_job_waits_for_a_whole_gpu_though_the_fragments_add_up_to_one():
    pool, events = GpuPool("ab"), []

    def whole():
        with pool.reserved(100) as gpus:
            events.append(gpus)

    with pool.reserved(60):
        with pool.reserved(60):
            (thread := threading.Thread(target=whole)).start()
            thread.join(0.1)
            events.append("freed")
        thread.join()
    assert events == ["freed", ["b"]]


def test_without_gpus_nothing_waits():
    with GpuPool([]).reserved(200) as gpus:
        assert gpus == []
