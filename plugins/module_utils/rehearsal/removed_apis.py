"""Names the APIs that clients still call, and that the target version no longer serves."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from ..clients.client import Client
from ..clients.kubeconfig import Kubeconfig
from ..cluster import api_servers
from ..errors import KubeError
from ..system.network import host_port
from ..versions import Version

_SAMPLE = re.compile(r"(?m)^apiserver_requested_deprecated_apis\{(.*)\} 1$")


def warnings(admin: Kubeconfig, target: Version) -> Iterator[str]:
    """These refuse nothing: a server remembers a call until it restarts, however long ago its client was mended."""

    def ask(server: str) -> str | KubeError:
        try:
            return Client(dataclasses.replace(admin, server=server)).text("/metrics")
        except KubeError as error:
            return error

    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(ask, _servers(admin)))
    if called := sorted({api for text in answers if isinstance(text, str) for api in removed_in(text, target)}):
        yield (
            f"Kubernetes {target} no longer serves these APIs, which clients have called since an API server last "
            f"started: {', '.join(called)}. The audit log marks such calls with k8s.io/removed-release."
        )
    for error in (answer for answer in answers if isinstance(answer, KubeError)):
        yield f"It cannot be told whether the clients of one API server call APIs that {target} has removed. {error}"


def _servers(admin: Kubeconfig) -> list[str]:
    """Each counts only its own clients."""
    found = Client(admin).find(api_servers.MEMBERS) or {}
    addresses = [endpoint["addresses"][0] for endpoint in found.get("endpoints") or ()]
    return [f"https://{host_port(address, found['ports'][0]['port'])}" for address in addresses] or [admin.server]


def removed_in(metrics: str, target: Version) -> Iterator[str]:
    for sample in _SAMPLE.findall(metrics):
        labels = dict(re.findall(r'(\w+)="([^"]*)"', sample))
        release = tuple(map(int, re.findall(r"\d+", labels.get("removed_release", ""))))
        if release and release <= target.series:
            yield f"{labels['resource']} of {'/'.join(filter(None, [labels['group'], labels['version']]))}"
