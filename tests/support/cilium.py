"""What the Cilium tests share: quick runs of a step, a meddling front and an etcd with mutual TLS."""

import contextlib
import json
import re
import subprocess
from urllib.parse import urlsplit

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.baremetal.kube.plugins.module_utils.api.client import ApiError, Client
from ansible_collections.baremetal.kube.plugins.module_utils.api.kubeconfig import Kubeconfig
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.poller import Deadline, NotYet, poll
from ansible_collections.baremetal.kube.plugins.module_utils.runner import outcome
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from labkit import programs
from support import loopback, pki
from support.apiserver import free_ports

WIREGUARD_KEY = "A" * 43 + "="


def parameters(spec, **options):
    checked = ArgumentSpecValidator(spec).validate(json.loads(json.dumps(options, default=str)))
    assert not checked.error_messages
    return checked.validated_parameters


def run_step(step, spec, /, *, check=False, fails=False, **options):
    """Return a module's result without starting a process. `warnings` is one text."""
    changes = Changes(check)
    result = outcome(step, parameters(spec, **options), changes, with_diff=True)
    assert result.get("failed", False) == fails, result
    return {**result, "warnings": "\n".join(changes.warnings)}


def eventually(condition, what):
    """Return the first true value of `condition`. A refusal counts as false."""

    def probe():
        try:
            value = condition()
        except KubeError as error:
            raise NotYet(str(error)) from None
        if not value:
            raise NotYet(repr(value))
        return value

    return poll(probe, what, Deadline(60), 0.05)


class Front:
    """Passes requests on through a Client. `meddle(method, path)` runs first, and may return the reply."""

    def __init__(self, client):
        self.requests = []
        self.meddle = lambda method, path: None
        self._client = client

    @property
    def writes(self):
        return [method for method, _ in self.requests if method != "GET"]

    def __call__(self, connection):
        head = loopback.read_head(connection)
        method, target = head.split()[:2]
        length = re.search(r"(?i)content-length: (\d+)", head)
        with connection.makefile("rb") as stream:
            body = [json.loads(stream.read(int(length[1])))] if length else []
        path = urlsplit(target).path
        self.requests.append((method, path))
        reply = self.meddle(method, path)
        connection.sendall(self._forward(method, target, body) if reply is None else reply)

    def _forward(self, method, target, body):
        call = {"GET": self._client.get, "POST": self._client.create, "PUT": self._client.replace}[method]
        try:
            return loopback.reply(200, json.dumps(call(target, *body)))
        except ApiError as error:
            return loopback.reply(error.status, json.dumps({"reason": error.reason, "message": str(error)}))


class Etcd:
    """A real etcd that demands client certificates. `options` are a module's means to reach it."""

    def __init__(self, directory):
        self.authority = pki.Authority()
        self.serving = self.authority.issue("etcd", hosts=["127.0.0.1", "etcd.test"])
        self._directory = directory
        self._port, self._peer_port = free_ports(2)
        self.url = f"https://127.0.0.1:{self._port}"
        pair = self.authority.issue("cilium")
        self._files = {name: directory / f"{name}.pem" for name in ("ca_file", "cert_file", "key_file")}
        for path, text in zip(self._files.values(), (self.authority.certificate, *pair), strict=True):
            path.write_text(text)
        self.options = {"endpoints": [self.url], **self._files}
        self.client = Client(Kubeconfig(self.url, self.authority.certificate, *pair))

    @contextlib.contextmanager
    def running(self):
        serving, peer = self.serving.write(self._directory / "etcd.pem"), f"http://127.0.0.1:{self._peer_port}"
        command = [
            programs.etcd() / "etcd",
            f"--data-dir={self._directory / 'data'}",
            "--unsafe-no-fsync",
            f"--listen-client-urls={self.url}",
            f"--advertise-client-urls={self.url}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            f"--cert-file={serving}",
            f"--key-file={serving}",
            f"--trusted-ca-file={self._files['ca_file']}",
            "--client-cert-auth",
        ]
        with (
            (self._directory / "etcd.log").open("w") as log,
            subprocess.Popen(command, env={}, stdout=log, stderr=log) as process,
        ):
            try:
                eventually(lambda: self.client.get("/health")["health"] == "true", "etcd")
                yield self
            finally:
                process.kill()

    def etcdctl(self, *arguments):
        """Use etcd as Cilium does, through gRPC."""
        flags = zip(("--cacert", "--cert", "--key"), self._files.values(), strict=True)
        command = [programs.etcd() / "etcdctl", f"--endpoints={self.url}", "--write-out=json"]
        command += [f"{flag}={path}" for flag, path in flags]
        return json.loads(subprocess.check_output([*command, *arguments], env={}, timeout=60))
