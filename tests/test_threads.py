import multiprocessing
import sys
import threading
import time

import joblib
import pytest

from plaintree.threads import run_all, stop_if_abandoned, thread_count


def test_results_keep_their_order_when_calls_nest():
    assert run_all(lambda n: sum(run_all(abs, range(n), 3)), range(40), 4) == [
        sum(range(n)) for n in range(40)
    ]


def test_an_interrupt_stops_the_other_threads():
    main, started, finished = threading.current_thread(), threading.Event(), []

    def work(_):
        if threading.current_thread() is main:
            started.wait(10)
            raise KeyboardInterrupt
        started.set()
        for _ in range(2000):
            stop_if_abandoned()
            time.sleep(0.005)
        finished.append(True)

    with pytest.raises(KeyboardInterrupt):
        run_all(work, range(2), 2)
    assert started.is_set()
    assert not finished


def _use_two_threads():
    barrier = threading.Barrier(2)
    run_all(lambda _: barrier.wait(10), range(2), 2)


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_a_forked_child_gets_threads_of_its_own():
    _use_two_threads()
    child = multiprocessing.get_context("fork").Process(target=_use_two_threads)
    child.start()
    child.join(30)
    assert child.exitcode == 0


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_joblib_workers_share_the_cores(backend):
    counts = joblib.Parallel(2, backend=backend)(joblib.delayed(thread_count)(None) for _ in "ab")
    assert max(counts) <= max(1, joblib.cpu_count() // 2)
    assert thread_count(None) == thread_count(-1) == joblib.cpu_count()
