"""Start Kafka and Weaviate with fresh data, print their settings, and run until interrupted."""

import argparse
import contextlib
import signal
import sys
import threading

from tests.servers.install import MissingToolError, kafka_libraries, weaviate_binary
from tests.servers.kafka import Kafka
from tests.servers.runners import docker_runs
from tests.servers.weaviate import Weaviate


def install():
    if not docker_runs():
        kafka_libraries()
        weaviate_binary()


def serve():
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), Kafka() as kafka, Weaviate() as weaviate:
        for name, value in (kafka.settings | weaviate.settings).items():
            print(f"export NIGHTFOLD_{name.upper()}={value}", flush=True)
        print("Both are ready. Ctrl-C stops them and deletes their data.", file=sys.stderr)
        threading.Event().wait()


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.servers", description=__doc__)
    parser.add_argument("--install", action="store_true", help="only install them")
    try:
        install() if parser.parse_args().install else serve()
    except MissingToolError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
