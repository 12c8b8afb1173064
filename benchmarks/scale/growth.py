"""How search and consolidation grow with one user's memories, and with the number of users."""

import random
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median
from typing import Any

import nightfold
from benchmarks.measuring import megabytes, milliseconds_each, open_files, print_table, seconds
from benchmarks.scale.population import populate, questions

SEARCHES = 300
MEMORIES_A_USER = 20
USERS_IN_USE = 20


def _apart(function: Any, *arguments: Any) -> Any:
    """In a fresh process, so that its memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _populate(settings: dict[str, Any], users: list[str], memories: int) -> None:
    with nightfold.connect(**settings) as memory:
        populate(memory.service, users, memories)


def _search_one(settings: dict[str, Any], user: str) -> list[float]:
    with nightfold.connect(**settings) as memory:
        memory.service.backends.encoder().query("warm")
        first, *rest = milliseconds_each(
            lambda text: memory.search(text, user_id=user, track=False), questions(SEARCHES)
        )
        return [median(rest), first / 1000, megabytes()]


def _consolidate(settings: dict[str, Any], user: str) -> list[float]:
    with nightfold.connect(**settings, inline_worker=True) as memory:
        memory.remember("The worker is warm.", user_id="warm-up")
        return [seconds(lambda: memory.consolidate(user)), megabytes()]


def by_memories(settings: dict[str, Any], sizes: list[int]) -> None:
    rows: list[list[Any]] = []
    for size in sizes:
        _apart(_populate, settings, [user := f"holds-{size}"], size)
        p50, first, search_peak = _apart(_search_one, settings, user)
        took, run_peak = _apart(_consolidate, settings, user)
        steps = (p50 / rows[-1][1], took / rows[-1][5]) if rows else ("", "")
        rows.append([size, p50, steps[0], first, search_peak, took, steps[1], run_peak])
    print_table(
        ["memories", "search p50, ms", "step", "first search, s", "peak MB", "consolidation, s", "step", "peak MB"],
        rows,
    )


def _search_many(settings: dict[str, Any], count: int) -> list[float]:
    users = [f"user-{number}" for number in random.Random(count).sample(range(count), min(count, 1000))]
    with nightfold.connect(**settings) as memory:

        def search(pair: tuple[str, str]) -> None:
            memory.search(pair[1], user_id=pair[0], track=False)

        dormant = milliseconds_each(search, zip(users, questions(len(users)), strict=True))
        in_use = [(users[-1 - place % USERS_IN_USE], text) for place, text in enumerate(questions(SEARCHES, 1))]
        return [median(milliseconds_each(search, in_use)), median(dormant), megabytes(), open_files()]


def by_users(settings: dict[str, Any], counts: list[int], weaviate_pid: int | None) -> None:
    rows: list[list[Any]] = []
    store = "Weaviate" if weaviate_pid else "SQLite"
    for before, count in zip([0, *counts], counts, strict=False):
        _apart(_populate, settings, [f"user-{number}" for number in range(before, count)], MEMORIES_A_USER)
        p50, dormant, peak, files = _apart(_search_many, settings, count)
        server = [megabytes("VmRSS", weaviate_pid), open_files(weaviate_pid)] if weaviate_pid else ["", ""]
        rows.append([store, count, p50, p50 / rows[-1][2] if rows else "", dormant, peak, files, *server])
    headings = [
        "store",
        "users",
        "search p50, ms",
        "step",
        "first search, ms",
        "peak MB",
        "open files",
        "Weaviate MB",
        "its files",
    ]
    print_table(headings, rows)
