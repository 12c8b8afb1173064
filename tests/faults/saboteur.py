"""Runs a `nightfold` command with a fault placed in the middle of its writes, where chance would seldom put it.

python -m tests.faults.saboteur kill|freeze|fail|freeze-erasing COMMAND...
"""

import itertools
import logging
import os
import runpy
import signal
import sys

from nightfold.schemas.errors import UnavailableError
from nightfold.storage.kafka.subscription import KafkaSubscription
from nightfold.storage.weaviate.store import WeaviateStore
from nightfold.storage.weaviate.table import Table


def signal_halfway_through_a_write(number):
    """In the second write of several rows, so that the batch has whole, half-done and untouched users."""
    put, writes = WeaviateStore.put, itertools.count(1)

    def interrupted_put(store, scope, records, version):
        if len(records) > 1 and next(writes) == 2:
            put(store, scope, records[: len(records) // 2], version)
            logging.getLogger("nightfold").info("Sabotage", extra={"user": scope.user_id})
            os.kill(os.getpid(), number)
            # As if the pause had come after the last check, where nothing stops the write.
            store._connection.thread.confirm = None
        put(store, scope, records, version)

    WeaviateStore.put = interrupted_put


def freeze_before_an_erasure():
    drop = WeaviateStore.drop

    def late_drop(store, scope):
        os.kill(os.getpid(), signal.SIGSTOP)
        drop(store, scope)

    WeaviateStore.drop = late_drop


def fail_each_write_once():
    """A batch's first attempt stores half of its first write and fails, the next half of its second, and so on."""
    write, commit = Table.write, KafkaSubscription.commit
    allowed = done = 0

    def failing_write(table, objects):
        nonlocal allowed, done
        objects = list(objects)
        if objects and done == allowed:
            allowed, done = allowed + 1, 0
            write(table, objects[1::2])
            raise UnavailableError("Sabotage: only some objects were stored.")
        done += bool(objects)
        write(table, objects)

    def counting_commit(subscription, deliveries):
        nonlocal allowed, done
        allowed = done = 0
        commit(subscription, deliveries)

    Table.write, KafkaSubscription.commit = failing_write, counting_commit


if __name__ == "__main__":
    fault = sys.argv.pop(1)
    if fault == "fail":
        from nightfold.consumers import worker

        worker._FIRST_BACKOFF = 0
        fail_each_write_once()
    elif fault == "freeze-erasing":
        freeze_before_an_erasure()
    else:
        signal_halfway_through_a_write({"kill": signal.SIGKILL, "freeze": signal.SIGSTOP}[fault])
    runpy.run_module("nightfold", run_name="__main__")
