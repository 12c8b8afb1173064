"""A Weaviate node, with telemetry off.

Natively it opens its gRPC port and its port for other nodes on every interface, and has no setting against that. So
each has a random secret.
"""

import contextlib
import secrets
import uuid
from itertools import count

import httpx

from tests.servers.install import weaviate_binary
from tests.servers.runners import Container, Native, Server, free_port


class Weaviate(Server):
    def __init__(self, api_key=None):
        super().__init__()
        self._api_key = api_key or secrets.token_hex(16)
        # Nodes on one host expect each other's data port after the gossip port, and the RPC port after Raft's.
        self._ports = dict(zip(("http", "grpc", "gossip", "data", "raft", "rpc"), count(free_port(6))))
        self._cluster_password = secrets.token_hex()
        self.url = f"http://127.0.0.1:{self._ports['http']}"
        self.settings = {
            "weaviate_url": self.url,
            "weaviate_grpc": f"127.0.0.1:{self._ports['grpc']}",
            "weaviate_api_key": self._api_key,
        }

    def fresh_settings(self):
        return self.settings | {"weaviate_prefix": f"Test{uuid.uuid4().hex[:12]}"}

    def leader(self):
        with self.client("cluster") as cluster:
            name = cluster.get("/statistics").json()["statistics"][0]["leaderId"]
        return next((node for node in self.nodes if node._name == name), None)

    @contextlib.contextmanager
    def read_only(self, prefix):
        """Put these collections' shards into the state that Weaviate itself gives them on a full disk."""
        with self.client("schema") as schema:
            classes = schema.get(f"{self.url}/v1/schema").json()["classes"]
            names = [found["class"] for found in classes if found["class"].startswith(prefix)]
            shards = [f"/{n}/shards/{shard['name']}" for n in names for shard in schema.get(f"/{n}/shards").json()]
            for shard in shards:
                schema.put(shard, json={"status": "READONLY"}).raise_for_status()
            try:
                yield
            finally:
                for shard in shards:
                    schema.put(shard, json={"status": "READY"}).raise_for_status()

    def client(self, path):
        headers = {"Authorization": f"Bearer {self._api_key}"}
        return httpx.Client(base_url=f"{self.url}/v1/{path}", headers=headers, trust_env=False, timeout=60)

    @property
    def _name(self):
        return f"node{self.nodes.index(self) + 1}"

    def _environment(self):
        ports = self._ports
        environment = {
            "DISABLE_TELEMETRY": "true",
            "GO_PROFILING_DISABLE": "true",
            "API_BASED_MODULES_DISABLED": "true",
            "DEFAULT_VECTORIZER_MODULE": "none",
            "AUTOSCHEMA_ENABLED": "false",
            "LOG_LEVEL": "warning",
            # The whole file system counts, so a nearly full CI disk would turn every shard read-only.
            "DISK_USE_READONLY_PERCENTAGE": "0",
            "GRPC_PORT": ports["grpc"],
            "CLUSTER_HOSTNAME": self._name,
            "CLUSTER_BIND_ADDR": "127.0.0.1",
            "CLUSTER_ADVERTISE_ADDR": "127.0.0.1",
            "CLUSTER_GOSSIP_BIND_PORT": ports["gossip"],
            "CLUSTER_DATA_BIND_PORT": ports["data"],
            "CLUSTER_BASIC_AUTH_USERNAME": "node1",
            "CLUSTER_BASIC_AUTH_PASSWORD": self.nodes[0]._cluster_password,
            "RAFT_PORT": ports["raft"],
            "RAFT_INTERNAL_RPC_PORT": ports["rpc"],
            "RAFT_JOIN": ",".join(f"{node._name}:{node._ports['raft']}" for node in self.nodes),
            "RAFT_BOOTSTRAP_EXPECT": len(self.nodes),
            # A lone node has nobody to wait for before it elects itself.
            "RAFT_TIMEOUTS_MULTIPLIER": "1",
            "AUTHENTICATION_ANONYMOUS_ACCESS_ENABLED": "false",
            "AUTHENTICATION_APIKEY_ENABLED": "true",
            "AUTHENTICATION_APIKEY_ALLOWED_KEYS": self._api_key,
            "AUTHENTICATION_APIKEY_USERS": "nightfold",
        }
        if others := [f"127.0.0.1:{node._ports['gossip']}" for node in self.nodes if node is not self]:
            environment |= {
                "CLUSTER_IN_LOCALHOST": "true",
                "CLUSTER_JOIN": ",".join(others),
                "RAFT_TIMEOUTS_MULTIPLIER": "2",
            }
        return {name: str(value) for name, value in environment.items()}

    def _arguments(self, host):
        return ["--host", host, "--port", str(self._ports["http"]), "--scheme", "http"]

    def _natively(self):
        environment = self._environment() | {"PERSISTENCE_DATA_PATH": str(self.folder / "data")}
        return Native([weaviate_binary(), *self._arguments("127.0.0.1")], environment, self.folder)

    def _in_container(self):
        environment = self._environment() | {"PERSISTENCE_DATA_PATH": "/var/lib/weaviate"}
        published = [self._ports["http"], self._ports["grpc"]]
        return Container("weaviate", environment, published, self._arguments("0.0.0.0"))

    def _answers(self):
        try:
            return httpx.get(f"{self.url}/v1/.well-known/ready", timeout=2, trust_env=False).is_success
        except httpx.TransportError:
            return False
