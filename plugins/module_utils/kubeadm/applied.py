"""Where an applied configuration is kept: in the cluster, and on the host."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping

from .. import paths
from ..clients import kubeconfig
from ..clients.client import Client
from ..cluster import describe
from ..model.observed import Place, Record
from ..system.files import read_text
from ..system.network import host_port
from ..system.state import ENROLMENT, State
from . import patch_files

# In the record, in place of a part's digest: its change has begun, and was not verified.
PENDING = "pending"


def in_cluster(timeout: float) -> str:
    """Return the text of the ClusterConfiguration that kubeadm last uploaded, once the API server answers."""
    client = Client.from_kubeconfig(paths.ADMIN_KUBECONFIG)
    found = describe.with_retries(lambda: client.get(describe.KUBEADM_CONFIG), timeout)
    return str(found["data"]["ClusterConfiguration"])


def on_host() -> str | None:
    """Return the text of the ClusterConfiguration that a run last applied here."""
    documents = re.split(r"(?m)^---\n", read_text(paths.KUBEADM_CONFIG) or "")
    return next((text for text in documents if re.search(r'(?m)^kind: "ClusterConfiguration"$', text)), None)


def outdated(record: Record, manifests: Mapping[str, str], patches: Mapping[str, str]) -> list[str]:
    """Return the parts whose manifest or patch files, given as digests, are not those that were verified."""
    verified, patched = record.get("manifests", {}), record.get("patches", {})
    edited = [part for part in verified if verified[part] != manifests.get(part)]
    repatched = [part for part in (*verified, "coredns") if patched.get(part, patch_files.NONE) != patches[part]]
    return [*edited, *repatched]


def note(state: State, **tables: Mapping[str, str]) -> None:
    """Add digests to the record's tables: `parts` for the settings, `patches` and `manifests` for those files.

    An empty digest takes its entry out.
    """
    record = dict(state.get(ENROLMENT))
    for name, new in tables.items():
        record[name] = {part: value for part, value in {**record.get(name, {}), **new}.items() if value}
    state.set(ENROLMENT, record)


def own_server(place: Place, name: str = "", accept: str = "application/json") -> Client:
    """Return an administrator's client of this host's API server, wherever the endpoint leads."""
    server = f"https://{host_port(place['address'], place['port'])}"
    return Client(
        dataclasses.replace(kubeconfig.load(paths.ADMIN_KUBECONFIG), server=server, tls_server_name=name), accept=accept
    )
