"""One RuntimeClass for each extra runtime handler, which schedules pods to the nodes that have it."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from ..clients.client import Client, Json, ignoring
from ..system.changes import Changes

_PATH = "/apis/node.k8s.io/v1/runtimeclasses"


def label(handler: str) -> str:
    return f"runtime.kube.baremetal/{handler}"


def converge(client: Client | None, handlers: Sequence[str], changes: Changes) -> None:
    """A class that exists is left alone: its handler cannot change, and the rest may be the user's."""

    def create(body: Json) -> None:
        assert client
        # Another run, such as a slice of the same job, may have been first.
        with ignoring(409):
            client.create(_PATH, body)

    for handler in handlers:
        present = client and client.find(f"{_PATH}/{handler}", timeout=5)
        if not present:
            scheduling = {"nodeSelector": {label(handler): "true"}}
            body = {"metadata": {"name": handler}, "handler": handler, "scheduling": scheduling}
            changes.do(f"create the RuntimeClass {handler}", functools.partial(create, body))
        elif present["handler"] != handler:
            changes.warn(f"The RuntimeClass {handler} exists with the handler {present['handler']}, and was left.")
