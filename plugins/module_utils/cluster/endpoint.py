"""Moves what the cluster itself holds of its endpoint: kube-proxy's kubeconfig, and cluster-info."""

from __future__ import annotations

import functools
from dataclasses import dataclass

from ..clients.client import Client
from ..clients.kubeconfig import Credential
from ..clients.patient import PatientClient
from ..model.change import Key
from ..system.changes import Changes
from . import describe, kube_proxy, trust

_ANNOTATION = "kube.baremetal/endpoint"


@dataclass(frozen=True)
class Move:
    kubeconfig: Credential
    former: str
    wanted: str
    timeout: int


def publish(asked: Move, changes: Changes) -> None:
    client = PatientClient.from_kubeconfig(asked.kubeconfig)
    describe.with_retries(lambda: client.hasty().get("/version"), asked.timeout)
    proxy = client.find(kube_proxy.DAEMON_SET)
    if proxy and _point(client, describe.PROXY_CONFIG, "kubeconfig.conf", asked, changes):
        if kube_proxy.mark_of(proxy, _ANNOTATION) != asked.wanted:
            changes.do("restart kube-proxy", functools.partial(kube_proxy.restart, client, _ANNOTATION, asked.wanted))
        if not changes.check_mode:
            kube_proxy.await_restart(client.hasty(), asked.timeout)
    _point(client, trust.CLUSTER_INFO, "kubeconfig", asked, changes)


def _point(client: Client, path: str, key: str, asked: Move, changes: Changes) -> bool:
    """Return whether the ConfigMap follows the endpoint. One that leads elsewhere is the operator's."""
    found, name = client.find(path) or {}, path.rpartition("/")[2]
    text = found.get("data", {}).get(key, "")
    server = trust.server_in(text)
    if server == asked.former:
        patch = {"data": {key: text.replace(f"https://{server}", f"https://{asked.wanted}")}}
        keys = [Key(name, server, asked.wanted)]
        changes.do(f"point {name} to {asked.wanted}", lambda: client.merge_patch(path, patch), keys=keys)
    return server in (asked.former, asked.wanted)
