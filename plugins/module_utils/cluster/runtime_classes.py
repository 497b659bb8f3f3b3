"""One RuntimeClass for each extra runtime handler, which schedules pods to the nodes that have it."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from ..clients.client import ApiError, Client, Json
from ..system.changes import Changes

_PATH = "/apis/node.k8s.io/v1/runtimeclasses"


def label(handler: str) -> str:
    return f"runtime.kube.baremetal/{handler}"


def converge(client: Client | None, handlers: Sequence[str], changes: Changes) -> None:
    """A class that exists is left alone: its handler cannot change, and the rest may be the user's."""

    def create(body: Json) -> None:
        assert client
        try:
            client.create(_PATH, body)
        except ApiError as error:
            # Another run, such as a slice of the same job, was first.
            if error.status != 409:
                raise

    for handler in handlers:
        present = client and client.find(f"{_PATH}/{handler}", timeout=5)
        if not present:
            scheduling = {"nodeSelector": {label(handler): "true"}}
            body = {"metadata": {"name": handler}, "handler": handler, "scheduling": scheduling}
            changes.do(f"create the RuntimeClass {handler}", functools.partial(create, body))
        elif present["handler"] != handler:
            changes.warn(f"The RuntimeClass {handler} exists with the handler {present['handler']}, and was left.")
