"""Two ways to run a server that can be stopped, killed and started again on the same data and ports."""

import contextlib
import functools
import os
import random
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import yaml

COMPOSE_FILE = Path(__file__).parents[2] / "deploy" / "servers.yaml"
START_SECONDS = 180

_handed_out = set()


def free_port(count=1):
    """The first of `count`. Below the ephemeral range, where no connection can take it while its server restarts."""
    while True:
        first = random.SystemRandom().randrange(15_000, 30_000)
        ports = range(first, first + count)
        with contextlib.suppress(OSError):
            for port in ports:
                with socket.socket() as probe:
                    probe.bind(("127.0.0.1", port))
            if _handed_out.isdisjoint(ports):
                _handed_out.update(ports)
                return first


@functools.cache
def docker_runs():
    if shutil.which("docker") is None:
        return False
    return subprocess.run(["docker", "info"], capture_output=True, check=False).returncode == 0


class Native:
    def __init__(self, command, environment, folder):
        self._command, self._environment, self._folder = command, environment, folder
        self._process = None

    def start(self):
        with (self._folder / "server.log").open("ab") as log:
            self._process = subprocess.Popen(
                self._command, env=os.environ | self._environment, cwd=self._folder, stdout=log, stderr=log
            )

    @property
    def pid(self):
        return self._process.pid

    def running(self):
        return self._process is not None and self._process.poll() is None

    def stop(self):
        self._process.terminate()
        try:
            self._process.wait(30)
        except subprocess.TimeoutExpired:
            self.kill()

    def kill(self):
        self._process.kill()
        self._process.wait()

    def signal(self, number):
        self._process.send_signal(number)

    def output(self):
        return (self._folder / "server.log").read_text(errors="replace")

    def remove(self):
        if self.running():
            self.kill()


class Container:
    """The image that the Compose file pins for `service`, published on the same ports of the loopback interface."""

    pid = None

    def __init__(self, service, environment, ports, command=None):
        from testcontainers.core.container import DockerContainer

        image = yaml.safe_load(COMPOSE_FILE.read_text())["services"][service]["image"]
        self._container = DockerContainer(image, command=command, env=environment)
        self._container.ports = {port: ("127.0.0.1", port) for port in ports}
        self._created = None

    def start(self):
        if self._created is None:
            self._created = self._container.start().get_wrapped_container()
        else:
            self._created.start()

    def running(self):
        if self._created is None:
            return False
        self._created.reload()
        return self._created.status == "running"

    def stop(self):
        self._created.stop(timeout=30)

    def kill(self):
        self._created.kill()
        self._created.wait()

    def signal(self, number):
        self._created.kill(int(number))

    def execute(self, command):
        status, output = self._created.exec_run(command)
        assert status == 0, output

    def output(self):
        return self._created.logs().decode(errors="replace")

    def remove(self):
        if self._created is not None:
            self._container.stop()


class Server:
    """As a context manager: started on entry, removed with its data on exit."""

    def __init__(self):
        self.nodes = [self]
        """Those of its cluster, which always runs natively."""
        self.folder = Path(tempfile.mkdtemp(prefix=f"nightfold-{type(self).__name__.lower()}-"))
        self._runner = None

    @property
    def pid(self):
        """None in a container."""
        return self._runner.pid

    def launch(self):
        """Start without waiting, unless it runs already."""
        if self._runner is None:
            self._runner = self._in_container() if docker_runs() and len(self.nodes) == 1 else self._natively()
        if not self._runner.running():
            self._runner.start()

    def start(self):
        """Return once it answers."""
        self.launch()
        deadline = time.monotonic() + START_SECONDS
        while not self._answers():
            if not self._runner.running() or time.monotonic() > deadline:
                raise RuntimeError(f"{type(self).__name__} did not start:\n{self._runner.output()[-4000:]}")
            time.sleep(0.1)

    def stop(self):
        self._runner.stop()

    def kill(self):
        self._runner.kill()

    def signal(self, number):
        self._runner.signal(number)

    def copy_data(self, target):
        Cluster([self]).copy_data(target)

    def put_back(self, copy):
        Cluster([self]).put_back(copy)

    def close(self):
        if self._runner is not None:
            self._runner.remove()
        shutil.rmtree(self.folder)

    def __enter__(self):
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.close)
            self.start()
            on_failure.pop_all()
        return self

    def __exit__(self, *_):
        self.close()


class Cluster:
    """One node or several. As a context manager, it is like a server."""

    def __init__(self, nodes):
        self.nodes = nodes
        for node in nodes:
            node.nodes = nodes

    def start(self):
        for node in self.nodes:
            node.launch()
        for node in self.nodes:
            node.start()

    def kill(self):
        for node in self.nodes:
            node.kill()

    def copy_data(self, target):
        """Stops it for a moment, so that the copy is whole. Several nodes would wait for each other to take over."""
        self.kill() if len(self.nodes) > 1 else self.nodes[0].stop()
        for number, node in enumerate(self.nodes):
            shutil.copytree(node.folder / "data", target / str(number))
        self.start()

    def put_back(self, copy):
        """None leaves it empty."""
        self.kill()
        for number, node in enumerate(self.nodes):
            shutil.rmtree(node.folder / "data")
            if copy:
                shutil.copytree(copy / str(number), node.folder / "data")
        self.start()

    def __enter__(self):
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            self.start()
            on_failure.pop_all()
        return self

    def __exit__(self, *_):
        for node in self.nodes:
            node.close()
