import threading
from types import SimpleNamespace

from nightfold.language import priority


def test_bulk_work_waits_for_a_search_and_then_goes_on(monkeypatch):
    monkeypatch.setattr(priority, "_PATIENCE", 600)
    monkeypatch.setattr(priority._searches, "bulk_runs_until", 0)
    done = []
    bulk = threading.Thread(target=lambda: done.extend(priority.giving_way("ab")))
    with priority.searching():
        bulk.start()
        bulk.join(0.05)
        assert done == []
    bulk.join()
    assert done == ["a", "b"]


def test_a_search_that_never_ends_leaves_it_half_of_the_time(monkeypatch):
    """The clock is the test's own: an item takes one tick, and a wait takes as many as it asks for."""

    def wait_in_vain(_, patience):
        clock.now += patience
        return False

    clock = SimpleNamespace(now=1, monotonic=lambda: clock.now)
    monkeypatch.setattr(priority, "time", clock)
    monkeypatch.setattr(priority, "_PATIENCE", 10)
    monkeypatch.setattr(priority._searches, "bulk_runs_until", 0)
    monkeypatch.setattr(priority._searches.ended, "wait_for", wait_in_vain)
    with priority.searching():
        for _ in priority.giving_way(range(1000)):
            clock.now += 1
    assert 1800 < clock.now < 2200
