"""What one record costs, by its shape and size: `python -m benchmarks.records [SHAPE ...]`."""

import random
import string
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import nightfold
from benchmarks.measuring import megabytes, print_table
from nightfold.client import Client

# In bytes of JSON: a long chat message, ten times that, and nearly the limit of an event.
_SIZES = 2_000, 20_000, 500_000
_MOST_METADATA = 16_000
_THINGS = "tea", "jazz", "hiking", "chess", "sushi", "opera", "tennis", "baking"
_random, _users = random.Random(1), count()


def _letters(alphabet: str, length: int) -> str:
    return "".join(_random.choices(alphabet, k=length))


# Each gives the next piece of its text. Most vary, since a repeated chunk is embedded only once.
_SHAPES: dict[str, Callable[[], str]] = {
    "prose": lambda: f"How does bridge {_random.randrange(9999)} carry its load, and where is that design best? ",
    "dashes": lambda: "-" * 50,
    "rules": lambda: _random.choice("-=_*.") * _random.randrange(8, 60),
    "one word": lambda: _letters(string.ascii_lowercase, 50),
    "new words": lambda: _letters(string.ascii_lowercase, _random.randrange(3, 30)) + " ",
    "I like X.": lambda: f"I like {_random.choice(_THINGS)} {_random.randrange(9999)}. ",
    "Chinese": lambda: _letters("我喜欢在北京上海工作生活花园朋友天气学习音乐电影旅行", 20) + "。",
    "dates": lambda: f"on {_random.randint(1, 12)}/{_random.randint(1, 12)}/2027, May {_random.randint(1, 31)}, ",
    "newlines": lambda: "\n" * 50,
    "quotes": lambda: f'"I am {_random.randrange(99)}." ',
    "emoji": lambda: _letters("😀🎉🙏🚀🌍🔥", 20),
    "accents": lambda: "\u0301\u0316" * 20,
}
_WRITES: dict[str, Callable[[Client, str, str], object]] = {
    "turn": lambda memory, user, text: memory.wait(memory.add(text, user_id=user), timeout=600),
    "fact": lambda memory, user, text: memory.remember(text, user_id=user),
    "metadata": lambda memory, user, text: memory.remember("I play the oboe.", user_id=user, metadata={"note": text}),
    "working": lambda memory, user, text: memory.working(user_id=user, session_id="s").set("draft", text),
}


def _text(piece: Callable[[], str], size: int) -> str:
    pieces = ["Look: "]
    while (size := size - len((more := piece()).encode()) - more.count("\n") - more.count('"')) > 30:
        pieces.append(more)
    return "".join(pieces) + "\nI live in Ghent."


def _cost(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds of CPU in all threads, and the peak of resident memory in MB."""
    Path("/proc/self/clear_refs").write_text("5")  # Resets this process's peak.
    started = time.process_time()
    work()
    return time.process_time() - started, megabytes()


def _row(memory: Client, shape: str) -> list[object]:
    def cost(write: str, size: int) -> tuple[float, float]:
        return _cost(partial(_WRITES[write], memory, f"user{next(_users)}", _text(_SHAPES[shape], size)))

    (usual, base), (tenfold, peak), (limit, highest) = (cost("turn", size) for size in _SIZES)
    others = cost("fact", _SIZES[-1]), cost("working", _SIZES[-1]), cost("metadata", _MOST_METADATA)
    return [shape, usual, tenfold / usual, limit / usual, peak / base, highest / base, limit, *(s for s, _ in others)]


def main(shapes: list[str]) -> None:
    with TemporaryDirectory() as folder, nightfold.connect(folder) as memory:
        _WRITES["turn"](memory, "warm-up", "I live in Ghent since May. I like tea. I like jazz.")
        rows = [_row(memory, shape) for shape in shapes]
    times = ["2 KB, s", "time, 20 KB", "time, 500 KB", "memory, 20 KB", "memory, 500 KB"]
    print_table(["shape", *times, "500 KB turn, s", "fact, s", "working value, s", "16 KB metadata, s"], rows)


if __name__ == "__main__":
    main(sys.argv[1:] or list(_SHAPES))
