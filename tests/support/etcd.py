"""Real etcd members with mutual TLS, each on a loopback address of its own, and a front that meddles with calls."""

import json
import os
import re
import signal
import socket
import ssl
import subprocess
from urllib.parse import urlsplit

from labkit import programs
from support import loopback, pki
from support.cilium import eventually

_GIVEN = set()


def _free_url(scheme, address):
    """The kernel may give out a port again before a member has bound it."""
    while True:
        with socket.create_server((address, 0)) as listener:
            if (place := listener.getsockname()) not in _GIVEN:
                _GIVEN.add(place)
                return "{}://{}:{}".format(scheme, *place)


class Member:
    def __init__(self, cluster, number):
        self.name, self.address = f"cp{number}", f"127.0.0.{number + 10}"
        self.url, self.peer_url = _free_url("https", self.address), _free_url("http", self.address)
        self.serving = cluster.authority.issue("etcd", hosts=[self.address, "127.0.0.1", "etcd.test"])
        self._cluster = cluster
        self._process = None

    def start(self, state="new"):
        directory = self._cluster.directory
        serving = self.serving.write(directory / f"{self.name}.pem")
        peers = ",".join(f"{member.name}={member.peer_url}" for member in self._cluster.members)
        command = [
            programs.etcd() / "etcd",
            f"--name={self.name}",
            "--unsafe-no-fsync",
            f"--listen-client-urls={self.url}",
            f"--advertise-client-urls={self.url}",
            f"--listen-peer-urls={self.peer_url}",
            f"--initial-advertise-peer-urls={self.peer_url}",
            f"--initial-cluster={peers}",
            f"--initial-cluster-state={state}",
            f"--cert-file={serving}",
            f"--key-file={serving}",
            f"--trusted-ca-file={self._cluster.files['ca_file']}",
            "--client-cert-auth",
            "--enable-grpc-gateway=false",
            "--bcrypt-cost=4",
            *self._cluster.flags,
        ]
        if self._cluster.http_apart:
            command.append(f"--listen-client-http-urls={_free_url('https', self.address)}")
        with (directory / f"{self.name}.log").open("a") as log:
            self._process = subprocess.Popen(command, cwd=directory, env={}, stdout=log, stderr=log)

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def freeze(self):
        """Its ports still take connections, and nothing answers."""
        self._process.send_signal(signal.SIGSTOP)
        os.waitpid(self._process.pid, os.WUNTRACED)

    def run_etcdctl(self, *arguments):
        flags = zip(("--cacert", "--cert", "--key"), self._cluster.files.values(), strict=True)
        command = [programs.etcd() / "etcdctl", f"--endpoints={self.url}", "--write-out=json"]
        command += [f"{flag}={path}" for flag, path in flags]
        return subprocess.run([*command, *arguments], env={}, timeout=60, capture_output=True, text=True)

    def etcdctl(self, *arguments):
        done = self.run_etcdctl(*arguments)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout or "{}")

    def await_success(self, *arguments):
        def succeeds():
            assert self._process.poll() is None, (self._cluster.directory / f"{self.name}.log").read_text()[-5000:]
            return self.run_etcdctl(*arguments).returncode == 0

        eventually(succeeds, f"etcdctl {' '.join(arguments)}")


class Etcd:
    """Runs inside a `with` block, with its JSON gateway off. `files` are named as kubeadm names them."""

    def __init__(self, directory, size=1, flags=(), http_apart=False):
        self.directory, self.flags, self.http_apart = directory, flags, http_apart
        self.authority = pki.Authority()
        (directory / "etcd").mkdir()
        names = {"ca_file": "ca.crt", "cert_file": "healthcheck-client.crt", "key_file": "healthcheck-client.key"}
        self.files = {option: directory / "etcd" / name for option, name in names.items()}
        texts = (self.authority.certificate, *self.authority.issue("root"))
        for path, text in zip(self.files.values(), texts, strict=True):
            path.write_text(text)
        self.members = [Member(self, number) for number in range(1, size + 1)]
        self.url, self.etcdctl = self.members[0].url, self.members[0].etcdctl
        self.options = {"endpoints": [self.url], **self.files}

    def __enter__(self):
        try:
            for member in self.members:
                member.start()
            for member in self.members:
                member.await_success("get", "health")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for member in self.members:
            member.kill()

    def add_learner(self):
        """Do the first step of a control plane's join, and return the member, which is not started."""
        member = Member(self, len(self.members) + 1)
        self.members[0].await_success("member", "add", member.name, "--learner", f"--peer-urls={member.peer_url}")
        self.members.append(member)
        return member

    def peer_urls(self):
        return {member["peerURLs"][0] for member in self.etcdctl("member", "list")["members"]}


class Front:
    """Passes gRPC calls on to the first member. `meddle(method)` runs first, and may return the reply."""

    def __init__(self, etcd):
        self.meddle = lambda method: None
        self._url = urlsplit(etcd.url)
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._tls.load_verify_locations(etcd.files["ca_file"])
        self._tls.load_cert_chain(etcd.files["cert_file"], etcd.files["key_file"])
        self._tls.set_alpn_protocols(["h2"])
        self._tls.maximum_version = ssl.TLSVersion.TLSv1_2  # With 1.3, select wakes for tickets.

    def __call__(self, connection):
        opening = connection.recv(65536)
        reply = self.meddle(re.search(rb"/etcdserverpb\.\w+/([A-Za-z]+)", opening)[1].decode())
        if reply is not None:
            connection.sendall(reply)
            return
        plain = socket.create_connection((self._url.hostname, self._url.port))
        with self._tls.wrap_socket(plain, server_hostname=self._url.hostname) as upstream:
            upstream.sendall(opening)
            loopback.relay(connection, upstream)
