import threading

import pytest

from multicrit import compute


@pytest.mark.parametrize("threads", [1, 3])
def test_ranges_cover_the_work_in_order_whatever_the_thread_count(threads, monkeypatch):
    monkeypatch.setattr(compute, "thread_count", lambda: threads)
    assert compute.in_parallel(lambda first, last: (first, last), 10, 4) == [(0, 4), (4, 8), (8, 10)]


def test_nested_work_stays_on_its_thread(monkeypatch):
    monkeypatch.setattr(compute, "thread_count", lambda: 2)

    def inner_threads(first, last):
        return set(compute.in_parallel(lambda *_: threading.get_ident(), 8, 1)) - {threading.get_ident()}

    assert compute.in_parallel(inner_threads, 4, 1) == [set()] * 4


def test_results_are_made_only_a_little_ahead_of_their_reader(monkeypatch):
    monkeypatch.setattr(compute, "thread_count", lambda: 2)
    started = []
    results = compute.each_in_parallel(started.append, range(1000))
    next(results)
    results.close()
    assert len(started) < 20
