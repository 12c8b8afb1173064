"""Real Nightfold processes on one set of back ends, and a client that remembers what was acknowledged."""

import json
import os
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from kafka import KafkaAdminClient

import nightfold
from tests.faults.workload import MODEL
from tests.logs.reading import eventually

ROOT = Path(__file__).parents[2]
PATIENCE = 120
OUTAGE, ASSIGNED = "Waiting out an outage", "Partitions assigned"


def until(check, what, patience=PATIENCE):
    return eventually(check, what, patience)


class Process(subprocess.Popen):
    def __init__(self, arguments, settings, output):
        self.output_file = output
        variables = {f"NIGHTFOLD_{name.upper()}": str(value) for name, value in settings.items()}
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("NIGHTFOLD_")}
        environment = inherited | variables | {"PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": "1"}
        with output.open("wb") as file:
            command = [sys.executable, "-m", *map(str, arguments)]
            super().__init__(command, env=environment, cwd=output.parent, stdout=file, stderr=file)

    def output(self):
        return self.output_file.read_text()

    def logged(self, message):
        lines = [json.loads(line) for line in self.output().splitlines(keepends=True) if line.endswith("}\n")]
        return [line for line in lines if line["message"].startswith(message)]

    def await_log(self, message, times=1):
        until(lambda: len(self.logged(message)) >= times or self.poll() is not None, f"a process logs {message!r}")
        assert self.poll() is None, self.output()

    def await_freeze(self):
        until(lambda: os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WNOHANG), "a worker freezes")

    def freeze(self):
        self.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.send_signal(signal.SIGCONT)

    def stop(self):
        self.terminate()
        assert self.wait(PATIENCE) == 0, self.output()


class Rig:
    def __init__(self, folder, settings):
        self.folder, self.processes, self.acknowledged = folder, [], []
        self.settings = {"data": folder / "data", "embedding_model": MODEL, "command_key": "test-key"} | settings
        self.memory = nightfold.connect(**self.settings)
        self.receipts = []

    def run(self, *arguments, **overrides):
        output = self.folder / f"process-{len(self.processes)}.log"
        self.processes.append(Process(arguments, self.settings | {"model_threads": 1} | overrides, output))
        return self.processes[-1]

    def worker(self, sabotage=None, **overrides):
        program = ["tests.faults.saboteur", sabotage] if sabotage else ["nightfold"]
        return self.run(*program, "worker", **overrides)

    def publish(self, events):
        """As a careful agent does: the same events again until they are acknowledged."""
        # Calls smaller than a batch are not throttled, so a backlog can build up.
        step = self.memory.service.settings.batch_size - 1
        for start in range(0, len(events), step):
            chunk = events[start : start + step]
            self.receipts.append(until(lambda chunk=chunk: self.memory.publish(chunk), "a publish succeeds"))
            self.acknowledged += self.receipts[-1].event_ids

    def drain(self, patience=PATIENCE):
        until(lambda: self.memory.service.backends.log.backlog().pending == 0, "the log is drained", patience)

    def admin(self):
        return closing(KafkaAdminClient(bootstrap_servers=self.settings["kafka_servers"].split(",")))

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
        self.memory.close()
