"""How Nightfold grows and how it bears load, with the default model. Linux only.

python -m benchmarks.scale memories|users|load [--servers]
"""

import argparse
import tempfile
from contextlib import ExitStack

from benchmarks import stack
from benchmarks.scale.growth import by_memories, by_users
from benchmarks.scale.load import under_load


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("what", choices=["memories", "users", "load"])
    parser.add_argument("--servers", action="store_true", help="on Kafka + Weaviate, started for the run")
    parser.add_argument("--sizes", type=int, nargs="+", help="numbers of memories or users")
    options = parser.parse_args()
    with ExitStack() as held:
        settings, weaviate = held.enter_context(stack.servers()) if options.servers else ({}, None)
        settings["data"] = held.enter_context(tempfile.TemporaryDirectory())
        if options.what == "memories":
            by_memories(settings, options.sizes or [1000, 10_000, 100_000])
        elif options.what == "users":
            by_users(settings, options.sizes or [100, 1000, 10_000], weaviate and weaviate.pid)
        else:
            under_load(settings)


if __name__ == "__main__":
    main()
