import threading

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


def test_a_search_that_never_ends_does_not_starve_it():
    with priority.searching():
        assert sum(priority.giving_way(range(1000))) == 499_500
