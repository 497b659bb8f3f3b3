"""What the Cilium tests share: quick runs of a step and a meddling front."""

import json
import re
from urllib.parse import urlsplit

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.baremetal.kube.plugins.module_utils.clients.client import ApiError
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.poller import Deadline, NotYet, poll
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from support import loopback
from support.modules import outcome

WIREGUARD_KEY = "A" * 43 + "="


def parameters(spec, **options):
    checked = ArgumentSpecValidator(spec).validate(json.loads(json.dumps(options, default=str)))
    assert not checked.error_messages
    return checked.validated_parameters


def run_step(step, spec, /, *, check=False, fails=False, **options):
    """Return a module's result without starting a process. `warnings` is one text."""
    changes = Changes(check)
    result = outcome(step, parameters(spec, **options), changes)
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
