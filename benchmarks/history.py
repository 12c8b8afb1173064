"""Whether a turn costs more as a user's history grows: `python -m benchmarks.history [STATEMENTS]`."""

import sys
from collections.abc import Callable
from statistics import median
from tempfile import TemporaryDirectory

import nightfold
from benchmarks.measuring import milliseconds_each, print_table, seconds
from nightfold.client import Client

_SAMPLE, _PORTION = 20, 500


def _publish(memory: Client, user: str, wording: Callable[[int], str], numbers: range) -> None:
    memory.wait(memory.publish([{"user_id": user, "content": wording(n)} for n in numbers]), timeout=3600)


def _one_more(memory: Client, user: str, wording: Callable[[int], str], few: int, many: int) -> list[object]:
    """The time for a single turn, after `few` like it and after `many`."""
    times, done = [], 0
    for count in few, many:
        _publish(memory, user, wording, range(done, count))
        done = count + _SAMPLE
        singles = (range(number, number + 1) for number in range(count, done))
        times.append(median(milliseconds_each(lambda one: _publish(memory, user, wording, one), singles)))
    return [f"{user}: ms for a turn after {few} and after {many}", *times, times[1] / times[0]]


def _look_alike(number: int) -> str:
    return f"I put the ladder in the shed under ticket {1000 + number}."


def _rates(memory: Client, user: str, wording: Callable[[int], str], count: int) -> list[object]:
    portions = [range(start, start + _PORTION) for start in range(0, count, _PORTION)]
    rates = [_PORTION / seconds(lambda part=part: _publish(memory, user, wording, part)) for part in portions]
    facts = sum(1 for _ in memory.memories(user_id=user, kinds=["fact"], status=None))
    return [
        f"{user}: turns/s, first and last {_PORTION} of {count:,} ({facts:,} facts)",
        rates[0],
        rates[-1],
        rates[-1] / rates[0],
    ]


def main(count: int) -> None:
    with TemporaryDirectory() as folder, nightfold.connect(folder) as memory:
        _publish(memory, "warm-up", _look_alike, range(_SAMPLE))
        rows = [
            _one_more(memory, "changes", lambda number: f"My rent is {1000 + number} euros a month now.", 50, 500),
            _one_more(memory, "repeats", lambda _: "I have a beagle named Waffle.", 1, 200),
            _rates(memory, "look-alikes", _look_alike, count),
        ]
    print_table(["", "early", "late", "ratio"], rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3000)
