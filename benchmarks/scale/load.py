"""What an agent feels: the cost of publishing, the time until searchable, and search under load."""

import http.client
import json
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle, islice
from multiprocessing import get_context
from statistics import median
from typing import Any

import nightfold
from benchmarks import stack
from benchmarks.measuring import milliseconds_each, percentile, print_table, seconds
from benchmarks.scale.population import populate, questions, sentences
from nightfold.engine.own_key import find_key

USER = "reader"
TURNS, SEARCHES, BACKFILL, CLIENTS = 100, 800, 1500, 16
# Agents search between other work. Back to back, searches would leave a backfill no time to get in their way.
PAUSE_SECONDS = 0.02


def _searcher(url: str) -> Callable[[str], None]:
    connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=30)
    _, key = find_key(connection.host, connection.port) or sys.exit("The service has announced no key.")
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {key}"}

    def search(question: str) -> None:
        body = json.dumps({"query": question, "user_id": USER, "track": False})
        connection.request("POST", "/v1/search", body, headers)
        response = connection.getresponse()
        answer = response.read()
        if response.status != 200:
            raise SystemExit(f"A search failed: {answer.decode()}")

    return search


def _paced(search: Callable[[str], object], more: Callable[[int], bool]) -> list[float]:
    times: list[float] = []
    for question in cycle(questions(SEARCHES)):
        if not more(len(times)):
            break
        times += milliseconds_each(search, [question])
        time.sleep(PAUSE_SECONDS)
    return times


def _backfill(target: str | None, settings: dict[str, Any], user: str) -> None:
    with nightfold.connect(target, **settings) as memory:
        events = [{"user_id": user, "session_id": "s", "content": text} for text in islice(sentences(user), BACKFILL)]
        memory.wait(memory.publish(events), timeout=3600)


def _under_backfill(search: Callable[[str], object], pool: Any, *arguments: Any) -> list[float]:
    idle = percentile(_paced(search, lambda done: done < 300), 95)
    with pool:
        backfill = pool.submit(_backfill, *arguments)
        time.sleep(1)
        busy = percentile(_paced(search, lambda _: not backfill.done()), 95)
        backfill.result()
    return [idle, busy, busy / idle]


def _throughput(url: str, clients: int) -> float:
    def client(seed: int) -> None:
        milliseconds_each(_searcher(url), questions(SEARCHES // clients, seed))

    with ThreadPoolExecutor(clients) as pool:
        return SEARCHES / seconds(lambda: list(pool.map(client, range(clients))))


def _publishing(memory: nightfold.Client) -> list[float]:
    costs, delays = [], []
    for text in islice(sentences("live"), TURNS):
        started = time.perf_counter()
        receipt = memory.add(text, user_id="live", session_id="s")
        costs.append(1000 * (time.perf_counter() - started))
        memory.wait(receipt)
        delays.append(1000 * (time.perf_counter() - started))
        time.sleep(PAUSE_SECONDS)
    return [median(costs), median(delays)]


def under_load(settings: dict[str, Any]) -> None:
    rows, on_servers = [], "kafka_servers" in settings
    with ExitStack() as processes:
        if on_servers:
            processes.enter_context(stack.running("worker", settings))
        with nightfold.connect(**settings) as memory:
            populate(memory.service, [USER], 1000)
            print_table(["publish p50, ms", "publish to searchable p50, ms"], [_publishing(memory)])
            if not on_servers:
                search = lambda text: memory.search(text, user_id=USER, track=False)  # noqa: E731
                rows.append(
                    [
                        "in the backfill's process",
                        *_under_backfill(search, ThreadPoolExecutor(1), None, settings, "near"),
                    ]
                )
        url = processes.enter_context(stack.running("serve", settings))
        apart = ProcessPoolExecutor(1, get_context("spawn"))
        rows.append(["over HTTP", *_under_backfill(_searcher(url), apart, url, {}, "far")])
        print_table(["search p95", "idle, ms", "during a backfill, ms", "ratio"], rows)
        one, many = _throughput(url, 1), _throughput(url, CLIENTS)
        print_table(["searches/s, 1 client", f"{CLIENTS} clients", "ratio"], [[one, many, many / one]])
