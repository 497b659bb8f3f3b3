"""Asks each kubelet, through the API server, what it runs with."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from ..clients.client import ApiError, Client, Json
from ..errors import KubeError
from ..kubelet import effective
from ..poller import Deadline, NotYet, poll
from ..system.changes import Changes

_PARALLEL = 16


def verify(client: Client, wanted: Mapping[str, Json], timeout: float, changes: Changes) -> dict[str, str]:
    """`wanted` has the settings of each Node. Return the problem of each that has one."""

    def problem(name: str) -> str | None:
        def read() -> Json:
            try:
                return dict(client.get(f"/api/v1/nodes/{name}/proxy/configz")["kubeletconfig"])
            except KubeError as error:
                if isinstance(error, ApiError) and error.status == 403:
                    raise
                raise NotYet(str(error)) from None

        try:
            found = poll(read, "the API server to reach this kubelet on port 10250", Deadline(timeout))
        except KubeError as error:
            return f"Cannot verify the kubelet's settings. {error}"
        wrong = list(effective.differences(wanted[name], found))
        hint = "Look for a misspelt key, a flag that overrides it, or a later file in kubelet.conf.d."
        return f"The running kubelet does not use what was asked: {'; '.join(wrong)}. {hint}" if wrong else None

    with ThreadPoolExecutor(_PARALLEL) as pool:
        results = zip(wanted, pool.map(problem, wanted))
        return {name: changes.redact(text) for name, text in results if text}
