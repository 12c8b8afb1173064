"""A KRaft node with a listener for each kind of security. The user `limited` has only the ACLs that it is given."""

import datetime
import ipaddress
import shlex
import socket
import struct
import subprocess
import uuid

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.servers.install import kafka_libraries
from tests.servers.runners import Container, Native, Server, docker_runs, free_port

CLUSTER_ID = "bmlnaHRmb2xkLXRlc3RzLg"
PASSWORDS = {"admin": "admin-password", "limited": "limited-password"}
_FOR_CLIENTS = {"OPEN": "PLAINTEXT", "SASL": "SASL_PLAINTEXT", "SECURE": "SASL_SSL", "MUTUAL": "SSL"}
_PROTOCOLS = _FOR_CLIENTS | {"CONTROLLER": "PLAINTEXT"}
_NAME = "nightfold-test"
# Quick to start and small, rather than fast after minutes of warming up.
_JAVA = ["java", "-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
# Three nodes on few cores must not take each other's slowness for death.
_SHARING_A_MACHINE = {
    "broker.heartbeat.interval.ms": "2000",
    "broker.session.timeout.ms": "10000",
    "controller.quorum.fetch.timeout.ms": "6000",
    "controller.quorum.election.timeout.ms": "3000",
    "controller.quorum.request.timeout.ms": "6000",
    "metadata.max.idle.interval.ms": "0",
    "num.network.threads": "1",
    "num.io.threads": "2",
}
_TOOLS = {
    "kafka-topics.sh": "org.apache.kafka.tools.TopicCommand",
    "kafka-acls.sh": "org.apache.kafka.tools.AclCommand",
}


class Kafka(Server):
    def __init__(self):
        super().__init__()
        self._ports = {listener: free_port() for listener in _PROTOCOLS}
        self._key, self._certificate = _self_signed()
        self.ca_file = self.folder / "ca.pem"
        self.ca_file.write_text(self._certificate)
        self.settings = {"kafka_servers": self._address("OPEN")}

    def fresh_settings(self):
        name = f"test-{uuid.uuid4().hex[:12]}"
        return self.settings | {"kafka_topic": name, "kafka_group": f"{name}-workers"}

    def sasl_settings(self, user="admin", *, tls=False):
        listener = "SECURE" if tls else "SASL"
        return {
            "kafka_servers": self._address(listener),
            "kafka_security": _PROTOCOLS[listener],
            "kafka_username": user,
            "kafka_password": PASSWORDS[user],
            "kafka_ca_file": self.ca_file if tls else None,
        }

    def mutual_tls_settings(self):
        """The broker's own certificate serves as the client's too."""
        key_file = self.folder / "key.pem"
        key_file.write_text(self._key)
        files = {"kafka_ca_file": self.ca_file, "kafka_cert_file": self.ca_file, "kafka_key_file": key_file}
        return {"kafka_servers": self._address("MUTUAL"), "kafka_security": "SSL", **files}

    def run_tool(self, command):
        """Run a command line of Kafka's own tools."""
        script, *arguments = shlex.split(command)
        if docker_runs():
            self._runner.execute([f"/opt/kafka/bin/{script}", *arguments])
        else:
            subprocess.run([*_java(), _TOOLS[script], *arguments], check=True)

    def _address(self, listener):
        return f"127.0.0.1:{self._ports[listener]}"

    def _properties(self, host):
        users = " ".join(f'user_{name}="{password}"' for name, password in PASSWORDS.items())
        modules = "org.apache.kafka.common.security"
        login = f"{modules}.plain.PlainLoginModule required {users};"
        voters = [f"{number}@{node._address('CONTROLLER')}" for number, node in enumerate(self.nodes, 1)]
        return {
            "process.roles": "broker,controller",
            "node.id": str(self.nodes.index(self) + 1),
            "controller.quorum.voters": ",".join(voters),
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "OPEN",
            "listeners": ",".join(f"{name}://{host}:{port}" for name, port in self._ports.items()),
            "advertised.listeners": ",".join(f"{name}://{self._address(name)}" for name in _FOR_CLIENTS),
            "listener.security.protocol.map": ",".join(f"{name}:{kind}" for name, kind in _PROTOCOLS.items()),
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl.plain.sasl.jaas.config": login,
            "listener.name.secure.plain.sasl.jaas.config": login,
            "listener.name.secure.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
            "listener.name.secure.scram-sha-512.sasl.jaas.config": f"{modules}.scram.ScramLoginModule required;",
            "listener.name.mutual.ssl.client.auth": "required",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.certificates": self._certificate.replace("\n", " "),
            "ssl.keystore.type": "PEM",
            "ssl.keystore.key": self._key.replace("\n", " "),
            "ssl.keystore.certificate.chain": self._certificate.replace("\n", " "),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": f"User:ANONYMOUS;User:admin;User:CN={_NAME}",
            "auto.create.topics.enable": "false",
            "offsets.topic.num.partitions": "1",
            "offsets.topic.replication.factor": str(len(self.nodes)),
            "transaction.state.log.num.partitions": "1",
            "transaction.state.log.replication.factor": "1",
            "transaction.state.log.min.isr": "1",
            "group.initial.rebalance.delay.ms": "0",
            "group.min.session.timeout.ms": "1000",
            # After a kill, the broker may register again only when its old session has run out.
            "broker.heartbeat.interval.ms": "500",
            "broker.session.timeout.ms": "4000",
            "log.cleaner.dedupe.buffer.size": str(2**22),
        } | (_SHARING_A_MACHINE if len(self.nodes) > 1 else {})

    def _natively(self):
        java = _java()
        properties = self._properties("127.0.0.1") | {"log.dirs": (self.folder / "data").as_posix()}
        file = self.folder / "server.properties"
        file.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
        formatting = [*java, "kafka.tools.StorageTool", "format", "-t", CLUSTER_ID, "-c", file]
        subprocess.run(formatting, check=True, stdout=subprocess.DEVNULL)
        return Native([*java, "kafka.Kafka", file], {}, self.folder)

    def _in_container(self):
        properties = self._properties(host="")
        environment = {_variable(name): value for name, value in properties.items()}
        return Container("kafka", environment | {"CLUSTER_ID": CLUSTER_ID}, self._ports.values())

    def _answers(self):
        """The port opens before the broker serves, so ask it something: ApiVersions, version 0."""
        request = struct.pack(">hhih", 18, 0, 1, -1)
        try:
            with socket.create_connection(("127.0.0.1", self._ports["OPEN"]), timeout=1) as connection:
                connection.sendall(struct.pack(">i", len(request)) + request)
                return bool(connection.recv(4))
        except OSError:
            return False


def _variable(name):
    return "KAFKA_" + name.replace("-", "___").replace(".", "_").upper()


def _java():
    return [*_JAVA, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", f"{kafka_libraries()}/*"]


def _self_signed():
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, _NAME)])
    now, month = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=30)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), now - month, now + month)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return private.decode(), certificate.public_bytes(pem).decode()
